#pragma once

#include <string_view>

#include "nodes/image/batches.h"

namespace gesso::nodes {

struct Resize {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::string_view method = "bilinear";  // In ComfyUI's words.
  bool crops = false;                    // About the centre, where it would otherwise stretch.
};

// Each throws an Error for a size that requireSize() refuses. Planes are [batch, channels, height,
// width], as latents are.
Tensor resizePlanes(const Tensor& planes, const Resize& to);
Tensor resizeImage(RunContext& run, const Tensor& pixels, const Resize& to);
Tensor resizeMask(const Tensor& mask, const Resize& to);

// side × factor, and side × over / under. Halves go to the even number, as in Python.
std::int64_t scaledSide(std::int64_t side, double factor);
std::int64_t scaledSide(std::int64_t side, std::int64_t over, std::int64_t under);

}  // namespace gesso::nodes
