#include "tests/parity/seeded_models.h"

#include <c10/util/Half.h>

#include <fstream>
#include <functional>
#include <numeric>
#include <vector>

#include "engine/core/json.h"

namespace gesso::test {
namespace {

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

// SplitMix64's output at `index`, in [−1, 1).
float uniformAt(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return static_cast<float>((z ^ (z >> 31)) >> 40) * 0x1p-23F - 1;
}

// A manifest's tensor is [dtype, shape, scale, offset].
std::uint64_t elementsOf(const Json& tensor) {
  const auto shape = tensor[1].get<std::vector<std::uint64_t>>();
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

std::uint64_t bytesOf(const Json& tensor) {
  const std::string dtype = tensor[0];
  return elementsOf(tensor) * std::stoul(dtype.substr(1)) / 8;
}

template <typename Element>
void writeValues(std::ofstream& file, const std::string& name, const Json& tensor) {
  const std::uint64_t seed = fnv1a(name);
  const auto scale = tensor[2].get<float>();
  const auto offset = tensor[3].get<float>();
  std::vector<Element> values(elementsOf(tensor));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = offset + scale * uniformAt(seed, i);
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * sizeof(Element));
}

void writeSafetensors(const Path& path, const Json& description, Contents contents) {
  Json header = Json::object();
  if (description.contains("metadata")) header["__metadata__"] = description["metadata"];
  std::uint64_t end = 0;
  for (const auto& [name, tensor] : description["tensors"].items()) {
    header[name] = {
        {"dtype", tensor[0]}, {"shape", tensor[1]}, {"data_offsets", {end, end + bytesOf(tensor)}}};
    end += bytesOf(tensor);
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t textBytes = text.size();
  {
    std::ofstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.write(reinterpret_cast<const char*>(&textBytes), sizeof textBytes) << text;
    for (const auto& [name, tensor] : description["tensors"].items()) {
      if (contents == Contents::HeadersOnly) break;
      if (tensor[0] == "F32") {
        writeValues<float>(file, name, tensor);
      } else if (tensor[0] == "F16") {
        writeValues<c10::Half>(file, name, tensor);
      } else {
        file << std::string(bytesOf(tensor), '\0');
      }
    }
  }
  std::filesystem::resize_file(path, sizeof textBytes + textBytes + end);
}

}  // namespace

Path referenceFolder() { return GESSO_REFERENCE_DIR; }

std::vector<float> seededValues(const std::string& name, std::size_t count) {
  const std::uint64_t seed = fnv1a(name);
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = uniformAt(seed, i);
  return values;
}

Path writeSeededModel(const std::string& manifest, const Path& modelsFolder, Contents contents) {
  const Path source = referenceFolder() / "manifests" / (manifest + ".json");
  const Json files = parseJson(readFile(source, 16 << 20), source.string()).at("files");
  for (const auto& [name, description] : files.items()) {
    const Path path = modelsFolder / name;
    std::filesystem::create_directories(path.parent_path());
    if (description.contains("json")) {
      writeFileAtomically(path, description["json"].dump());
    } else {
      writeSafetensors(path, description, contents);
    }
  }
  return modelsFolder /
         (files.size() == 1 ? Path(files.begin().key()) : Path("diffusers") / manifest);
}

}  // namespace gesso::test
