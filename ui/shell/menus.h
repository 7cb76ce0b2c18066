#pragma once

namespace gesso::ui {

class MainWindow;

// The menu bar and the nodes' context menu, with every keyboard shortcut.
void addMenus(MainWindow& window);

}  // namespace gesso::ui
