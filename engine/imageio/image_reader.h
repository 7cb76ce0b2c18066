#pragma once

#include <cstdint>
#include <span>

#include "engine/core/files.h"

// PNG, JPEG, WebP, TIFF and EXR files, turned upright. Each function throws an Error that names the
// file.
namespace gesso {

struct ImageLayout {
  std::int64_t frames = 0;  // Those that have the first one's size.
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool hasAlpha = false;
  bool isDeep = false;             // It has more than 8 bits to keep.
  std::uint64_t decoderBytes = 0;  // The most that readImage takes beside its result.

  std::int64_t pixels() const { return frames * height * width; }
  bool operator==(const ImageLayout&) const = default;
};

// Reads only headers, and refuses more than mostImagePixels.
ImageLayout readImageLayout(const Path& path);

// Fills `rgba`, which is [frames, height, width, 4], with straight alpha.
void readImage(const Path& path, const ImageLayout& layout, std::span<std::uint8_t> rgba);
// The same for a deep file, from 0 to 1.
void readImage(const Path& path, const ImageLayout& layout, std::span<float> rgba);

}  // namespace gesso
