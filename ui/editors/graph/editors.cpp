#include "ui/editors/graph/editors.h"

#include <QLabel>
#include <algorithm>

#include "engine/core/error.h"
#include "engine/graph/coerce.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/input_forms.h"
#include "engine/graph/wiring_nodes.h"
#include "ui/document/edits/node_edits.h"
#include "ui/document/edits/subgraph_edits.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

// An editor keeps a readable size however far out the canvas is zoomed.
QRect grownTo(QRect place, QSize least) {
  const QSize size = place.size().expandedTo(least);
  return {QPoint(place.left() - ((size.width() - place.width()) / 2), place.top()), size};
}

}  // namespace

Editors::Editors(QWidget& canvas, Document& document, Sources sources)
    : canvas_(canvas),
      document_(document),
      sources_(sources),
      hint_(theme::plainLabel(&canvas, "hint")) {
  hint_->setObjectName("hint");
  hint_->setWordWrap(true);
  hint_->setAttribute(Qt::WA_TransparentForMouseEvents);
  hint_->hide();
  hintTimer_.setSingleShot(true);
  connect(&hintTimer_, &QTimer::timeout, this, &Editors::hideHint);
  connect(&document, &Document::aboutToRemove, this, &Editors::discard);
}

void Editors::editValue(const NodeId& id, const Row& row, QRect place) {
  const InputRef input{id, row.name};
  const InputSpec& spec = *row.input;
  if (row.kind == RowKind::SeedControl) {
    pickSeedControl(input, row.text, place);
  } else if (spec.kind == InputKind::Boolean) {
    setInput(document_, input, row.text != "true");
  } else if (const auto choices = choicesOf(*document_.spec(id), spec, document_.node(id));
             !choices.empty()) {
    std::vector<SearchEntry> entries;
    entries.reserve(choices.size());
    for (const std::string& choice : choices) entries.push_back(entryFor(input, spec, choice));
    openList(toQt(spec.name), std::move(entries), place);
  } else if (spec.kind == InputKind::ModelName) {
    pickModel(input, spec, place);
  } else if (spec.kind == InputKind::ImageName) {
    pickImage(input, spec, place);
  } else {
    editText(input, spec, row.text, place);
  }
}

void Editors::editText(const InputRef& input, const InputSpec& spec, const QString& text,
                       QRect place) {
  const bool isPrompt = spec.multiline && document_.node(input.node).type != noteType &&
                        !document_.spec(input.node)->category.starts_with("logic");
  constexpr int countHeight = 24;
  const bool isLong = spec.multiline || holdsJson(spec);
  place = grownTo(place, isLong ? QSize(220, 104) : QSize(180, 26));
  if (isPrompt) place.adjust(0, 0, 0, countHeight);
  const auto store = [this, input, &spec, place](const QString& typed) {
    const Value value = typed.toStdString();
    try {
      // Writing is never thrown away: a fault in it shows on the node instead.
      setInput(document_, input, spec.kind == InputKind::Text ? value : coerce(spec, value));
      hideHint();
      return true;
    } catch (const Error& error) {
      showHint(error.what(), place);
      return false;
    }
  };
  auto* editor = new TextOverlay(&canvas_, toQt(spec.name), text, isLong, store);
  if (isPrompt) editor->treatAsPrompt(sources_.tokens, syntaxOf(document_.node(input.node)));
  open(editor, place);
  if (!spec.multiline) return;
  prompt_ = editor;
  promptInput_ = input;
  connect(editor, &TextOverlay::typed, this, &Editors::typed);
  connect(editor, &Overlay::escaped, this, &Editors::typed);
}

void Editors::askName(const QString& what, const QString& name, QRect place,
                      const std::function<void(const std::string&)>& store) {
  const auto trimAndStore = [store](const QString& typed) {
    store(typed.trimmed().toStdString());
    return true;
  };
  open(new TextOverlay(&canvas_, what, name, false, trimAndStore), grownTo(place, {180, 26}));
}

void Editors::pickNode(QPoint place, const std::function<bool(const NodeSpec&)>& fits,
                       const std::function<void(const NodeSpec&)>& picked) {
  std::vector<SearchEntry> entries;
  for (const NodeSpec& spec : document_.catalogue().specs()) {
    if (!fits(spec) || wouldHoldItself(document_, spec.id)) continue;
    entries.push_back({.label = toQt(spec.title),
                       .detail = toQt(spec.category),
                       .alias = toQt(spec.id),
                       .toolTip = toQt(spec.summary),
                       .choose = [picked, &spec] { picked(spec); }});
  }
  if (!entries.empty()) openList(tr("Add a node"), std::move(entries), {place, QSize(340, 0)});
}

SearchOverlay* Editors::openList(const QString& prompt, std::vector<SearchEntry> entries,
                                 QRect place) {
  auto* list = new SearchOverlay(&canvas_, prompt, std::move(entries));
  open(list, {place.bottomLeft() + QPoint(0, 3),
              QSize(std::max(place.width(), 200), list->fittingHeight())});
  return list;
}

bool Editors::apply() { return !isOpen() || overlay_->apply(); }

void Editors::finish() {
  if (overlay_) overlay_->finish();
}

void Editors::discard() {
  if (overlay_) overlay_->discard();
}

std::optional<ValueChange> Editors::halfTyped() const {
  if (!prompt_ || prompt_->isClosed() || !prompt_->isEdited()) return std::nullopt;
  return ValueChange{document_.trail().empty() ? "" : document_.graph().title, promptInput_,
                     Value(prompt_->text().toStdString())};
}

void Editors::open(Overlay* overlay, QRect place) {
  finish();
  hideHint();
  overlay_ = overlay;
  connect(overlay, &Overlay::escaped, this, &Editors::hideHint);
  overlay->openAt(place);
}

void Editors::showHint(const QString& text, QRect place) {
  hint_->setText(text);
  hint_->ensurePolished();
  const int width = std::min(hint_->fontMetrics().horizontalAdvance(text) + 32, 320);
  const QRect below(place.bottomLeft() + QPoint(0, 6), QSize(width, hint_->heightForWidth(width)));
  hint_->setGeometry(keptInside(below, canvas_));
  hint_->show();
  hint_->raise();
  hintTimer_.start(std::chrono::seconds(6));
}

void Editors::hideHint() { hint_->hide(); }

}  // namespace gesso::ui
