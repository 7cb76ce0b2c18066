#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gesso {

// A way to store a matrix as small codes, with their scales in tensors of their own. (ggml's types,
// whose scales lie among their codes, are in quantisation.h.)
struct CodedType {
  enum class Code : std::uint8_t {
    Signed,  // An integer in two's complement.
    // A level, or without a table the code less half its range. Times its block's scale, that is
    // rounded to an int8. A row has the low bits of all its codes first, and then the high ones.
    Grouped,
    Float8E4M3,
    Float8E5M2,
    Float4,  // E2M1
    Level,   // An index into a table of levels.
  };

  std::string_view name;
  Code code;
  int bits;
  bool isHighNibbleFirst = false;
  // cuBLAS's order for block scales: tiles of 128 rows by 4 blocks.
  bool hasTiledScales = false;

  constexpr bool givesIntegers() const { return code == Code::Signed || code == Code::Grouped; }
};

inline constexpr auto codedTypes = std::to_array<CodedType>({
    {"int8", CodedType::Code::Signed, 8},
    {"int8 ConvRot", CodedType::Code::Signed, 8},
    {"int4 ConvRot", CodedType::Code::Signed, 4},
    {"W3A8", CodedType::Code::Grouped, 3},
    {"W4A8", CodedType::Code::Grouped, 4},
    {"W5A8", CodedType::Code::Grouped, 5},
    {"W6A8", CodedType::Code::Grouped, 6},
    {"fp8 E4M3", CodedType::Code::Float8E4M3, 8},
    {"fp8 E5M2", CodedType::Code::Float8E5M2, 8},
    {"MXFP8", CodedType::Code::Float8E4M3, 8, false, true},
    {"NVFP4", CodedType::Code::Float4, 4, true, true},
    {"NVFP4 (ModelOpt)", CodedType::Code::Float4, 4},
    {"NF4", CodedType::Code::Level, 4, true},
    {"FP4", CodedType::Code::Level, 4, true},
});

// Null for any other type.
constexpr const CodedType* findCodedType(std::string_view name) {
  for (const CodedType& each : codedTypes) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

}  // namespace gesso
