#include "engine/imaging/encoder_memory.h"

#include <algorithm>
#include <thread>

#include "engine/imaging/heap_waste.h"

// The worst picture is noise, and tests/engine/imaging/encoder_memory_test.cpp holds each bound
// against it.
namespace gesso {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

// Lossy formats code whole blocks of 16.
std::uint64_t blockPixels(const Raster& frame) {
  return (frame.width + 15ULL) / 16 * 16 * ((frame.height + 15ULL) / 16 * 16);
}

// libwebp keeps 4 bytes each for the picture, its transformed copy and the hash chain, two lists of
// references at 8 each, 10 for the costs of a path through them, and the output as it grows. Few
// colours, or the highest effort, add a third list and a second chain. Up to 2,600 histograms come
// on top.
std::uint64_t losslessWebpBytes(const Raster& frame, const Encoding& encoding) {
  const std::uint64_t pixels = blockPixels(frame);
  return (encoding.effort == 6 ? 64 : 48) * pixels + std::min(24 * mebibyte, 640 * pixels);
}

// libwebp keeps each binary decision of the whole picture, in two bytes, until it knows their
// statistics. A higher quality has more of them. They come in small blocks, which take more pages
// in a heap that has been used for long. Alpha is coded first, as a lossless picture.
std::uint64_t lossyWebpBytes(const Raster& frame, const Encoding& encoding) {
  const std::uint64_t colours = (encoding.quality > 90 ? 44 : 36) * blockPixels(frame);
  return frame.channels == 4 ? std::max(colours, losslessWebpBytes(frame, encoding)) : colours;
}

std::uint64_t webpBytes(const Raster& frame, std::int64_t frames, const Encoding& encoding) {
  const std::uint64_t one =
      encoding.isLossless ? losslessWebpBytes(frame, encoding) : lossyWebpBytes(frame, encoding);
  if (frames == 1) return one;
  // Three canvases, and the file as frames, assembled, and with its texts.
  return one + 16 * blockPixels(frame) + 3 * frames * mostFileBytes(frame, encoding);
}

// x264 holds the frames that it looks ahead to and those that it refers to, each with a margin and
// in several resolutions.
std::uint64_t mp4Bytes(const Raster& frame, std::int64_t frames, const Encoding& encoding) {
  const std::uint64_t padded = (frame.width + 128ULL) * (frame.height + 128ULL);
  return (24 + 4 * std::min<std::int64_t>(frames, 16)) * padded +
         frames * mostFileBytes(frame, encoding);
}

// libaom holds a few padded frames, and its decisions for each block. An animation adds the frames
// that it refers to. Alpha has an encoder of its own.
std::uint64_t avifBytes(const Raster& frame, std::int64_t frames, const Encoding& encoding) {
  const std::uint64_t padded = (frame.width + 320ULL) * (frame.height + 320ULL);
  const std::uint64_t codec = 8 * mebibyte + (frames == 1 ? 40 : 80) * padded;
  return (frame.channels == 4 ? 2 : 1) * codec + 3 * frames * mostFileBytes(frame, encoding);
}

}  // namespace

std::uint64_t mostFileBytes(const Raster& frame, const Encoding& encoding) {
  constexpr std::uint64_t headerBytes = 4096;
  const bool isAlphaKept = frame.channels == 4;
  if (encoding.format == "jpeg")
    return headerBytes + (encoding.quality > 95 ? 6 : 4) * blockPixels(frame);
  if (encoding.format == "avif") return headerBytes + (isAlphaKept ? 5 : 3) * blockPixels(frame);
  if (encoding.format == "mp4") return headerBytes + 2 * blockPixels(frame);
  if (encoding.format == "webp" && !encoding.isLossless)
    return headerBytes + (isAlphaKept ? 3 : 2) * blockPixels(frame);
  // What cannot be compressed is stored, with a little framing for each row and block.
  const std::uint64_t rowBytes = frame.width * (frame.channels * encoding.bits / 8ULL);
  return headerBytes + (rowBytes + rowBytes / 32 + 16) * frame.height;
}

std::uint64_t mostEncoderBytes(const Raster& frame, std::int64_t frames, const Encoding& encoding) {
  if (encoding.format == "webp") return webpBytes(frame, frames, encoding);
  if (encoding.format == "avif") return avifBytes(frame, frames, encoding);
  if (encoding.format == "mp4") return mp4Bytes(frame, frames, encoding);
  const std::uint64_t file = mostFileBytes(frame, encoding);
  const std::uint64_t rowBytes = file / std::max(frame.height, 1);
  // A PNG and a JPEG are copied once more, to add their texts to the library's file.
  if (encoding.format == "jpeg" || encoding.format == "png")
    return withHeapWaste((frames == 1 ? 2 : frames + 3) * file + 32 * rowBytes);
  // Strips of rows, raw and compressed. OpenEXR has two strips of 16 for each thread.
  const std::uint64_t rows =
      encoding.format == "exr" ? 32 * std::max(std::thread::hardware_concurrency(), 1U) : 32;
  return file + 4 * std::min<std::uint64_t>(rows, frame.height) * rowBytes;
}

}  // namespace gesso
