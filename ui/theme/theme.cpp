#include "ui/theme/theme.h"

#include <QApplication>
#include <QIcon>
#include <QLabel>
#include <QPainter>
#include <QPainterPath>
#include <QStyle>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "ui/theme/dark_style.h"

namespace gesso::ui::theme {
namespace {

using NamedColor = std::pair<std::string_view, QRgb>;

constexpr auto typeColors = std::to_array<NamedColor>({{"MODEL", 0xb39ddb},
                                                       {"CLIP", 0xffd500},
                                                       {"VAE", 0xff6e6e},
                                                       {"CONDITIONING", 0xffa931},
                                                       {"LATENT", 0xff9cf9},
                                                       {"IMAGE", 0x64b5f6},
                                                       {"MASK", 0x81c784},
                                                       {"", 0x8b909c}});

constexpr auto categoryColors = std::to_array<NamedColor>({{"loaders", 0xb39ddb},
                                                           {"conditioning", 0xffa931},
                                                           {"sampling", 0x5fd0b5},
                                                           {"latent", 0xff9cf9},
                                                           {"image", 0x64b5f6},
                                                           {"", 0x8b909c}});

// A name that is not listed gets a hue of its own, the same every time.
QColor colorOf(std::span<const NamedColor> known, std::string_view name) {
  for (const auto& [candidate, rgb] : known) {
    if (candidate == name) return {rgb};
  }
  int hue = 0;
  for (const unsigned char letter : name) hue = ((hue * 31) + letter) % 360;
  return QColor::fromHsv(hue, 110, 225);
}

QPalette darkPalette() {
  QPalette palette(node, panel);
  for (const auto role :
       {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, faintText);
  }
  palette.setColor(QPalette::Base, field);
  palette.setColor(QPalette::AlternateBase, panel);
  palette.setColor(QPalette::ToolTipBase, node);
  palette.setColor(QPalette::PlaceholderText, faintText);
  palette.setColor(QPalette::Highlight, mixed(panel, accent, 0.45F));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  palette.setColor(QPalette::Link, accent);
  return palette;
}

QString styleSheet() {
  QString sheet = R"(
    QToolTip { color: $text; background: $node; border: 1px solid $outline; padding: 4px; }
    QMenuBar { background: $panel; border-bottom: 1px solid $grid; padding: 2px 4px; }
    QMenuBar::item { padding: 5px 10px; border-radius: 4px; }
    QMenuBar::item:selected, QMenu::item:selected { background: $outline; }
    QMenu { background: $node; border: 1px solid $outline; padding: 4px; }
    QMenu::item { padding: 6px 20px 6px 14px; border-radius: 4px; }
    QMenu::item:disabled { color: $faint; }
    QMenu::separator { height: 1px; background: $outline; margin: 4px 8px; }
    QStatusBar { border-top: 1px solid $grid; color: $quiet; }
    QStatusBar::item { border: none; }
    QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
    QSplitter::handle { background: $grid; }
    QLabel[role=quiet] { color: $quiet; }
    QLabel[role=heading] { font-size: 14px; font-weight: 500; }
    QPushButton { background: $node; border: 1px solid $outline; border-radius: 6px;
                  padding: 7px 14px; outline: none; }
    QPushButton:hover { background: $outline; }
    QPushButton:focus { border-color: $text; }
    QPushButton:disabled { background: transparent; border-color: $grid; color: $faint; }
    QPushButton[role=primary], QDialog QPushButton:default {
      background: $accent; border-color: $accent; color: $canvas; }
    QPushButton[role=primary]:hover { background: $bright; }
    QPushButton[role=primary]:focus { border-color: white; }
    QProgressBar { background: $outline; border: none; border-radius: 2px; }
    QProgressBar::chunk { background: $accent; }
    QFrame[role=banner] { background: $calm; border-bottom: 1px solid $outline; }
    QFrame[role=urgent] { background: $urgent; border: 2px solid $accent; }
    QFrame[role=error] { background: $alarm; border-bottom: 1px solid $outline; }
    QFrame[role=popup] { background: $node; border: 1px solid $faint; border-radius: 8px; }
    QFrame[role=popup] QListView { background: transparent; border: none; outline: none; }
    QLineEdit[role=editor], QPlainTextEdit[role=editor] {
      background: $field; border: 1px solid $accent; border-radius: 5px; padding: 2px 4px; }
    QLineEdit[role=refused] {
      background: $field; border: 1px solid $error; border-radius: 5px; padding: 2px 4px; }
    QLabel[role=hint] { background: $alarm; border: 1px solid $error; border-radius: 6px;
                        padding: 7px 9px; }
    QScrollBar:vertical { background: transparent; width: 8px; }
    QScrollBar::handle:vertical { background: $faint; border-radius: 3px; min-height: 24px;
                                  margin: 1px; }
    QScrollBar::add-line:vertical, QScrollBar::sub-line:vertical { height: 0; }
    QScrollBar::add-page:vertical, QScrollBar::sub-page:vertical { background: none; }
  )";
  const auto colors =
      std::to_array<std::pair<const char*, QColor>>({{"$text", text},
                                                     {"$quiet", quietText},
                                                     {"$faint", faintText},
                                                     {"$canvas", canvas},
                                                     {"$grid", grid},
                                                     {"$panel", panel},
                                                     {"$node", node},
                                                     {"$field", field},
                                                     {"$outline", outline},
                                                     {"$accent", accent},
                                                     {"$error", error},
                                                     {"$bright", mixed(accent, Qt::white, 0.25F)},
                                                     {"$calm", mixed(panel, accent, 0.09F)},
                                                     {"$urgent", mixed(panel, accent, 0.25F)},
                                                     {"$alarm", mixed(panel, error, 0.18F)}});
  for (const auto& [name, color] : colors) sheet.replace(name, color.name());
  return sheet;
}

// Two sockets and a wire.
QIcon applicationIcon() {
  QPixmap pixmap(128, 128);
  pixmap.fill(Qt::transparent);
  QPainter painter(&pixmap);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(node);
  painter.drawRoundedRect(QRect(4, 4, 120, 120), 26, 26);
  QPainterPath wire({34, 90});
  wire.cubicTo({80, 90}, {48, 38}, {94, 38});
  painter.strokePath(wire, QPen(text, 9));
  painter.setBrush(warning);
  painter.drawEllipse(QPoint(34, 90), 15, 15);
  painter.setBrush(accent);
  painter.drawEllipse(QPoint(94, 38), 15, 15);
  painter.end();
  return {pixmap};
}

}  // namespace

void apply() {
  QApplication::setStyle(new DarkStyle);
  QApplication::setPalette(darkPalette());
  QFont font = QApplication::font();
  font.setFamilies({"Inter", "Ubuntu", "Noto Sans", font.family()});
  font.setPixelSize(13);
  QApplication::setFont(font);
  QApplication::setWindowIcon(applicationIcon());
  qApp->setStyleSheet(styleSheet());
}

QColor mixed(QColor base, QColor tint, float share) {
  return QColor::fromRgbF(std::lerp(base.redF(), tint.redF(), share),
                          std::lerp(base.greenF(), tint.greenF(), share),
                          std::lerp(base.blueF(), tint.blueF(), share));
}

QColor typeColor(std::string_view type) { return colorOf(typeColors, type); }

QColor categoryColor(std::string_view category) {
  return colorOf(categoryColors, category.substr(0, category.find('/')));
}

QFont canvasFont(int pixels, QFont::Weight weight) {
  QFont font = QApplication::font();
  font.setPixelSize(pixels);
  font.setWeight(weight);
  font.setHintingPreference(QFont::PreferNoHinting);
  font.setStyleStrategy(QFont::NoSubpixelAntialias);
  return font;
}

QLabel* plainLabel(QWidget* parent, const char* role) {
  auto* label = new QLabel(parent);
  label->setTextFormat(Qt::PlainText);
  label->setProperty("role", role);
  return label;
}

void setRole(QWidget* widget, const char* role) {
  if (widget->property("role") == role) return;
  widget->setProperty("role", role);
  widget->style()->unpolish(widget);
  widget->style()->polish(widget);
  widget->update();
}

}  // namespace gesso::ui::theme
