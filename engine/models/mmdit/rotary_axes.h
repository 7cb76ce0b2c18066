#pragma once

#include <array>

#include "engine/recognition/model_config.h"
#include "engine/weights/weight_source.h"

namespace gesso::mmdit {

// How many of a head's numbers tell each of a token's three positions: the config's `key`, or else
// the `usual` ones. Throws an Error unless they are even and fill the head.
std::array<std::int64_t, 3> rotaryAxesOf(const WeightSource& source, const ModelConfig& config,
                                         const std::string& key, std::array<std::int64_t, 3> usual,
                                         std::int64_t headWidth);

}  // namespace gesso::mmdit
