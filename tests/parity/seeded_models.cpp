#include "tests/parity/seeded_models.h"

#include <c10/util/Half.h>

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
#include <atomic>
#include <cstring>
#include <fstream>
#include <functional>
#include <future>
#include <numeric>
#include <ranges>
#include <vector>

#include "engine/core/json.h"
#include "engine/formats/bytes/byte_order.h"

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

// A manifest's tensor is [dtype, shape, scale, offset], or [dtype, shape, contents].
bool isLiteral(const Json& tensor) { return tensor.size() == 3; }

std::uint64_t elementsOf(const Json& tensor) {
  const auto shape = tensor[1].get<std::vector<std::uint64_t>>();
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

std::uint64_t bytesOf(const Json& tensor) {
  const std::string dtype = tensor[0];
  return elementsOf(tensor) * std::stoul(dtype.substr(dtype.find_first_of("123456789"))) / 8;
}

template <typename Element>
void writeValues(std::ofstream& file, const std::string& name, const Json& tensor) {
  const std::uint64_t seed = fnv1a(name);
  const auto scale = tensor[2].get<float>();
  const auto offset = tensor[3].get<float>();
  const std::uint64_t count = elementsOf(tensor);
  std::vector<Element> values;
  for (std::uint64_t done = 0; done < count; done += values.size()) {
    values.resize(std::min<std::uint64_t>(count - done, 1 << 20));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float value = offset + scale * uniformAt(seed, done + i);
      if constexpr (std::is_integral_v<Element>) {
        values[i] = static_cast<Element>(static_cast<int>(value));
      } else {
        values[i] = value;
      }
    }
    file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * sizeof(Element));
  }
}

void writeLiteral(std::ofstream& file, const Json& contents) {
  if (contents.is_string()) {
    file << contents.get<std::string>();
    return;
  }
  const auto numbers = contents.get<std::vector<float>>();
  file.write(reinterpret_cast<const char*>(numbers.data()), std::ssize(numbers) * sizeof(float));
}

void writeTensor(std::ofstream& file, const std::string& name, const Json& tensor) {
  if (isLiteral(tensor)) return writeLiteral(file, tensor[2]);
  if (tensor[0] == "I8" || tensor[0] == "U8") return writeValues<std::uint8_t>(file, name, tensor);
  if (tensor[0] == "F32") return writeValues<float>(file, name, tensor);
  if (tensor[0] == "F16") return writeValues<c10::Half>(file, name, tensor);
  if (tensor[0] == "BF16") return writeValues<c10::BFloat16>(file, name, tensor);
  if (tensor[0] == "F8_E4M3") return writeValues<c10::Float8_e4m3fn>(file, name, tensor);
  if (tensor[0] == "F8_E5M2") return writeValues<c10::Float8_e5m2>(file, name, tensor);
  file << std::string(bytesOf(tensor), '\0');
}

// Seeded bytes, with the tensor's scale and offset as each block's halves.
void writeBlocks(std::ofstream& file, const std::string& name, const Json& tensor,
                 const Json& facts) {
  const std::uint64_t seed = fnv1a(name);
  const std::uint64_t size = facts["bytes"];
  std::string bytes(elementsOf(tensor) / facts["elements"].get<std::uint64_t>() * size, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(static_cast<int>(128 + 128 * uniformAt(seed, i)));
  for (std::size_t i = 0; i < facts["halves"].size(); ++i) {
    const c10::Half value = tensor[2 + i].get<float>();
    for (std::size_t at = facts["halves"][i]; at < bytes.size(); at += size)
      std::memcpy(&bytes[at], &value, sizeof value);
  }
  file << bytes;
}

void writeGguf(const Path& path, const Json& description, Contents contents) {
  const auto number = [](std::uint64_t value, std::size_t width = 8) {
    return numberBytes(value, width, Endian::Little);
  };
  const auto text = [&](const std::string& value) { return number(value.size()) + value; };
  const auto aligned = [](std::uint64_t offset) { return (offset + 31) / 32 * 32; };
  const Json& tensors = description["tensors"];
  std::string header =
      "GGUF" + number(3, 4) + number(tensors.size()) + number(description["metadata"].size());
  for (const auto& [key, value] : description["metadata"].items())
    header += text(key) + number(8, 4) + text(value);
  std::uint64_t end = 0;
  for (const auto& [name, tensor] : tensors.items()) {
    const Json& facts = description["blocks"][tensor[0].get<std::string>()];
    header += text(name) + number(tensor[1].size(), 4);
    for (const Json& size : std::views::reverse(tensor[1])) header += number(size);
    header += number(facts["type"], 4) + number(end);
    end = aligned(end + elementsOf(tensor) / facts["elements"].get<std::uint64_t>() *
                            facts["bytes"].get<std::uint64_t>());
  }
  {
    std::ofstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << header;
    for (const auto& [name, tensor] : tensors.items()) {
      if (contents == Contents::HeadersOnly) break;
      file.seekp(static_cast<std::streamoff>(aligned(file.tellp())));
      const Json& facts = description["blocks"][tensor[0].get<std::string>()];
      facts["halves"].empty() ? writeTensor(file, name, tensor)
                              : writeBlocks(file, name, tensor, facts);
    }
  }
  std::filesystem::resize_file(path, aligned(header.size()) + end);
}

}  // namespace

void writeSeededSafetensors(const Path& path, const Json& description, Contents contents) {
  const Json& tensors = description["tensors"];
  Json header = Json::object();
  if (description.contains("metadata")) header["__metadata__"] = description["metadata"];
  std::vector<std::pair<std::string, std::uint64_t>> starts;
  std::uint64_t end = 0;
  // Tensors of bytes come last, so that the others are aligned. Of those, the texts come first: in
  // a sparse file they then share a few pages.
  const auto rankOf = [](const Json& tensor) {
    return bytesOf(tensor) != elementsOf(tensor) ? 0 : isLiteral(tensor) ? 1 : 2;
  };
  for (const int rank : {0, 1, 2}) {
    for (const auto& [name, tensor] : tensors.items()) {
      if (rankOf(tensor) != rank) continue;
      header[name] = {{"dtype", tensor[0]},
                      {"shape", tensor[1]},
                      {"data_offsets", {end, end + bytesOf(tensor)}}};
      if (contents == Contents::Seeded || isLiteral(tensor)) starts.emplace_back(name, end);
      end += bytesOf(tensor);
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  text.insert(0, numberBytes(text.size(), 8, Endian::Little));
  const auto open = [&](std::ios::openmode mode) {
    std::ofstream file(path, mode | std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    return file;
  };
  open(std::ios::trunc) << text << std::flush;
  std::filesystem::resize_file(path, text.size() + end);

  // A full-size file has billions of values, so every core takes tensors in turn.
  std::atomic<std::size_t> next = 0;
  const auto writeSome = [&] {
    std::ofstream file = open(std::ios::in);
    for (std::size_t i = next++; i < starts.size(); i = next++) {
      const auto& [name, start] = starts[i];
      file.seekp(static_cast<std::streamoff>(text.size() + start));
      writeTensor(file, name, tensors[name]);
    }
    file.flush();
  };
  std::vector<std::future<void>> others;
  const std::uint64_t written = contents == Contents::Seeded ? end : 0;
  for (std::uint64_t i = 1; i < std::thread::hardware_concurrency() && i <= written >> 26; ++i)
    others.push_back(std::async(std::launch::async, writeSome));
  writeSome();
  for (std::future<void>& other : others) other.get();
}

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
    } else if (description.contains("blocks")) {
      writeGguf(path, description, contents);
    } else {
      writeSeededSafetensors(path, description, contents);
    }
  }
  return modelsFolder /
         (files.size() == 1 ? Path(files.begin().key()) : Path("diffusers") / manifest);
}

}  // namespace gesso::test
