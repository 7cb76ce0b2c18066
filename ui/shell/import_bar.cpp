#include "ui/shell/import_bar.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <algorithm>

#include "engine/core/text.h"
#include "engine/interop/relinking/file_uses.h"
#include "engine/library/linked_models.h"
#include "ui/document/edits/edit.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"
#include "ui/widgets/small_button.h"

namespace gesso::ui {
namespace {

// Then the banner above lists them all.
bool lacksOnlyDownloads(const ImportReport& report, const Graph& graph) {
  const ModelCatalogue linked = withLinkedModels(ModelCatalogue(), graph);
  const auto isOffered = [&](const MissingModel& model) {
    return !model.download.empty() || linked.providerOf(model.folder, model.name) != nullptr;
  };
  return !report.missingModels.empty() && std::ranges::all_of(report.missingModels, isOffered) &&
         report.missingNodes.empty() && report.missingImages.empty() && report.relinked.empty() &&
         report.notes.empty();
}

}  // namespace

ImportBar::ImportBar(Document& document, ImportedGraph begun, Surroundings surroundings,
                     QWidget* parent)
    : QFrame(parent),
      document_(document),
      begun_(std::make_shared<const ImportedGraph>(std::move(begun))),
      verdict_(theme::plainLabel(this)),
      addFolder_(smallButton(this, tr("Add Models Folder…"))),
      more_(smallButton(this, tr("Details"))),
      dismiss_(smallButton(this, tr("Stop"))),
      details_(new QPlainTextEdit(this)) {
  theme::setRole(this, "banner");
  verdict_->setWordWrap(true);
  verdict_->setMinimumWidth(1);
  more_->setCheckable(true);
  theme::setRole(details_, "flat");
  details_->setAccessibleName(tr("Import report"));
  details_->setReadOnly(true);
  details_->setTabChangesFocus(true);
  details_->document()->setDocumentMargin(0);
  auto* row = new QHBoxLayout;
  row->addWidget(verdict_, 1);
  row->addWidget(addFolder_);
  row->addWidget(more_);
  row->addWidget(dismiss_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(16, 6, 14, 6);
  layout->addLayout(row);
  layout->addWidget(details_);
  for (QWidget* later : std::initializer_list<QWidget*>{this, addFolder_, more_, details_})
    later->hide();
  connect(addFolder_, &QPushButton::clicked, this, &ImportBar::modelsFolderWanted);
  connect(more_, &QPushButton::toggled, details_, &QWidget::setVisible);
  connect(dismiss_, &QPushButton::clicked, this, [this] {
    stop_.request_stop();
    hide();
  });
  search(std::move(surroundings));
}

void ImportBar::searchAgain(Surroundings surroundings) {
  if (!isDone_) {
    nextSearch_ = std::move(surroundings);
  } else if (addFolder_->isVisibleTo(this) && !isHidden()) {
    search(std::move(surroundings));
  }
}

void ImportBar::search(Surroundings surroundings) {
  isDone_ = false;
  surroundings.stop = stop_.get_token();
  surroundings.progress = [this](const Path& model, std::uint64_t bytes) {
    constexpr std::uint64_t worthSaying = 64 << 20;
    if (bytes < worthSaying) return;
    const QString text = tr("Identifying models by their hashes: %1, %2")
                             .arg(pathToQt(model.filename()), toQt(formatBytes(bytes)));
    QMetaObject::invokeMethod(this, [this, text] { showProgress(text); }, Qt::QueuedConnection);
  };
  background_.run(
      [before = begun_, surroundings = std::move(surroundings)]() -> std::optional<ImportedGraph> {
        ImportedGraph imported = *before;
        try {
          finishImport(imported, surroundings);
        } catch (const Cancelled&) {
          return std::nullopt;
        } catch (const std::exception& failure) {
          imported.report.notes.push_back({Likeness::Different, "", failure.what()});
        }
        return imported;
      },
      [this](const std::optional<ImportedGraph>& imported) {
        isDone_ = true;
        if (!imported) return;
        if (!imported->report.relinked.empty()) relink(begun_->graph, imported->graph);
        showReport(*imported);
        if (auto next = std::exchange(nextSearch_, std::nullopt)) searchAgain(std::move(*next));
      });
}

QString ImportBar::text() const { return verdict_->text() + '\n' + details_->toPlainText(); }

void ImportBar::showProgress(const QString& text) {
  if (isDone_ || stop_.stop_requested()) return;
  verdict_->setText(text);
  show();
}

// By name and not by node, since the user may have edited the graph.
void ImportBar::relink(Graph before, Graph after) {
  const NodeCatalogue catalogue = document_.catalogue();
  const std::vector<FileUse> old = fileUses(before, catalogue);
  const std::vector<FileUse> found = fileUses(after, catalogue);
  std::map<std::pair<std::string, std::string>, std::string> names;
  for (std::size_t i = 0; i < std::min(old.size(), found.size()); ++i) {
    if (old[i].name != found[i].name) names[{old[i].folder, old[i].name}] = found[i].name;
  }
  const bool isAsOpened = !document_.isModified() && !document_.origin().writable;
  edit(document_, tr("Relink Models"), [&](Draft& draft) {
    for (const FileUse& use : fileUses(draft.root, catalogue)) {
      if (const auto name = names.find({use.folder, use.name}); name != names.end())
        *use.value = Value(name->second);
    }
  });
  // Opening the file again would do the same, so there is nothing to lose.
  if (isAsOpened) document_.undoStack().setClean();
}

void ImportBar::showReport(const ImportedGraph& imported) {
  const ImportReport& report = imported.report;
  const std::vector<std::string> lines = importDetails(report, imported.graph);
  verdict_->setText(toQt(importVerdict(report)));
  details_->setPlainText(toQt(join(lines, "\n")));
  constexpr int mostLines = 7;
  const QRect room(0, 0, parentWidget()->width() - 40, 1);
  const int wanted =
      fontMetrics().boundingRect(room, Qt::TextWordWrap, details_->toPlainText()).height();
  const int line = fontMetrics().lineSpacing();
  details_->setFixedHeight(std::min(wanted + (line / 2), mostLines * line));
  addFolder_->setVisible(!report.missingModels.empty());
  more_->setVisible(!lines.empty());
  more_->setChecked(!lines.empty() && !lacksOnlyDownloads(report, imported.graph) &&
                    (report.likeness() != Likeness::Exact || !report.relinked.empty()));
  dismiss_->setText(tr("Dismiss"));
  dismiss_->setAccessibleName(dismiss_->text());
  // What the user's own graph lacks is shown on its nodes.
  const bool isOwn =
      imported.format == GraphFormat::Gesso && imported.container != Container::Bundle;
  const bool hasNews = !report.relinked.empty() || !report.notes.empty();
  setVisible(!isOwn || hasNews);
}

}  // namespace gesso::ui
