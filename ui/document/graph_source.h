#pragma once

#include "ui/document/document.h"

namespace gesso::ui {

struct GraphSource {
  Graph graph;
  Origin origin;
};

struct Starter {
  Path path;
  QString title;
  QString description;
};

Path starterFolder();
// The one for a newcomer first.
std::vector<Starter> starters();
bool isStarter(const Path& path);

}  // namespace gesso::ui
