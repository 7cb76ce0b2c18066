#pragma once

#include "app/cli/engine_session.h"

namespace gesso::cli {

// Renders hello.gesso.json into a temporary folder and looks at the picture. Gives the seconds that
// it took, or throws an Error that says what went wrong.
double runSelfTest(EngineSession& engine);

}  // namespace gesso::cli
