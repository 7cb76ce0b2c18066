#include "ui/editors/editors.h"

#include <QLabel>
#include <QRandomGenerator>
#include <algorithm>

#include "engine/core/error.h"
#include "engine/graph/coerce.h"
#include "ui/commands/rename_node.h"
#include "ui/commands/set_input.h"
#include "ui/document/qt_text.h"
#include "ui/editors/text_overlay.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

// An editor keeps a readable size however far out the canvas is zoomed.
QRect grownTo(QRect place, QSize least) {
  const QSize size = place.size().expandedTo(least);
  return {QPoint(place.left() - ((size.width() - place.width()) / 2), place.top()), size};
}

}  // namespace

Editors::Editors(QWidget& canvas, Document& document, ModelLibrary& library)
    : canvas_(canvas),
      document_(document),
      library_(library),
      hint_(theme::plainLabel(&canvas, "hint")) {
  hint_->setObjectName("hint");
  hint_->setWordWrap(true);
  hint_->setAttribute(Qt::WA_TransparentForMouseEvents);
  hint_->hide();
  hintTimer_.setSingleShot(true);
  connect(&hintTimer_, &QTimer::timeout, this, &Editors::hideHint);
  connect(&document, &Document::wasReset, this, &Editors::discard);
  connect(&document, &Document::nodeErased, this, &Editors::discard);
}

void Editors::editValue(const NodeId& id, const Row& row, QRect place) {
  const InputRef input{id, row.name};
  const InputSpec& spec = *row.input;
  if (spec.kind == InputKind::Boolean) {
    set(input, row.text != "true");
  } else if (spec.kind == InputKind::Choice) {
    std::vector<SearchEntry> entries;
    entries.reserve(spec.choices.size());
    for (const std::string& choice : spec.choices) entries.push_back(entryFor(input, spec, choice));
    openList(new SearchOverlay(&canvas_, toQt(spec.name), std::move(entries)), place);
  } else if (spec.kind == InputKind::ModelName) {
    auto* list = new SearchOverlay(&canvas_, tr("Search models"), modelEntries(input, spec));
    connect(&library_, &ModelLibrary::scanned, list, [this, list, input, &spec] {
      if (list->isClosed()) return;
      list->setEntries(modelEntries(input, spec));
      list->setGeometry(
          keptInside({list->pos(), QSize(list->width(), list->fittingHeight())}, canvas_));
    });
    library_.rescan();
    place.setWidth(std::max(place.width(), 380));
    openList(list, place);
  } else {
    editText(input, spec, row.text, place);
  }
}

void Editors::editText(const InputRef& input, const InputSpec& spec, const QString& text,
                       QRect place) {
  place = grownTo(place, spec.multiline ? QSize(200, 104) : QSize(180, 26));
  const auto store = [this, input, &spec, place](const QString& typed) {
    const Value value = typed.toStdString();
    try {
      // Writing is never thrown away: a fault in it shows on the node instead.
      set(input, spec.kind == InputKind::Text ? value : coerce(spec, value));
      hideHint();
      return true;
    } catch (const Error& error) {
      showHint(error.what(), place);
      return false;
    }
  };
  open(new TextOverlay(&canvas_, toQt(spec.name), text, spec.multiline, store), place);
}

void Editors::rollSeed(const InputRef& input) {
  // Below 2^53, so that it also survives tools that read JSON numbers as doubles.
  constexpr quint64 seeds = 1'000'000'000'000;
  set(input, QRandomGenerator::global()->bounded(seeds));
}

void Editors::rename(const NodeId& id, const QString& title, QRect place) {
  const auto store = [this, id](const QString& typed) {
    document_.undoStack().push(new RenameNode(document_, id, typed.trimmed().toStdString()));
    return true;
  };
  open(new TextOverlay(&canvas_, tr("Title"), title, false, store), grownTo(place, {180, 26}));
}

void Editors::pickNode(QPoint place, const std::function<bool(const NodeSpec&)>& fits,
                       const std::function<void(const NodeSpec&)>& picked) {
  std::vector<SearchEntry> entries;
  for (const NodeSpec& spec : document_.catalogue().specs()) {
    if (!fits(spec)) continue;
    entries.push_back({.label = toQt(spec.title),
                       .detail = toQt(spec.category),
                       .alias = toQt(spec.id),
                       .toolTip = toQt(spec.summary),
                       .choose = [picked, &spec] { picked(spec); }});
  }
  if (entries.empty()) return;
  auto* list = new SearchOverlay(&canvas_, tr("Add a node"), std::move(entries));
  open(list, {place, QSize(340, list->fittingHeight())});
}

SearchEntry Editors::entryFor(const InputRef& input, const InputSpec& spec,
                              const std::string& value) {
  return {.label = toQt(value),
          .current = document_.graph().nodes.at(input.node).value(spec) == Value(value),
          .choose = [this, input, value] { set(input, value); }};
}

std::vector<SearchEntry> Editors::modelEntries(const InputRef& input, const InputSpec& spec) {
  const std::vector<std::string>& present = library_.names(spec.modelFolder);
  std::vector<SearchEntry> entries;
  for (const std::string& name : present) {
    entries.push_back(entryFor(input, spec, name));
    if (name == selfTestModelName) entries.back().detail = tr("self-test");
  }
  for (const CatalogueModel& model : library_.downloads().models()) {
    if (model.kind != spec.modelFolder) continue;
    if (std::ranges::find(present, model.modelName) != present.end()) continue;
    SearchEntry& entry = entries.emplace_back(entryFor(input, spec, model.modelName));
    entry.detail = tr("%1 download").arg(toQt(formatBytes(model.bytes())));
    entry.alias = toQt(model.title);
    entry.toolTip = toQt(model.title + "\n" + model.summary + "\n" + model.licence);
  }
  entries.push_back({.label = tr("Add models folder…"), .alwaysListed = true, .choose = [this] {
                       emit modelsFolderWanted();
                     }});
  return entries;
}

bool Editors::apply() { return !isOpen() || overlay_->apply(); }

void Editors::finish() {
  if (overlay_) overlay_->finish();
}

void Editors::discard() {
  if (overlay_) overlay_->discard();
}

void Editors::open(Overlay* overlay, QRect place) {
  finish();
  hideHint();
  overlay_ = overlay;
  connect(overlay, &Overlay::escaped, this, &Editors::hideHint);
  overlay->openAt(place);
}

void Editors::openList(SearchOverlay* list, QRect field) {
  open(list, {field.bottomLeft() + QPoint(0, 3),
              QSize(std::max(field.width(), 200), list->fittingHeight())});
}

void Editors::set(const InputRef& input, const Value& value) {
  document_.undoStack().push(new SetInput(document_, input, value));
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
