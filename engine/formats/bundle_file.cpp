#include "engine/formats/bundle_file.h"

#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/formats/byte_order.h"
#include "engine/formats/deflate.h"
#include "engine/formats/graph_file.h"

namespace gesso {
namespace {

// A file's data follows a local header. A directory of longer headers and an end record come last.
constexpr std::string_view localMark = "PK\3\4";
constexpr std::string_view directoryMark = "PK\1\2";
constexpr std::string_view endMark = "PK\5\6";
constexpr std::size_t localHeaderBytes = 30;
constexpr std::size_t directoryHeaderBytes = 46;
constexpr std::uint64_t stored = 0;
constexpr std::uint64_t deflated = 8;

std::uint64_t shortAt(std::string_view bytes, std::uint64_t offset) {
  return numberAt(bytes, offset, 2, Endian::Little);
}
std::uint64_t longAt(std::string_view bytes, std::uint64_t offset) {
  return numberAt(bytes, offset, 4, Endian::Little);
}
std::string asShort(std::uint64_t number) { return numberBytes(number, 2, Endian::Little); }
std::string asLong(std::uint64_t number) { return numberBytes(number, 4, Endian::Little); }

Error damaged(std::string_view source) {
  return badInput("{} is damaged or cut short. Copy or download it again.", source);
}

}  // namespace

bool isBundle(std::string_view bytes) { return bytes.starts_with(localMark); }

// Nothing is compressed: the images already are.
std::string writeBundleFile(std::string_view graphText,
                            const std::map<std::string, std::string>& inputs) {
  constexpr std::uint64_t version = 20;
  constexpr std::uint64_t madeOnUnix = 3 << 8;
  constexpr std::uint64_t plainFileMode = 0100644;
  constexpr std::uint64_t utf8Names = 1 << 11;
  constexpr std::uint64_t firstOf1980 = 0x21;
  std::string bytes;
  std::string directory;
  const auto add = [&](const std::string& name, std::string_view data) {
    const std::string common = asShort(version) + asShort(utf8Names) + asShort(stored) +
                               asShort(0) + asShort(firstOf1980) + asLong(crc32Of(data)) +
                               asLong(data.size()) + asLong(data.size()) + asShort(name.size()) +
                               asShort(0);
    directory.append(directoryMark) += asShort(madeOnUnix | version) + common +
                                       std::string(6, '\0') + asLong(plainFileMode << 16) +
                                       asLong(bytes.size()) + name;
    bytes.append(localMark).append(common).append(name).append(data);
  };
  add("graph.gesso.json", graphText);
  for (const auto& [name, data] : inputs) add("inputs/" + name, data);
  const std::string count = asShort(inputs.size() + 1);
  const std::string end =
      asLong(0) + count + count + asLong(directory.size()) + asLong(bytes.size()) + asShort(0);
  bytes.append(directory).append(endMark).append(end);
  if (inputs.size() < mostBundleFiles && bytes.size() <= largestGraphFileBytes) return bytes;
  throw badInput(
      "The bundle would have {} files and {}, and the limits are {} and {}. Use fewer or smaller "
      "images.",
      inputs.size() + 1, formatBytes(bytes.size()), mostBundleFiles,
      formatBytes(largestGraphFileBytes));
}

BundleFile::BundleFile(std::string_view bytes, std::string_view source) : source_(source) {
  const std::size_t end = bytes.rfind(endMark);
  if (end == std::string_view::npos || end + 22 > bytes.size()) throw damaged(source);
  const std::uint64_t count = shortAt(bytes, end + 10);
  if (count > mostBundleFiles) {
    throw badInput("{} holds {} files, and a bundle's limit is {}. Make it with `gesso bundle`.",
                   source, count, mostBundleFiles);
  }
  std::uint64_t at = longAt(bytes, end + 16);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string_view header = fieldAt(bytes, at, directoryHeaderBytes);
    if (header.size() < directoryHeaderBytes || !header.starts_with(directoryMark))
      throw damaged(source);
    addEntry(bytes, header, fieldAt(bytes, at + directoryHeaderBytes, shortAt(header, 28)));
    at += directoryHeaderBytes + shortAt(header, 28) + shortAt(header, 30) + shortAt(header, 32);
  }
  if (graphName_.empty()) {
    throw badInput(
        "{} is a ZIP file with no .gesso.json graph in it. Unpack it, and open a graph or a "
        "picture from it.",
        source);
  }
}

void BundleFile::addEntry(std::string_view bytes, std::string_view header, std::string_view name) {
  const std::optional<Path> path = confinedPath(name);
  if (!path) {
    throw badInput(
        "{} holds {}, which is outside the bundle. Ask for one made with `gesso bundle`.", source_,
        inQuotes(name));
  }
  const std::uint64_t local = longAt(header, 42);
  const Entry entry{
      fieldAt(bytes,
              local + localHeaderBytes + shortAt(bytes, local + 26) + shortAt(bytes, local + 28),
              longAt(header, 20)),
      shortAt(header, 10), longAt(header, 24), longAt(header, 16)};
  const bool isEncrypted = (shortAt(header, 8) & 1) != 0;
  if (isEncrypted || (entry.method != stored && entry.method != deflated)) {
    throw badInput(
        "{} is encrypted, or packed in a way that Gesso does not read. Make it with `gesso "
        "bundle`.",
        source_);
  }
  // Entries can share their data, so the packed size counts too.
  unpackedBytes_ += std::max<std::uint64_t>(entry.bytes, entry.packed.size());
  if (unpackedBytes_ > mostUnpackedBundleBytes) {
    throw badInput(
        "{} unpacks to more than the limit of {}. Ask for one with fewer or smaller images.",
        source_, formatBytes(mostUnpackedBundleBytes));
  }
  entries_.emplace(path->string(), entry);
  // One that was unpacked and packed again may have a folder around it, and macOS's hidden copies.
  const bool isGraph = lowerAscii(path->string()).ends_with(".gesso.json") &&
                       !path->filename().string().starts_with('.');
  if (isGraph && (graphName_.empty() || path->string().size() < graphName_.size()))
    graphName_ = path->string();
}

std::optional<std::string> BundleFile::input(const std::string& name) const {
  const std::string whole = (Path(graphName_).parent_path() / "inputs" / name).string();
  return entries_.contains(whole) ? std::optional(unpack(whole)) : std::nullopt;
}

std::string BundleFile::unpack(const std::string& name) const {
  const Entry& entry = entries_.at(name);
  if (entry.bytes > largestGraphFileBytes) {
    throw badInput("{} in {} is larger than the limit of {}. Ask for a smaller one.",
                   inQuotes(name), source_, formatBytes(largestGraphFileBytes));
  }
  std::optional<std::string> data = entry.method == stored
                                        ? std::string(entry.packed)
                                        : inflated(entry.packed, Deflation::Raw, entry.bytes);
  if (!data || data->size() != entry.bytes || crc32Of(*data) != entry.checksum)
    throw damaged(source_);
  return std::move(*data);
}

}  // namespace gesso
