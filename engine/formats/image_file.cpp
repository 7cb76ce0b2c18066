#include "engine/formats/image_file.h"

#include <algorithm>

namespace gesso {
namespace {

using namespace std::string_view_literals;

// Of an entry in a TIFF or EXIF directory.
constexpr std::uint64_t entryBytes = 12;

// Shorter at the end of the file.
std::string bytesAt(const Descriptor& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  const ssize_t got = ::pread(file.get(), bytes.data(), count, static_cast<off_t>(offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

// 0 past the end.
std::uint64_t numberAt(std::string_view bytes, std::uint64_t offset, int width, bool bigEndian) {
  if (offset + width > bytes.size()) return 0;
  std::uint64_t number = 0;
  for (int i = 0; i < width; ++i)
    number =
        number << 8 | static_cast<std::uint8_t>(bytes[offset + (bigEndian ? i : width - 1 - i)]);
  return number;
}

std::optional<int> orientationIn(std::string_view exif) {
  constexpr std::uint64_t orientationTag = 0x0112;
  if (exif.starts_with("Exif\0\0"sv)) exif.remove_prefix(6);
  const bool bigEndian = exif.starts_with("MM");
  const std::uint64_t directory = numberAt(exif, 4, 4, bigEndian);
  for (std::uint64_t i = 0; i < numberAt(exif, directory, 2, bigEndian); ++i) {
    const std::uint64_t entry = directory + 2 + i * entryBytes;
    if (numberAt(exif, entry, 2, bigEndian) != orientationTag) continue;
    const std::uint64_t value = numberAt(exif, entry + 8, 2, bigEndian);
    if (value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return std::nullopt;
}

std::string formatOf(const Descriptor& file) {
  const std::string start = bytesAt(file, 0, 12);
  if (start.starts_with("\x89PNG\r\n\x1a\n")) return "png";
  if (start.starts_with("\xff\xd8\xff")) return "jpeg";
  if (start.starts_with("RIFF") && start.ends_with("WEBP")) return "webp";
  for (const std::string_view mark : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(mark)) return "tiff";
  }
  return "";
}

// Such a TIFF has one bit a pixel, and OpenImageIO 2 would read it as eight.
bool omitsBitDepth(const Descriptor& tiff) {
  constexpr std::uint64_t bitDepthTag = 0x0102;
  constexpr std::uint64_t classicTiff = 42;
  const std::string start = bytesAt(tiff, 0, 8);
  const bool bigEndian = start.starts_with("MM");
  if (numberAt(start, 2, 2, bigEndian) != classicTiff) return false;
  const std::string directory = bytesAt(tiff, numberAt(start, 4, 4, bigEndian), 4096);
  const std::uint64_t entries = numberAt(directory, 0, 2, bigEndian);
  for (std::uint64_t i = 0; i < entries; ++i) {
    if (numberAt(directory, 2 + i * entryBytes, 2, bigEndian) == bitDepthTag) return false;
  }
  return entries > 0 && 2 + entries * entryBytes <= directory.size();
}

}  // namespace

std::string imageFormatOf(const Path& path) {
  const Descriptor file = openForReading(path);
  std::string format = formatOf(file);
  if (format == "tiff" && omitsBitDepth(file))
    throw badInput("{} is a TIFF that does not give its bit depth. Save it as a PNG.",
                   path.string());
  if (!format.empty()) return format;
  throw badInput("{} is not a PNG, JPEG, WebP or TIFF image. Save it as one of those.",
                 path.string());
}

std::optional<int> chunkOrientation(const Path& path) {
  constexpr std::uint64_t longestExif = 1 << 20;
  const Descriptor file = openForReading(path);
  const std::string format = formatOf(file);
  if (format != "png" && format != "webp") return std::nullopt;
  // PNG: length, type, data, checksum. WebP: type, length, data padded to an even length.
  const bool isPng = format == "png";
  for (std::uint64_t offset = isPng ? 8 : 12;;) {
    const std::string head = bytesAt(file, offset, 8);
    if (head.size() < 8) return std::nullopt;
    const std::string type = head.substr(isPng ? 4 : 0, 4);
    const std::uint64_t length = numberAt(head, isPng ? 0 : 4, 4, isPng);
    if (type == "eXIf" || type == "EXIF")
      return orientationIn(bytesAt(file, offset + 8, std::min(length, longestExif)));
    if (length == 0) return std::nullopt;
    offset += 8 + length + (isPng ? 4 : length % 2);
  }
}

}  // namespace gesso
