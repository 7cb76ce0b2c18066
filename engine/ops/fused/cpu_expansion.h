#pragma once

#include "engine/ops/fused/launch.h"

namespace gesso::fused {

// Runs a kernel that expands a weight to fp32 with the processor's vector instructions, which give
// the same bits several times as fast. False if there are none for it, and then nothing is done.
bool expandWithVectors(const Launch& launch);

}  // namespace gesso::fused
