#include "ui/editors/text_overlay.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QPlainTextEdit>

#include "ui/theme/theme.h"

namespace gesso::ui {

TextOverlay::TextOverlay(QWidget* canvas, const QString& name, const QString& text, bool multiline,
                         Store store)
    : Overlay(canvas), store_(std::move(store)) {
  QWidget* input = nullptr;
  if (multiline) {
    input = box_ = new QPlainTextEdit(text, this);
    box_->setTabChangesFocus(true);
    box_->moveCursor(QTextCursor::End);
  } else {
    input = line_ = new QLineEdit(text, this);
    line_->selectAll();
  }
  stored_ = this->text();
  input->setAccessibleName(name);
  input->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  theme::setRole(input, "editor");
  setInput(input);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(input);
}

QString TextOverlay::text() const { return box_ != nullptr ? box_->toPlainText() : line_->text(); }

bool TextOverlay::apply() {
  if (text() != stored_ && !store_(text())) {
    theme::setRole(focusProxy(), "refused");
    return false;
  }
  stored_ = text();
  // A prompt stays open, so that one can run it, change a word and run it again.
  if (line_ != nullptr) discard();
  return true;
}

bool TextOverlay::handleKey(const QKeyEvent& key) {
  if (line_ == nullptr || (key.key() != Qt::Key_Return && key.key() != Qt::Key_Enter)) return false;
  apply();
  return true;
}

}  // namespace gesso::ui
