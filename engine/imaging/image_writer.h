#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/formats/metadata/image_texts.h"

// Each function gives a file's bytes, so that the caller can write them atomically.
namespace gesso {

struct Raster {
  int width = 0;
  int height = 0;
  int channels = 3;  // Or 4, with straight alpha. A PNG may have 1.
  // [width, channels], from 0 to 1. A row at a time, so that no second copy of the whole is held.
  std::function<std::vector<float>(int y)> row;
};

// What a raster's values mean. HLG and PQ have BT.2020's primaries.
enum class Signal : std::uint8_t { Srgb, Hlg, Pq, Linear, LinearAcesCg };

struct Encoding {
  std::string format = "png";  // Or jpeg, webp, avif, tiff or exr.
  int bits = 8;                // The format must have it: see nearestBitDepth.
  int quality = 95;         // Of a JPEG, a WebP or an AVIF. In a lossless WebP, how hard to pack.
  bool isLossless = false;  // Of a WebP.
  int effort = 4;           // To 9 for a PNG, and to 6 for a WebP.
  Signal signal =
      Signal::Srgb;  // An EXR takes all but PQ, an AVIF no linear one, and the rest sRGB.
};

int nearestBitDepth(std::string_view format, int bits);

// As ComfyUI does it: 255x, clamped and truncated.
inline std::uint8_t eightBitsOf(float value) {
  return static_cast<std::uint8_t>(value > 0 ? std::min(value * 255, 255.0F) : 0);
}

// Throws an Error if the format cannot hold this size, as the encoders do too.
void requireRoomInFormat(const Raster& raster, const Encoding& encoding);

// A JPEG drops alpha.
std::string encodeImage(const Raster& raster, const Encoding& encoding, const ImageTexts& texts);

// Endless animations, of frames that have one size.
std::string encodeAnimatedPng(std::span<const Raster> frames, int milliseconds, int effort,
                              const ImageTexts& texts);
// One frame gives a still picture.
std::string encodeWebp(std::span<const Raster> frames, int milliseconds, const Encoding& encoding,
                       const ImageTexts& texts);
// The same, in YUV 4:2:0 of 8 or 10 bits. It plays `loops` times, or with 0 endlessly.
std::string encodeAvif(std::span<const Raster> frames, double fps, int loops,
                       const Encoding& encoding, const ImageTexts& texts);

}  // namespace gesso
