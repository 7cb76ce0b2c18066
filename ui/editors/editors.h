#pragma once

#include <QObject>
#include <QPointer>
#include <QTimer>

#include "ui/canvas/node_shape.h"
#include "ui/document/document.h"
#include "ui/editors/search_overlay.h"
#include "ui/services/model_library.h"

class QLabel;

namespace gesso::ui {

// Opens the editor that suits a value, one at a time. Places are in the canvas widget's pixels.
class Editors : public QObject {
  Q_OBJECT

 public:
  Editors(QWidget& canvas, Document& document, ModelLibrary& library);

  void editValue(const NodeId& id, const Row& row, QRect place);
  void rollSeed(const InputRef& input);
  void rename(const NodeId& id, const QString& title, QRect place);
  void pickNode(QPoint place, const std::function<bool(const NodeSpec&)>& fits,
                const std::function<void(const NodeSpec&)>& picked);

  bool isOpen() const { return overlay_ && !overlay_->isClosed(); }
  // Puts any half-typed text into the document. False if it was refused.
  bool apply();
  // As apply, and then no editor is open.
  void finish();

  // Says for a while, just below `place`, why something was refused.
  void showHint(const QString& text, QRect place);
  void hideHint();

 signals:
  void modelsFolderWanted();

 private:
  void open(Overlay* overlay, QRect place);
  void openList(SearchOverlay* list, QRect field);
  void discard();
  void set(const InputRef& input, const Value& value);
  void editText(const InputRef& input, const InputSpec& spec, const QString& text, QRect place);
  SearchEntry entryFor(const InputRef& input, const InputSpec& spec, const std::string& value);
  std::vector<SearchEntry> modelEntries(const InputRef& input, const InputSpec& spec);

  QWidget& canvas_;
  Document& document_;
  ModelLibrary& library_;
  QPointer<Overlay> overlay_;
  QLabel* hint_;
  QTimer hintTimer_;
};

}  // namespace gesso::ui
