#pragma once

#include <array>
#include <string>

#include "engine/formats/tensors/coded_type.h"
#include "engine/formats/tensors/tensor_file_header.h"

namespace gesso {

// How one matrix's codes become its values. A code's value is multiplied by its block's scale, its
// row's and its entry's; then each row is rotated back; then come the columns' scales.
struct Coding {
  enum Role : std::uint8_t {
    RowScales,
    BlockScales,  // As bytes they are powers of two, or indices into NestedLevels.
    ColumnScales,
    Levels,
    NestedLevels,  // A nested block scale is its level, times its nested scale, plus nestedOffset.
    NestedScales,
    Roles
  };

  // A tensor beside the codes, or those of its numbers that some rows need.
  struct Side {
    std::string dtype;  // F32, F16, BF16, F8_E4M3 or U8.
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;  // 0 if there is no such tensor.
    std::int64_t first = 0;   // The index of its first number in the whole tensor.

    std::uint64_t numberBytes() const { return dtype == "F32" ? 4 : dtype.ends_with("16") ? 2 : 1; }
  };

  static constexpr std::int64_t tileRows = 128;
  static constexpr std::int64_t tileBlocks = 4;

  const CodedType* type = nullptr;
  std::int64_t columns = 0;
  std::int64_t firstRow = 0;  // Among the rows that were quantised together.
  std::int64_t block = 0;     // Codes for each block scale. Untiled blocks run on from row to row.
  // ConvRot's group: each run of this many integers in a row has been multiplied by the regular
  // Hadamard matrix of that size, a power of four.
  std::int64_t rotation = 1;
  std::int64_t nestedBlock = 0;  // Block scales for each nested scale.
  float nestedOffset = 0;
  std::array<Side, Roles> sides;

  bool has(Role role) const { return sides.at(role).bytes > 0; }
  std::int64_t rowBytes() const { return columns * type->bits / 8; }
  std::int64_t tilesAcross() const { return (columns / block + tileBlocks - 1) / tileBlocks; }
};

// Whether the tensor can be cut at each multiple of this many rows.
bool dividesAt(const TensorEntry& entry, std::int64_t rows);
// Some rows of a tensor in any stored type, with only the scales that they need.
TensorEntry rowsOf(const TensorEntry& entry, std::int64_t first, std::int64_t count);

}  // namespace gesso
