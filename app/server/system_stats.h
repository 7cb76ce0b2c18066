#pragma once

#include "engine/core/json.h"
#include "engine/protocol/messages.h"

namespace gesso::server {

// ComfyUI's /system_stats.
Json systemStats(const EngineReady& engine, const MemoryUse& memory);

}  // namespace gesso::server
