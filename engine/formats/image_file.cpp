#include "engine/formats/image_file.h"

#include <algorithm>

#include "engine/formats/byte_order.h"
#include "engine/formats/exif.h"
#include "engine/formats/png_text.h"

namespace gesso {
namespace {

using namespace std::string_view_literals;

// Of an entry in a TIFF or EXIF directory.
constexpr std::uint64_t tiffEntryBytes = 12;

// Shorter at the end of the file.
std::string bytesAt(const Descriptor& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), count, static_cast<off_t>(offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

std::optional<int> orientationIn(std::string_view exif) {
  constexpr std::uint64_t orientationTag = 0x0112;
  if (exif.starts_with(exifMark)) exif.remove_prefix(exifMark.size());
  const Endian order = exif.starts_with("MM") ? Endian::Big : Endian::Little;
  const std::uint64_t directory = numberAt(exif, 4, 4, order);
  for (std::uint64_t i = 0; i < numberAt(exif, directory, 2, order); ++i) {
    const std::uint64_t entry = directory + 2 + i * tiffEntryBytes;
    if (numberAt(exif, entry, 2, order) != orientationTag) continue;
    const std::uint64_t value = numberAt(exif, entry + 8, 2, order);
    if (value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return std::nullopt;
}

std::string formatOf(const Descriptor& file) { return imageFormatOfBytes(bytesAt(file, 0, 12)); }

// Of a PNG or a WebP.
std::string chunkOf(const Path& path, std::string_view pngType, std::string_view webpType) {
  constexpr std::uint64_t longestChunk = 1 << 20;
  const Descriptor file = openForReading(path);
  const std::string format = formatOf(file);
  if (format != "png" && format != "webp") return "";
  // PNG: length, type, data, checksum. WebP: type, length, data padded to an even length.
  const bool inPng = format == "png";
  for (std::uint64_t offset = inPng ? 8 : 12;;) {
    const std::string head = bytesAt(file, offset, 8);
    if (head.size() < 8) return "";
    const std::uint64_t length =
        numberAt(head, inPng ? 0 : 4, 4, inPng ? Endian::Big : Endian::Little);
    if (head.substr(inPng ? 4 : 0, 4) == (inPng ? pngType : webpType))
      return bytesAt(file, offset + 8, std::min(length, longestChunk));
    if (length == 0) return "";
    offset += 8 + length + (inPng ? 4 : length % 2);
  }
}

// Such a TIFF has one bit a pixel, and OpenImageIO 2 would read it as eight.
bool omitsBitDepth(const Descriptor& tiff) {
  constexpr std::uint64_t bitDepthTag = 0x0102;
  constexpr std::uint64_t classicTiff = 42;
  const std::string start = bytesAt(tiff, 0, 8);
  const Endian order = start.starts_with("MM") ? Endian::Big : Endian::Little;
  if (numberAt(start, 2, 2, order) != classicTiff) return false;
  const std::string directory = bytesAt(tiff, numberAt(start, 4, 4, order), 4096);
  const std::uint64_t entries = numberAt(directory, 0, 2, order);
  for (std::uint64_t i = 0; i < entries; ++i) {
    if (numberAt(directory, 2 + i * tiffEntryBytes, 2, order) == bitDepthTag) return false;
  }
  return entries > 0 && 2 + entries * tiffEntryBytes <= directory.size();
}

}  // namespace

std::string imageFormatOfBytes(std::string_view start) {
  if (isPng(start)) return "png";
  if (start.starts_with("\xff\xd8\xff")) return "jpeg";
  if (start.starts_with("RIFF") && fieldAt(start, 8, 4) == "WEBP") return "webp";
  if (start.starts_with("v/1\x01")) return "exr";
  for (const std::string_view mark : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(mark)) return "tiff";
  }
  return "";
}

std::string imageFormatOf(const Path& path) {
  const Descriptor file = openForReading(path);
  std::string format = formatOf(file);
  if (format == "tiff" && omitsBitDepth(file))
    throw badInput("{} is a TIFF that does not give its bit depth. Save it as a PNG.",
                   path.string());
  if (!format.empty()) return format;
  throw badInput("{} is not a PNG, JPEG, WebP, TIFF or EXR image. Save it as one of those.",
                 path.string());
}

bool declaresSixteenBits(const Path& png) { return chunkOf(png, "sBIT", "").starts_with('\x10'); }

std::optional<int> chunkOrientation(const Path& path) {
  return orientationIn(chunkOf(path, "eXIf", "EXIF"));
}

}  // namespace gesso
