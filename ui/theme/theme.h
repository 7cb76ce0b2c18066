#pragma once

#include <QColor>
#include <QFont>
#include <string_view>

class QLabel;
class QWidget;

namespace gesso::ui::theme {

inline constexpr QColor canvas{0x15, 0x16, 0x1a};
inline constexpr QColor grid{0x2a, 0x2c, 0x33};
inline constexpr QColor panel{0x1e, 0x20, 0x25};
inline constexpr QColor node{0x2a, 0x2d, 0x34};
inline constexpr QColor field{0x1b, 0x1d, 0x22};
inline constexpr QColor outline{0x3c, 0x40, 0x4a};
inline constexpr QColor text{0xe8, 0xe9, 0xed};
inline constexpr QColor quietText{0xa0, 0xa5, 0xb1};
inline constexpr QColor faintText{0x74, 0x79, 0x86};
inline constexpr QColor accent{0x6a, 0xa5, 0xff};
inline constexpr QColor success{0x6f, 0xcf, 0x97};
inline constexpr QColor warning{0xf0, 0xbd, 0x5e};
inline constexpr QColor error{0xff, 0x7b, 0x72};

// Styles the whole application.
void apply();

// `share` of `tint` over `base`.
QColor mixed(QColor base, QColor tint, float share);

// ComfyUI's colour for a link type, where it has one.
QColor typeColor(std::string_view type);
QColor categoryColor(std::string_view category);

// Unhinted, so that text keeps its shape at every zoom.
QFont canvasFont(int pixels = 13, QFont::Weight weight = QFont::Normal);

// A label that never reads its text as markup. `role` picks its look: "quiet" or "heading".
QLabel* plainLabel(QWidget* parent, const char* role = "");

// Changes the look that the style sheet gives `widget`.
void setRole(QWidget* widget, const char* role);

}  // namespace gesso::ui::theme
