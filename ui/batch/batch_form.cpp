#include "ui/batch/batch_form.h"

#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QRegularExpressionValidator>

#include "engine/graph/assignment.h"
#include "engine/graph/dependent_inputs.h"
#include "ui/document/home_paths.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"
#include "ui/widgets/small_button.h"

namespace gesso::ui {
namespace {

constexpr int firstColumnWidth = 230;
constexpr int fieldGap = 6;

QString pathIn(const QLineEdit* line) { return withoutTilde(line->text().trimmed()); }

// The shortest that says which, since it labels the grid and the manifest.
std::string nameOf(const Graph& graph, const NodeCatalogue& catalogue, const InputRef& input) {
  for (const std::string& name :
       {std::string("prompt"), std::string("negative"), std::string("model"), input.input}) {
    try {
      const auto named = inputsNamed(graph, catalogue, name);
      if (named.size() == 1 && named.front() == input) return name;
    } catch (const Error&) {
      // The next may do.
    }
  }
  return input.node + "." + input.input;
}

}  // namespace

BatchForm::BatchForm(const Graph& graph, const NodeCatalogue& catalogue, const QString& name,
                     const Path& outputFolder, QWidget* parent)
    : QWidget(parent), form_(new QFormLayout(this)), seeds_(field(tr("Seeds"), tr("1 for each"))) {
  constexpr std::size_t mostInputs = 400;
  for (const auto& [id, node] : graph.nodes) {
    const NodeSpec* spec = catalogue.find(node.type);
    if (spec == nullptr || spec->category == "notes" || node.mode != NodeMode::Normal) continue;
    for (const InputSpec& input : spec->inputs) {
      if (input.kind == InputKind::Socket || input.outputName || node.link(input.name) != nullptr ||
          isShadowed(*spec, input, node) || inputs_.size() == mostInputs)
        continue;
      inputs_.emplace_back(
          toQt((node.title.empty() ? spec->title : node.title) + " · " + input.name),
          toQt(nameOf(graph, catalogue, {id, input.name})));
    }
  }
  form_->setContentsMargins({});
  form_->setHorizontalSpacing(14);
  addSweep();
  addSweep();
  seeds_->setValidator(
      new QRegularExpressionValidator(QRegularExpression("[1-9][0-9]{0,5}"), this));
  seeds_->setFixedWidth(firstColumnWidth);
  form_->addRow(tr("Seeds"), seeds_);
  prompts_ = addPath(tr("Prompt list"), tr("A text file with one prompt a line"),
                     tr("Text files (*.txt);;All files (*)"));
  table_ = addPath(tr("Table"), tr("CSV or JSON Lines, with a column for each input"),
                   tr("Tables (*.csv *.tsv *.jsonl *.json);;All files (*)"));
  images_ = addPath(tr("Images"), tr("A folder of images to load in turn"), {});
  name_ = field(tr("File names"), {});
  name_->setText(name + "_{index}");
  name_->setToolTip(
      tr("It may hold folders, {index}, {seed}, and the name of anything that varies, such as "
         "{prompt} or {cfg}."));
  form_->addRow(tr("File names"), name_);
  folder_ = addPath(tr("Save in"), {}, {});
  folder_->setText(withTilde(pathToQt(outputFolder)));
}

void BatchForm::addSweep() {
  const auto number = static_cast<int>(sweeps_.size()) + 1;
  const Sweep sweep = sweeps_.emplace_back(
      new QComboBox(this), field(tr("Values %1").arg(number), tr("4, 6, 8   or   1..2:0.25")));
  sweep.input->setAccessibleName(tr("Input %1").arg(number));
  sweep.input->setFixedWidth(firstColumnWidth);
  sweep.input->addItem(tr("Nothing"));
  for (const auto& [label, name] : inputs_) sweep.input->addItem(label, name);
  sweep.values->setEnabled(false);
  sweep.values->setToolTip(tr("Put a value that has a comma in double quotes."));
  auto* row = new QHBoxLayout;
  row->setSpacing(fieldGap);
  row->addWidget(sweep.input);
  row->addWidget(sweep.values, 1);
  form_->insertRow(number - 1, number == 1 ? tr("Vary") : tr("and"), row);
  if (number > 1) setTabOrder(sweeps_[number - 2].values, sweep.input);
  setTabOrder(sweep.input, sweep.values);
  if (number == 2) setTabOrder(sweep.values, seeds_);
  connect(sweep.input, &QComboBox::currentIndexChanged, this, [this, sweep](int index) {
    constexpr std::size_t mostSweeps = 6;
    sweep.values->setEnabled(index > 0);
    if (sweep.input == sweeps_.back().input && sweeps_.size() < mostSweeps) addSweep();
    emit edited();
  });
}

QLineEdit* BatchForm::field(const QString& name, const QString& hint) {
  auto* line = new QLineEdit(this);
  theme::setRole(line, "search");
  line->setAccessibleName(name);
  line->setPlaceholderText(hint);
  connect(line, &QLineEdit::textChanged, this, &BatchForm::edited);
  return line;
}

QLineEdit* BatchForm::addPath(const QString& name, const QString& hint, const QString& filter) {
  QLineEdit* line = field(name, hint);
  QPushButton* button = smallButton(this, tr("Choose…"));
  button->setAutoDefault(false);
  button->setAccessibleName(tr("Choose: %1").arg(name));
  connect(button, &QPushButton::clicked, this, [this, line, name, filter] {
    const QString path = filter.isEmpty()
                             ? QFileDialog::getExistingDirectory(this, name, pathIn(line))
                             : QFileDialog::getOpenFileName(this, name, pathIn(line), filter);
    if (!path.isEmpty()) line->setText(withTilde(path));
  });
  auto* row = new QHBoxLayout;
  row->setSpacing(fieldGap);
  row->addWidget(line, 1);
  row->addWidget(button);
  form_->addRow(name, row);
  return line;
}

BatchRequest BatchForm::request() const {
  const auto textOf = [](const QLineEdit* line) { return line->text().trimmed().toStdString(); };
  BatchRequest request{.table = pathFromQt(pathIn(table_)),
                       .prompts = pathFromQt(pathIn(prompts_)),
                       .images = pathFromQt(pathIn(images_)),
                       .count = std::max(1, seeds_->text().toInt()),
                       .name = textOf(name_)};
  for (const auto& [input, values] : sweeps_) {
    if (input->currentIndex() > 0 && !textOf(values).empty())
      request.sweeps.push_back(input->currentData().toString().toStdString() + "=" +
                               textOf(values));
  }
  return request;
}

Path BatchForm::outputFolder() const { return pathFromQt(pathIn(folder_)); }

}  // namespace gesso::ui
