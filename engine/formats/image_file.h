#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/core/files.h"

// What the worker and the studio, which decode images with different libraries, must agree on.
namespace gesso {

// Of one file, all its frames together.
inline constexpr std::int64_t mostImagePixels = 150'000'000;

// "png", "jpeg", "webp", "tiff" or "exr", by the first bytes: names often lie. Empty for others.
std::string imageFormatOfBytes(std::string_view start);

// The same, but throws an Error for any other file.
std::string imageFormatOf(const Path& path);

// Whether a PNG says, in an `sBIT` chunk, that all 16 bits of its colours matter.
bool declaresSixteenBits(const Path& png);

// The EXIF orientation, from 1 to 8, in a PNG's or a WebP's chunks, where decoders do not look.
std::optional<int> chunkOrientation(const Path& path);

}  // namespace gesso
