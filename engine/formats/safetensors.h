#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "engine/core/files.h"

namespace gesso {

struct TensorEntry {
  std::string dtype;  // As the format spells it: F16, BF16, F32…
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  // From the start of the file; not always aligned.
  std::uint64_t bytes = 0;
  std::vector<std::int64_t>
      strides;  // In bytes. Only a pickled tensor that is not packed has them.

  // From its first byte in the file to just after its last.
  std::uint64_t spanBytes() const;
};

struct SafetensorsHeader {
  Path path;
  std::uint64_t fileBytes = 0;
  std::map<std::string, TensorEntry> tensors;
  std::map<std::string, std::string> metadata;

  const TensorEntry* find(const std::string& name) const;
  bool hasPrefix(const std::string& prefix) const;
};

// Reads only the header, and checks that every tensor lies inside the file. The Error says what the
// file is instead: cut short, a web page, a Git LFS pointer. A file that torch.save wrote is listed
// in the same way, whatever its name, and nothing in it is run.
SafetensorsHeader readSafetensorsHeader(const Path& path);
SafetensorsHeader readSafetensorsHeader(std::istream& stream, const Path& path);

}  // namespace gesso
