#pragma once

#include <memory>

namespace gesso {

struct PatchTable;

// All that LoRAs and merges have done to a model's weights, or null. The weights themselves never
// change. Like a model it is only handles, so it is on no device and cannot be left behind on one.
using WeightPatches = std::shared_ptr<const PatchTable>;

}  // namespace gesso
