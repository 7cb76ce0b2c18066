#include "engine/formats/tensors/stored_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <limits>

namespace gesso {
namespace {

struct FloatLayout {
  std::string_view dtype;
  int exponentBits;
  int fractionBits;
  bool hasInfinity = true;

  std::uint64_t bytes() const { return (1 + exponentBits + fractionBits) / 8; }

  double valueOf(std::uint64_t bits) const {
    const std::uint64_t one = 1ULL << fractionBits;
    const int highest = (1 << exponentBits) - 1;
    const std::uint64_t fraction = bits & (one - 1);
    const int exponent = static_cast<int>(bits >> fractionBits) & highest;
    if (exponent == highest && (hasInfinity || fraction == one - 1))
      return std::numeric_limits<double>::quiet_NaN();
    const double size = std::ldexp(static_cast<double>(exponent > 0 ? one + fraction : fraction),
                                   std::max(exponent, 1) - highest / 2 - fractionBits);
    return bits >> (exponentBits + fractionBits) != 0 ? -size : size;
  }
};

constexpr auto floatLayouts = std::to_array<FloatLayout>({{"F64", 11, 52},
                                                          {"F32", 8, 23},
                                                          {"BF16", 8, 7},
                                                          {"F16", 5, 10},
                                                          {"F8_E5M2", 5, 2},
                                                          {"F8_E4M3", 4, 3, false}});

template <typename Result>
Result inItsShard(const TensorFileHeader& header, const TensorEntry& entry,
                  Result (*read)(ModelBytes&, const TensorEntry&)) {
  Path path = header.path;
  TensorEntry inFile = entry;
  for (const TensorFileHeader::Shard& shard : header.shards) {
    if (shard.start > entry.offset) break;
    path = shard.path;
    inFile.offset = entry.offset - shard.start;
  }
  std::ifstream stream(path, std::ios::binary);
  ModelBytes file(stream, path);
  return read(file, inFile);
}

}  // namespace

std::vector<double> readStoredNumbers(ModelBytes& file, const TensorEntry& entry) {
  constexpr std::uint64_t mostNumbers = 1 << 16;
  const auto* layout = std::ranges::find(floatLayouts, entry.dtype, &FloatLayout::dtype);
  if (layout == floatLayouts.end() || !entry.strides.empty() ||
      entry.bytes / layout->bytes() > mostNumbers)
    return {};
  std::vector<double> numbers(entry.bytes / layout->bytes());
  file.seek(entry.offset);
  for (double& number : numbers) number = layout->valueOf(file.readNumber(layout->bytes()));
  return numbers;
}

std::vector<double> readStoredNumbers(const TensorFileHeader& header, const TensorEntry& entry) {
  return inItsShard<std::vector<double>>(header, entry, readStoredNumbers);
}

std::string readStoredBytes(ModelBytes& file, const TensorEntry& entry) {
  file.seek(entry.offset);
  return file.read(entry.bytes);
}

std::string readStoredBytes(const TensorFileHeader& header, const TensorEntry& entry) {
  return inItsShard<std::string>(header, entry, readStoredBytes);
}

}  // namespace gesso
