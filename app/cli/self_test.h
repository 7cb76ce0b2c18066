#pragma once

#include "app/cli/engine_session.h"

namespace gesso::cli {

// What one run of the built-in model gave.
struct Trial {
  JobFinished result;
  std::vector<Forecast> forecasts;  // More than one if it had to be planned again.
  Picture picture;
  std::string file;  // The bytes of the first that it saved.
};

Graph selfTestGraph();

// Runs or plans `job` on the built-in model, with its files in a temporary folder.
Trial runTrial(EngineSession& engine, Job job);
// Throws an Error that says why, unless it finished.
void requireFinished(const Trial& trial);

// Renders hello.gesso.json and looks at the picture. Throws an Error that says what went wrong.
Trial runSelfTest(EngineSession& engine);

}  // namespace gesso::cli
