#include "ui/theme/style_sheet.h"

#include <array>
#include <utility>

#include "ui/theme/theme.h"

namespace gesso::ui::theme {

QString styleSheet() {
  QString sheet = R"(
    QToolTip { color: $text; background: $node; border: 1px solid $outline; padding: 4px; }
    QMenuBar { background: $panel; border-bottom: 1px solid $grid; padding: 2px 4px; }
    QMenuBar::item { padding: 5px 10px; border-radius: 4px; }
    QMenuBar::item:selected, QMenu::item:selected { background: $chosen; }
    QMenu { background: $node; border: 1px solid $outline; padding: 4px; }
    QMenu::item { padding: 5px 20px 5px 14px; border-radius: 4px; }
    QMenu::item:disabled { color: $faint; }
    QMenu::separator { height: 1px; background: $outline; margin: 4px 8px; }
    QStatusBar { border-top: 1px solid $grid; color: $quiet; }
    QStatusBar::item { border: none; }
    QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
    QSplitter::handle, QMainWindow::separator { background: $grid; }
    QMainWindow::separator { width: 2px; height: 2px; }
    QMainWindow::separator:hover { background: $accent; }
    QTabBar { qproperty-drawBase: 0; outline: none; }
    QTabBar::tab { color: $quiet; background: transparent; border: none; padding: 7px 10px 5px;
                   border-bottom: 2px solid transparent; }
    QToolBar QTabBar::tab { padding: 12px 6px 10px 12px; }
    QTabBar::tab:hover { color: $text; }
    QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
    QTabBar::tab:focus { background: $calm; }
    QLabel[role=quiet] { color: $quiet; }
    QLabel[role=tag] { color: $quiet; background: $panel; border: 1px solid $outline;
                       border-radius: 5px; padding: 2px 4px; font-size: 12px; }
    QToolBar { border: none; border-bottom: 1px solid $grid; padding: 0; spacing: 0; }
    QLabel[role=fault] { color: $error; }
    QLabel[role=heading] { font-size: 14px; font-weight: 500; }
    QLabel[role=title] { font-size: 22px; font-weight: 500; }
    QPushButton { background: $node; border: 1px solid $outline; border-radius: 6px;
                  padding: 7px 14px; outline: none; }
    QPushButton[role=small] { padding: 3px 9px; border-radius: 5px; }
    QPushButton:hover { background: $hover; }
    QPushButton:checked { background: $chosen; border-color: $accent; }
    QPushButton:focus { border-color: $text; }
    QPushButton:disabled { background: transparent; border-color: $grid; color: $faint; }
    QPushButton[role=primary], QDialog QPushButton:default {
      background: $accent; border-color: $accent; color: $panel; }
    QDialog QPushButton:default:disabled {
      background: transparent; border-color: $grid; color: $faint; }
    QPushButton[role=primary]:hover { background: $bright; }
    QPushButton[role=primary]:focus { border-color: $text; }
    QToolButton { background: transparent; border: 1px solid transparent; border-radius: 5px;
                  padding: 3px; }
    QToolButton:hover { background: $hover; }
    QToolButton:checked { background: $chosen; }
    QToolButton:focus { border-color: $text; }
    QProgressBar { background: $outline; border: none; border-radius: 2px; }
    QProgressBar::chunk { background: $accent; }
    QSlider { min-height: 18px; }
    QSlider::groove:horizontal { height: 4px; background: $outline; border-radius: 2px; }
    QSlider::sub-page:horizontal { background: $accent; border-radius: 2px; }
    QSlider::handle:horizontal { width: 14px; margin: -5px 0; border-radius: 7px;
                                 background: $quiet; }
    QSlider::handle:horizontal:focus, QSlider::handle:horizontal:hover { background: $text; }
    QFrame[role=banner] { background: $calm; border-bottom: 1px solid $outline; }
    QFrame[role=urgent] { background: $urgent; border: 2px solid $accent; }
    QFrame[role=error] { background: $alarm; border-bottom: 1px solid $outline; }
    QFrame[role=popup] { background: $node; border: 1px solid $faint; border-radius: 8px; }
    QFrame[role=popup] QListView, QAbstractScrollArea[role=flat] {
      background: transparent; border: none; outline: none; }
    QComboBox { background: $node; border: 1px solid $outline; border-radius: 5px;
                padding: 3px 8px; combobox-popup: 0; }
    QComboBox::drop-down { border: none; width: 22px; }
    QComboBox::down-arrow { width: 0; height: 0; border-top: 5px solid $quiet;
                            border-left: 4px solid $node; border-right: 4px solid $node; }
    QLineEdit[role=search]:disabled { color: $faint; background: $panel; }
    QLineEdit[role=search] { background: $field; border: 1px solid $outline; border-radius: 5px;
                             padding: 3px 5px; }
    QLineEdit[role=search]:focus, QComboBox:focus { border-color: $accent; }
    QLineEdit[role=editor], QPlainTextEdit[role=editor] {
      background: $field; border: 1px solid $accent; border-radius: 5px; padding: 2px 4px; }
    QLineEdit[role=refused] {
      background: $field; border: 1px solid $error; border-radius: 5px; padding: 2px 4px; }
    QLabel[role=hint] { background: $alarm; border: 1px solid $error; border-radius: 6px;
                        padding: 7px 9px; }
    QScrollBar:vertical { background: transparent; width: 8px; }
    QScrollBar:horizontal { background: transparent; height: 8px; }
    QScrollBar::handle { background: $faint; border-radius: 3px; margin: 1px; }
    QScrollBar::handle:vertical { min-height: 24px; }
    QScrollBar::handle:horizontal { min-width: 24px; }
    QScrollBar::add-line, QScrollBar::sub-line { height: 0; width: 0; }
    QScrollBar::add-page, QScrollBar::sub-page { background: none; }
  )";
  const Colors& is = colors();
  const auto named =
      std::to_array<std::pair<const char*, QColor>>({{"$text", is.text},
                                                     {"$quiet", is.quietText},
                                                     {"$faint", is.faintText},
                                                     {"$canvas", is.canvas},
                                                     {"$grid", is.grid},
                                                     {"$panel", is.panel},
                                                     {"$node", is.node},
                                                     {"$field", is.field},
                                                     {"$outline", is.outline},
                                                     {"$accent", is.accent},
                                                     {"$error", is.error},
                                                     {"$hover", mixed(is.node, is.text, 0.09F)},
                                                     {"$chosen", mixed(is.node, is.accent, 0.24F)},
                                                     {"$bright", mixed(is.accent, Qt::white, 0.2F)},
                                                     {"$calm", mixed(is.panel, is.accent, 0.09F)},
                                                     {"$urgent", mixed(is.panel, is.accent, 0.25F)},
                                                     {"$alarm", mixed(is.panel, is.error, 0.18F)}});
  for (const auto& [name, color] : named) sheet.replace(name, color.name());
  return sheet;
}

}  // namespace gesso::ui::theme
