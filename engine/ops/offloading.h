#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

// As transfer(), in the same type, for an activation that is large enough to count in a forecast's
// time on the bus. An undefined tensor stays so.
Tensor movedTo(Device device, const Tensor& x);

}  // namespace gesso::ops
