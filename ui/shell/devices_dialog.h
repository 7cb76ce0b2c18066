#pragma once

#include <QDialog>

#include "engine/protocol/worker_setup.h"

class QCheckBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace gesso::ui {

// Which devices the engine uses, and how they share a picture.
class DevicesDialog : public QDialog {
  Q_OBJECT

 public:
  DevicesDialog(const Tuning& tuning, QWidget* parent);

  // Throws an Error, unless the dialog was accepted.
  Tuning tuning() const;

 private:
  QSpinBox* addNumber(const char* name, const QString& label, const QString& help, int value,
                      int most);
  void check();

  Tuning start_;
  QFormLayout* form_;
  QLineEdit* devices_;
  QSpinBox* lanes_;
  QSpinBox* stages_;
  QSpinBox* patches_;
  QSpinBox* exactSteps_;
  QCheckBox* bf16_;
  QCheckBox* eager_;
  QLabel* remark_;
  QPushButton* apply_;
};

}  // namespace gesso::ui
