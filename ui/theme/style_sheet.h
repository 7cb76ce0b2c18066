#pragma once

#include <QString>

namespace gesso::ui::theme {

// In the current colours. A widget picks a look with its `role` property.
QString styleSheet();

}  // namespace gesso::ui::theme
