#pragma once

#include <functional>

#include "ui/editors/overlay.h"

class QLineEdit;
class QPlainTextEdit;

namespace gesso::ui {

// Types over a value or a title. Enter ends a single line, and breaks a line in a prompt.
class TextOverlay : public Overlay {
 public:
  // Called only with text that has changed. False refuses it.
  using Store = std::function<bool(const QString&)>;

  TextOverlay(QWidget* canvas, const QString& name, const QString& text, bool multiline,
              Store store);

  bool apply() override;

 protected:
  bool handleKey(const QKeyEvent& key) override;

 private:
  QString text() const;

  QLineEdit* line_ = nullptr;
  QPlainTextEdit* box_ = nullptr;
  QString stored_;
  Store store_;
};

}  // namespace gesso::ui
