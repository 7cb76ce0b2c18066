#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

struct Dither {
  bool diffuses = false;  // Floyd and Steinberg's.
  int bayerLevels = 0;    // An ordered pattern, whose side is 2 to this power.
};

// A host picture, [1, height, width, 3], in at most `colours` colours that median cut chooses. It
// gives the pixels that Pillow gives.
Tensor quantize(const Tensor& picture, int colours, Dither dither);

}  // namespace gesso::ops
