#pragma once

#include "engine/ops/fused/launch.h"

namespace gesso::fused {

// Runs a kernel that reads a stored weight with the processor's vector instructions, several times
// as fast. An expansion gives the same bits, and a product sums in another order. False if there
// are none for it, and then nothing is done.
bool runWithVectors(const Launch& launch);

}  // namespace gesso::fused
