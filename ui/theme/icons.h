#pragma once

#include <QIcon>
#include <cstdint>

class QToolButton;

namespace gesso::ui::theme {

enum class Icon : std::uint8_t {
  Up,
  Down,
  Left,
  Right,
  Close,
  Plus,
  Pause,
  Play,
  Retry,
  Star,
  Starred,
  Pin,
  Eject,
  Folder,
  Download,
  Compare,
  Graph,
  Picture,
  Fit,
  More,
  Warning,
};

// A line drawing that is sharp at any scale, and follows the theme.
QIcon icon(Icon which);

// A button with an icon. `name` is its tooltip and its accessible name.
QToolButton* iconButton(QWidget* parent, Icon which, const QString& name);

}  // namespace gesso::ui::theme
