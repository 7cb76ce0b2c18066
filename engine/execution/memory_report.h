#pragma once

#include "engine/execution/workshop.h"

namespace gesso {

// Measures memory, and takes the evictions since the last call. Any thread may call it.
MemoryUse takeMemoryReport(Workshop& workshop);

}  // namespace gesso
