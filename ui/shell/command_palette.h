#pragma once

class QMenuBar;

namespace gesso::ui {

class GraphView;

// One searchable list of every command in the menus, every node to add and every node to go to.
void openCommandPalette(const QMenuBar& menus, GraphView& view);

}  // namespace gesso::ui
