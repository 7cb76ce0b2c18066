#pragma once

#include "ui/document/document.h"

namespace gesso::ui {

struct GraphSource {
  Graph graph;
  Origin origin;
};

Path starterFolder();
bool isStarter(const Path& path);

// Reads any file that loadGraph reads, and finds whether Save may replace it. Throws an Error.
GraphSource readGraphSource(const Path& path);

}  // namespace gesso::ui
