#include "engine/imaging/image_writer.h"

#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/imageio.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/core/error.h"
#include "engine/formats/bytes/byte_order.h"
#include "engine/formats/metadata/exif.h"
#include "engine/formats/metadata/image_file.h"
#include "engine/formats/metadata/png_text.h"
#include "engine/imaging/encoder_memory.h"
#include "engine/imaging/linear_light.h"

namespace gesso {
namespace {

OIIO::ImageSpec specOf(const Raster& raster, const Encoding& encoding, const ImageTexts& texts) {
  using OIIO::TypeDesc;
  const bool isExr = encoding.format == "exr";
  const TypeDesc type = encoding.bits == 8    ? TypeDesc::UINT8
                        : encoding.bits == 32 ? TypeDesc::FLOAT
                        : isExr               ? TypeDesc::HALF
                                              : TypeDesc::UINT16;
  OIIO::ImageSpec spec(raster.width, raster.height, encoding.format == "jpeg" ? 3 : raster.channels,
                       type);
  if (isExr) {
    // Red, green, blue and white, as x and y. A file without them has sRGB's.
    constexpr std::array bt2020{0.708F, 0.292F, 0.17F, 0.797F, 0.131F, 0.046F, 0.3127F, 0.329F};
    constexpr std::array acesCg{0.713F, 0.293F, 0.165F, 0.83F, 0.128F, 0.044F, 0.32168F, 0.33767F};
    if (encoding.signal == Signal::Hlg || encoding.signal == Signal::LinearAcesCg) {
      spec.attribute("chromaticities", TypeDesc(TypeDesc::FLOAT, 8),
                     (encoding.signal == Signal::Hlg ? bt2020 : acesCg).data());
    }
    // OpenImageIO takes some names as settings, so those that a client chose get a prefix.
    for (const auto& [key, text] : texts)
      spec.attribute(std::ranges::count(imageTextKeys, key) > 0 ? key : "extra_" + key, text);
  } else {
    spec.attribute("oiio:UnassociatedAlpha", 1);
  }
  if (encoding.format == "png") {
    spec.attribute("png:compressionLevel", encoding.effort);
  } else if (encoding.format == "jpeg") {
    spec.attribute("compression", formatted("jpeg:{}", encoding.quality));
    spec.attribute("jpeg:subsampling", encoding.quality >= 90 ? "4:4:4" : "4:2:0");
  } else {
    spec.attribute("compression", "zip");
  }
  return spec;
}

bool writeRow(OIIO::ImageOutput& output, int y, const Raster& raster, const Encoding& encoding) {
  std::vector<float> values = raster.row(y);
  if (encoding.bits == 8) {
    const int kept = output.spec().nchannels;
    std::vector<std::uint8_t> bytes;
    bytes.reserve(values.size());
    for (std::size_t at = 0; at < values.size(); at += raster.channels) {
      for (int c = 0; c < kept; ++c) bytes.push_back(eightBitsOf(values[at + c]));
    }
    return output.write_scanline(y, 0, OIIO::TypeDesc::UINT8, bytes.data());
  }
  if (encoding.signal == Signal::Srgb) std::ranges::transform(values, values.begin(), withinUnit);
  if (encoding.format == "exr") {
    const auto lightOf = [&](float value) {
      if (encoding.signal == Signal::Srgb) return linearFromSrgb(value);
      return encoding.signal == Signal::Hlg ? linearFromHlg(value) : value;
    };
    for (std::size_t at = 0; at < values.size(); at += raster.channels) {
      const float alpha = raster.channels == 4 ? values[at + 3] : 1;
      for (int c = 0; c < 3; ++c) values[at + c] = lightOf(values[at + c]) * alpha;
    }
  }
  return output.write_scanline(y, 0, OIIO::TypeDesc::FLOAT, values.data());
}

// A file in memory that is never copied, as OpenImageIO's own would be when it grows or is taken.
class StringOutput final : public OIIO::Filesystem::IOProxy {
 public:
  explicit StringOutput(std::uint64_t mostBytes) : IOProxy("", Write) { bytes.reserve(mostBytes); }

  const char* proxytype() const override { return "string"; }
  std::size_t size() const override { return bytes.size(); }
  std::size_t write(const void* data, std::size_t count) override {
    bytes.resize(std::max<std::size_t>(bytes.size(), m_pos + count));
    std::memcpy(bytes.data() + m_pos, data, count);
    m_pos += static_cast<std::int64_t>(count);
    return count;
  }

  std::string bytes;
};

// Room that is reserved takes no memory until it is written.
std::uint64_t roomFor(const Raster& raster, const Encoding& encoding, const ImageTexts& texts) {
  std::uint64_t bytes = mostFileBytes(raster, encoding);
  for (const auto& [key, text] : texts) bytes += 2 * (key.size() + text.size()) + 64;
  return bytes;
}

std::string encoded(const Raster& raster, const Encoding& encoding, const ImageTexts& texts) {
  StringOutput memory(roomFor(raster, encoding, texts));
  const std::string name = "picture." + encoding.format;
  const auto output = OIIO::ImageOutput::create(name, &memory);
  bool isWell = output && output->open(name, specOf(raster, encoding, texts));
  for (int y = 0; isWell && y < raster.height; ++y) isWell = writeRow(*output, y, raster, encoding);
  if (!isWell || !output->close()) {
    throw runFailed("Cannot encode a {}×{} {} file: {}. `gesso doctor` checks the set-up.",
                    raster.width, raster.height, encoding.format,
                    output ? output->geterror() : OIIO::geterror());
  }
  return std::move(memory.bytes);
}

// All that is kept of OpenImageIO's PNG, which also holds the time.
struct PngParts {
  std::string header;
  std::string pixels;
};

PngParts pngPartsOf(const Raster& raster, const Encoding& encoding) {
  PngParts parts;
  parts.pixels.reserve(mostFileBytes(raster, encoding));
  forEachPngChunk(encoded(raster, encoding, {}), [&](std::string_view type, std::string_view data) {
    if (type == "IHDR") parts.header = std::string(pngSignature) + pngChunk(type, data);
    if (type == "IDAT") parts.pixels += data;
  });
  return parts;
}

}  // namespace

int nearestBitDepth(std::string_view format, int bits) {
  if (format == "exr") return std::max(bits, 16);
  return std::min(bits, format == "tiff" ? 32 : format == "png" ? 16 : 8);
}

void requireRoomInFormat(const Raster& raster, const Encoding& encoding) {
  constexpr int longestWebpSide = 16383;
  constexpr int longestJpegSide = 65500;
  constexpr int longestAvifSide = 16384;  // AV1 allows more, but readers refuse it.
  if (encoding.format == "webp" && std::max(raster.width, raster.height) > longestWebpSide) {
    throw badInput("The picture is {}×{}, and a WebP's sides end at {}. Save it as a PNG.",
                   raster.width, raster.height, longestWebpSide);
  }
  if (encoding.format == "jpeg" && std::max(raster.width, raster.height) > longestJpegSide) {
    throw badInput("The picture is {}×{}, and a JPEG's sides end at {}. Choose png.", raster.width,
                   raster.height, longestJpegSide);
  }
  if (encoding.format == "avif" && std::max(raster.width, raster.height) > longestAvifSide) {
    throw badInput("The picture is {}×{}, and an AVIF's sides end at {}. Choose png.", raster.width,
                   raster.height, longestAvifSide);
  }
  if (encoding.bits > 8 && std::int64_t{raster.width} * raster.height > mostImagePixels) {
    throw badInput(
        "The picture is {}×{}, and above 8 bits the limit is {} million pixels. Choose an 8-bit "
        "png.",
        raster.width, raster.height, mostImagePixels / 1'000'000);
  }
}

std::string encodeImage(const Raster& raster, const Encoding& encoding, const ImageTexts& texts) {
  if (encoding.format == "webp") return encodeWebp({&raster, 1}, 0, encoding, texts);
  requireRoomInFormat(raster, encoding);
  if (encoding.format == "avif") return encodeAvif({&raster, 1}, 1, 0, encoding, texts);
  if (encoding.format == "jpeg") return withJpegTexts(encoded(raster, encoding, texts), texts);
  if (encoding.format == "tiff") return withTiffTexts(encoded(raster, encoding, texts), texts);
  if (encoding.format == "exr") return encoded(raster, encoding, texts);
  PngParts png = pngPartsOf(raster, encoding);
  png.header.reserve(roomFor(raster, encoding, texts));
  if (encoding.bits == 16) png.header += pngChunk("sBIT", std::string(raster.channels, '\x10'));
  png.header += pngTextChunks(texts);
  // Some readers refuse long chunks.
  constexpr std::size_t longestChunk = 1 << 20;
  for (std::size_t at = 0; at < png.pixels.size(); at += longestChunk)
    png.header += pngChunk("IDAT", std::string_view(png.pixels).substr(at, longestChunk));
  png.header += pngChunk("IEND", "");
  return std::move(png.header);
}

std::string encodeAnimatedPng(std::span<const Raster> frames, int milliseconds, int effort,
                              const ImageTexts& texts) {
  const auto number = [](std::uint64_t value, std::size_t width = 4) {
    return numberBytes(value, width, Endian::Big);
  };
  // A delay is a fraction of two 16-bit numbers.
  const int unit = milliseconds > UINT16_MAX ? 10 : 1;
  std::string file;
  file.reserve(roomFor(frames.front(), {}, texts) +
               frames.size() * mostFileBytes(frames.front(), {}));
  std::uint64_t sequence = 0;
  for (const Raster& frame : frames) {
    const PngParts png = pngPartsOf(frame, {.effort = effort});
    const bool isFirst = file.empty();
    if (isFirst)
      file +=
          png.header + pngTextChunks(texts) + pngChunk("acTL", number(frames.size()) + number(0));
    file += pngChunk("fcTL", number(sequence++) + number(frame.width) + number(frame.height) +
                                 number(0, 8) + number(milliseconds / unit, 2) +
                                 number(1000 / unit, 2) + number(0, 2));
    file +=
        isFirst ? pngChunk("IDAT", png.pixels) : pngChunk("fdAT", number(sequence++) + png.pixels);
  }
  file += pngChunk("IEND", "");
  return file;
}

}  // namespace gesso
