#pragma once

#include <QColor>
#include <QFont>
#include <cstdint>
#include <string_view>

class QLabel;
class QWidget;

namespace gesso::ui::theme {

enum class Look : std::uint8_t { Dark, Light };

struct Colors {
  QColor canvas;
  QColor grid;
  QColor panel;
  QColor node;
  QColor field;
  QColor outline;
  QColor text;
  QColor quietText;
  QColor faintText;
  QColor accent;
  QColor success;
  QColor warning;
  QColor error;
};

// Styles the whole application. It may be called again, so read colors() when painting.
void apply(Look look = Look::Dark);
Look look();
const Colors& colors();

// `share` of `tint` over `base`.
QColor mixed(QColor base, QColor tint, float share);

// ComfyUI's colour for a link type, where it has one.
QColor typeColor(std::string_view type);
QColor categoryColor(std::string_view category);
// One of a few that are easy to tell apart, for charts and groups.
QColor seriesColor(int index);

// Unhinted, so that text keeps its shape at every zoom.
QFont canvasFont(int pixels = 13, QFont::Weight weight = QFont::Normal);

// A label that never reads its text as markup. `role` picks its look: "quiet" or "heading".
QLabel* plainLabel(QWidget* parent, const char* role = "");

// Changes the look that the style sheet gives `widget`.
void setRole(QWidget* widget, const char* role);

}  // namespace gesso::ui::theme
