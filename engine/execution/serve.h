#pragma once

#include <functional>

#include "engine/execution/devices.h"
#include "engine/execution/node_type.h"
#include "engine/text/tokenizers.h"

namespace gesso {

// Makes this process a worker: it takes requests on standard input, and answers on standard output.
// The process ends with its client. This returns, with an exit code, only if `open` throws.
int serve(const std::function<OpenedDevice()>& open, const NodeRegistry& registry,
          const Tokenizers& tokenizers);

}  // namespace gesso
