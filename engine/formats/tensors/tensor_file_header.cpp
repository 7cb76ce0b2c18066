#include "engine/formats/tensors/tensor_file_header.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/formats/tensors/gguf.h"
#include "engine/formats/tensors/quantisation.h"
#include "engine/formats/tensors/scaled_tensors.h"
#include "engine/formats/tensors/shards.h"
#include "engine/formats/tensors/torch_file.h"

namespace gesso {
namespace {

constexpr std::uint64_t lengthBytes = 8;

// Nothing for a type that is newer than this list; such a tensor is refused only if it is used.
std::optional<std::uint64_t> elementBytes(const std::string& dtype) {
  static const std::map<std::string, std::uint64_t> sizes{
      {"F64", 8},  {"I64", 8},     {"U64", 8},     {"F32", 4},    {"I32", 4}, {"U32", 4},
      {"F16", 2},  {"BF16", 2},    {"I16", 2},     {"U16", 2},    {"I8", 1},  {"U8", 1},
      {"BOOL", 1}, {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"F8_E8M0", 1}};
  const auto found = sizes.find(dtype);
  return found == sizes.end() ? std::nullopt : std::optional(found->second);
}

Error notSafetensors(const Path& path, std::string_view start) {
  const std::string name = path.string();
  const std::string text = lowerAscii(trimmed(tryDecodeText(start).value_or(std::string(start))));
  if (start.empty()) return badInput("{} is empty. Download it again.", name);
  if (text.starts_with("version https://git-lfs")) {
    return badInput(
        "{} is a Git LFS pointer, not the model. Run `git lfs pull` in its repository, or "
        "download the file itself.",
        name);
  }
  if (text.starts_with('<')) {
    return badInput(
        "{} is an HTML page, not a model. Download it again with the site's download link, "
        "signed in if the model needs that.",
        name);
  }
  return badInput(
      "{} is not a safetensors file, a GGUF file or a PyTorch checkpoint. Download the model "
      "again.",
      name);
}

bool isSize(const Json& json) {
  return json.is_number_unsigned() && json.get<std::uint64_t>() < 1ULL << 60;
}

bool sizeMatchesShape(const TensorEntry& entry) {
  const auto element = elementBytes(entry.dtype);
  // GGUF's types would be read by their shapes, and only its own reader checks those.
  if (!element) return findQuantisation(entry.dtype) == nullptr;
  std::uint64_t bytes = *element;
  for (const std::int64_t size : entry.shape) {
    if (__builtin_mul_overflow(bytes, static_cast<std::uint64_t>(size), &bytes)) return false;
  }
  return bytes == entry.bytes;
}

TensorEntry readEntry(const ModelBytes& file, const std::string& name, const Json& json,
                      std::uint64_t dataStart) {
  // Not copied, since copying recurses as deep as the value is nested.
  const Json absent;
  const Json& dtype = json.contains("dtype") ? json["dtype"] : absent;
  const Json& shape = json.contains("shape") ? json["shape"] : absent;
  const Json& range = json.contains("data_offsets") ? json["data_offsets"] : absent;
  if (!dtype.is_string() || !shape.is_array() || !std::ranges::all_of(shape, isSize) ||
      !range.is_array() || range.size() != 2 || !std::ranges::all_of(range, isSize) ||
      range[0] > range[1]) {
    throw file.damaged(formatted("the entry of {} is malformed", inQuotes(name)));
  }
  const auto begin = range[0].get<std::uint64_t>();
  TensorEntry entry{dtype, shape.get<std::vector<std::int64_t>>(), dataStart + begin,
                    range[1].get<std::uint64_t>() - begin};
  if (!sizeMatchesShape(entry)) {
    throw file.damaged(formatted("the size of {} does not match its shape", inQuotes(name)));
  }
  return entry;
}

TensorFileHeader readHeader(ModelBytes& file, bool foldsScales) {
  const Path& path = file.path();
  const std::string start = file.read(std::min<std::uint64_t>(file.size(), 256));
  if (start.starts_with("GGUF")) return readGgufHeader(file);
  std::uint64_t headerBytes = 0;
  std::memcpy(&headerBytes, start.data(), std::min<std::uint64_t>(start.size(), lengthBytes));
  // A header's length may by chance begin as a pickle does, so this is tested first.
  if (start.size() <= lengthBytes || start[lengthBytes] != '{' ||
      headerBytes > largestHeaderBytes) {
    if (looksLikeTorchFile(start)) return readTorchHeader(file);
    throw notSafetensors(path, start);
  }
  const std::uint64_t dataStart = lengthBytes + headerBytes;
  file.seek(lengthBytes);
  const Json json = Json::parse(file.read(headerBytes), nullptr, false);
  if (!json.is_object()) throw file.damaged("its header is not valid JSON");
  TensorFileHeader header{.path = path, .fileBytes = file.size()};
  std::uint64_t end = dataStart;
  for (const auto& [name, value] : json.items()) {
    if (name == "__metadata__") {
      for (const auto& [key, text] : value.items()) {
        if (text.is_string()) header.metadata[key] = text;
      }
      continue;
    }
    const TensorEntry& entry = header.tensors[name] = readEntry(file, name, value, dataStart);
    end = std::max(end, entry.offset + entry.bytes);
  }
  file.require(0, end);
  if (foldsScales) foldScales(header, &file);
  return header;
}

}  // namespace

std::int64_t TensorEntry::elements() const {
  std::uint64_t count = 1;
  for (const std::int64_t size : shape) count *= static_cast<std::uint64_t>(size);
  return static_cast<std::int64_t>(count);
}

std::uint64_t TensorEntry::spanBytes() const {
  if (strides.empty()) return bytes;
  std::uint64_t element = bytes;
  std::uint64_t reach = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    element /= shape[i];
    reach += (shape[i] - 1) * strides[i];
  }
  return reach + element;
}

const TensorEntry* TensorFileHeader::find(const std::string& name) const {
  const auto found = tensors.find(name);
  return found == tensors.end() ? nullptr : &found->second;
}

bool TensorFileHeader::hasPrefix(const std::string& prefix) const {
  const auto next = tensors.lower_bound(prefix);
  return next != tensors.end() && next->first.starts_with(prefix);
}

TensorFileHeader readTensorFileHeader(const Path& path) {
  if (isShardIndex(path)) return readShardedHeader(path);
  openForReading(path);  // Throws the usual Error for a missing or unreadable file.
  std::ifstream stream(path, std::ios::binary);
  return readTensorFileHeader(stream, path);
}

TensorFileHeader readTensorFileHeader(std::istream& stream, const Path& path) {
  ModelBytes file(stream, path);
  return readHeader(file, true);
}

TensorFileHeader readShardHeader(const Path& path) {
  openForReading(path);
  std::ifstream stream(path, std::ios::binary);
  ModelBytes file(stream, path);
  return readHeader(file, false);
}

}  // namespace gesso
