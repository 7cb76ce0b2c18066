#pragma once

#include "engine/imageio/image_reader.h"
#include "nodes/files/host_buffer.h"

namespace gesso::nodes {

// [frames, height, width, 4]. The decoder's own buffers are gone before the larger fp32 tensors
// come, so a dry run need not count them.
inline Tensor rgbaOf(const Path& path, const ImageLayout& layout) {
  const Shape shape{layout.frames, layout.height, layout.width, 4};
  const auto read = [&](auto samples) { readImage(path, layout, samples); };
  return layout.isDeep ? filledTensor<float>(shape, DType::Float32, read)
                       : filledTensor<std::uint8_t>(shape, DType::UInt8, read);
}

}  // namespace gesso::nodes
