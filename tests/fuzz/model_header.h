#pragma once

#include <cstdlib>
#include <sstream>
#include <utility>

#include "engine/core/text.h"
#include "engine/formats/tensors/coding.h"

namespace gesso::test {

// Whether its codes are whole rows, and the scales of all of them lie inside the file.
inline bool isSoundlyCoded(const TensorEntry& entry, std::uint64_t fileBytes) {
  const std::int64_t rows = entry.shape.front();
  const TensorEntry all = rowsOf(entry, 0, rows);
  for (std::size_t role = 0; role < Coding::Roles; ++role) {
    const Coding::Side& side = entry.coding->sides.at(role);
    if (side.offset > fileBytes || side.bytes > fileBytes - side.offset ||
        all.coding->sides.at(role).bytes > side.bytes)
      return false;
  }
  return entry.elements() == rows * entry.coding->columns &&
         std::cmp_equal(entry.bytes, rows * entry.coding->rowBytes());
}

// Any bytes must give an Error, or tensors that lie inside the file.
inline void readAnyHeader(const std::string& bytes) {
  std::istringstream stream(bytes);
  try {
    for (const auto& [name, entry] : readTensorFileHeader(stream, "fuzzed").tensors) {
      if (entry.offset > bytes.size() || entry.spanBytes() > bytes.size() - entry.offset ||
          !isValidUtf8(name) || (entry.coding && !isSoundlyCoded(entry, bytes.size())))
        std::abort();
    }
  } catch (const Error&) {
    // A refusal is a right answer.
  }
}

}  // namespace gesso::test
