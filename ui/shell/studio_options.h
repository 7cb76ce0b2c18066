#pragma once

#include <vector>

#include "engine/client/client.h"

namespace gesso::ui {

struct StudioOptions {
  Path file;  // Empty: the file that was open last, or the starter graph.
  std::vector<Path> modelFolders;
  Path outputFolder;  // Empty: Pictures/Gesso, or data/output under GESSO_HOME.
  ClientOptions engine;
};

}  // namespace gesso::ui
