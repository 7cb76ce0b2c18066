#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/core/files.h"

// What the worker and the studio, which decode images with different libraries, must agree on.
namespace gesso {

// Of one file, all its frames together.
inline constexpr std::int64_t mostImagePixels = 150'000'000;

// "png", "jpeg", "webp" or "tiff", by the first bytes: names often lie. Throws an Error for any
// other file.
std::string imageFormatOf(const Path& path);

// The EXIF orientation, from 1 to 8, in a PNG's or a WebP's chunks, where decoders do not look.
std::optional<int> chunkOrientation(const Path& path);

}  // namespace gesso
