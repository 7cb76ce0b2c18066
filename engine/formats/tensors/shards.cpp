#include "engine/formats/tensors/shards.h"

#include <set>

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/formats/tensors/coding.h"
#include "engine/formats/tensors/scaled_tensors.h"

namespace gesso {

bool isShardIndex(const Path& path) {
  return lowerAscii(path.filename().string()).ends_with(".json") &&
         lowerAscii(path.filename().string()).find(".safetensors.index.") != std::string::npos;
}

bool isShard(const Path& path) {
  std::string name = lowerAscii(path.filename().string());
  for (char& c : name) c = c >= '0' && c <= '9' ? '0' : c;
  return name.find("-00000-of-00000.") != std::string::npos && name.ends_with(".safetensors");
}

std::vector<Path> shardsOf(const Path& index) {
  constexpr std::size_t mostShards = 1000;
  const Json json = parseJson(readFile(index, 16 << 20), index.string());
  const auto damaged = [&] {
    return badInput("{} does not list 1 to {} files beside it. Download the model again.",
                    index.string(), mostShards);
  };
  if (!json.contains("weight_map") || !json["weight_map"].is_object()) throw damaged();
  std::set<Path> shards;
  for (const Json& entry : json["weight_map"]) {
    const std::optional<Path> name =
        entry.is_string() ? confinedPath(entry.get<std::string>()) : std::nullopt;
    if (!name || name->has_parent_path() || isShardIndex(*name)) throw damaged();
    shards.insert(index.parent_path() / *name);
  }
  if (shards.empty() || shards.size() > mostShards) throw damaged();
  return {shards.begin(), shards.end()};
}

TensorFileHeader readShardedHeader(const Path& index) {
  constexpr std::uint64_t alignment = TensorFileHeader::shardAlignment;
  TensorFileHeader whole{.path = index};
  std::uint64_t start = 0;
  for (const Path& path : shardsOf(index)) {
    std::error_code unreadable;
    if (!std::filesystem::exists(path, unreadable)) {
      throw badInput("{} is missing, and {} lists it. Download the rest of the model.",
                     path.string(), index.filename().string());
    }
    TensorFileHeader shard = readShardHeader(path);
    for (auto& [name, entry] : shard.tensors) {
      // Only a pickle has strides, and a quantised layer's parts are read as if packed.
      if (!entry.strides.empty())
        throw badInput("{} is not a safetensors file. Download the model again.", path.string());
      entry.offset += start;
    }
    whole.tensors.merge(shard.tensors);
    whole.metadata.merge(shard.metadata);
    whole.shards.push_back({path, start, shard.fileBytes});
    whole.fileBytes += shard.fileBytes;
    start += (shard.fileBytes + alignment - 1) / alignment * alignment;
  }
  foldScales(whole, nullptr);
  return whole;
}

void appendShards(TensorFileHeader& whole, const TensorFileHeader& more,
                  const std::string& prefix) {
  constexpr std::uint64_t alignment = TensorFileHeader::shardAlignment;
  const auto shardsIn = [](const TensorFileHeader& header) {
    std::vector<TensorFileHeader::Shard> shards = header.shards;
    if (shards.empty()) shards.push_back({header.path, 0, header.fileBytes});
    return shards;
  };
  whole.shards = shardsIn(whole);
  const std::uint64_t end = whole.shards.back().start + whole.shards.back().bytes;
  const std::uint64_t start = (end + alignment - 1) / alignment * alignment;
  for (const auto& [path, own, bytes] : shardsIn(more))
    whole.shards.push_back({path, start + own, bytes});
  whole.fileBytes += more.fileBytes;
  for (const auto& [name, stored] : more.tensors) {
    TensorEntry& entry = whole.tensors[prefix + name] = stored;
    entry.offset += start;
    if (!entry.coding) continue;
    Coding moved = *entry.coding;
    for (Coding::Side& side : moved.sides) side.offset += start;
    entry.coding = std::make_shared<const Coding>(std::move(moved));
  }
}

}  // namespace gesso
