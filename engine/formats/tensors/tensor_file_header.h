#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/os/files.h"

namespace gesso {

struct Coding;

struct TensorEntry {
  std::string dtype;  // As the format spells it: F16, BF16, Q4_K…; or a CodedType's name.
  std::vector<std::int64_t> shape;  // Of its values, however they are packed.
  std::uint64_t offset = 0;         // From the start of the file; not always aligned.
  std::uint64_t bytes = 0;
  std::vector<std::int64_t>
      strides;  // In bytes. Only a pickled tensor that is not packed has them.

  float scale = 1;        // Each stored value is to be multiplied by it.
  std::string otherName;  // In a relabelled network: diffusers' name for it.
  // If its bytes are codes, whose scales lie elsewhere in the file.
  std::shared_ptr<const Coding> coding;

  std::int64_t elements() const;
  // From its first byte in the file to just after its last.
  std::uint64_t spanBytes() const;
};

// What a model file holds, in whichever format.
struct TensorFileHeader {
  // One of several files that count as one, each starting at a multiple of `shardAlignment`.
  struct Shard {
    Path path;
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
  };
  static constexpr std::uint64_t shardAlignment = 2 << 20;

  // A denoiser whose tensors its family has given their usual names.
  struct Relabelled {
    std::string family;  // Its Family's name.
    std::string prefix;
    std::string widenable;  // The tensor to which a LoRA may add inputs, if any.
  };

  Path path;
  std::uint64_t fileBytes = 0;
  std::map<std::string, TensorEntry> tensors;
  std::map<std::string, std::string> metadata;
  std::vector<Shard> shards;  // None unless `path` is an index.
  std::optional<Relabelled> relabelled;

  const TensorEntry* find(const std::string& name) const;
  bool hasPrefix(const std::string& prefix) const;
};

// Reads only the header, and checks that every tensor lies inside the file. The Error says what the
// file is instead: cut short, a web page, a Git LFS pointer. A file that torch.save wrote is listed
// in the same way, whatever its name, and nothing in it is run. So is a GGUF file, and the index of
// a model in shards.
TensorFileHeader readTensorFileHeader(const Path& path);
TensorFileHeader readTensorFileHeader(std::istream& stream, const Path& path);
// A shard's tensors as they are listed, since a weight's scales may be in the next shard.
TensorFileHeader readShardHeader(const Path& path);

}  // namespace gesso
