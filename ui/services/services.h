#pragma once

#include "ui/services/forecaster.h"
#include "ui/services/input_images.h"
#include "ui/services/model_library.h"
#include "ui/services/runner.h"
#include "ui/services/studio_options.h"
#include "ui/services/token_counter.h"

namespace gesso::ui {

// What a window's tabs and panels share.
struct Services {
  Services(const StudioOptions& options, NodeCatalogue nodes);

  // With the folders and the memory caps of this window.
  Job jobFor(Graph graph, std::vector<NodeId> targets = {}) const;

  const NodeCatalogue catalogue;
  const Path outputFolder;
  ModelLibrary models;
  InputImages images;
  TokenCounter tokens;
  EngineLink engine;
  QueueLink queue{engine};
  Forecaster forecaster{engine};
  Runner runner{queue, catalogue};
};

}  // namespace gesso::ui
