#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "engine/formats/tensors/coding.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/copy_stream.h"
#include "engine/ops/decoding.h"
#include "engine/ops/fused_checks.h"
#include "engine/ops/normalization.h"
#include "engine/ops/stored_products.h"

namespace gesso::fused {
namespace {

class Probes {
 public:
  Probes(Device device, DType dtype) : device_(device), dtype_(dtype) {}

  std::vector<Tensor> of(Operator which) {
    if (which == Operator::Dequantise) return dequantised();
    if (which == Operator::ExpandCodes) return expanded();
    if (which == Operator::OneRowProduct) return multiplied();
    std::vector<Tensor> results;
    // Whole packs that are aligned, and then a slice that starts and ends inside one.
    for (const auto& [start, width] : {std::pair{0, 320}, {1, 44}}) {
      const auto input = [&](Shape shape) {
        const std::int64_t wanted = shape.back();
        shape.back() += 3 * start;
        return ops::slice(random(shape, dtype_), -1, start, wanted);
      };
      if (which == Operator::GroupNorm) {
        results.push_back(ops::groupNorm(input({2, 5, 7, width}), random({width}, dtype_),
                                         random({width}, dtype_), {4, 1e-5, Activation::Silu},
                                         input({2, width})));
      } else if (which == Operator::Geglu) {
        results.push_back(ops::geglu(input({2, 5, 2 * width})));
      } else if (which == Operator::ModulatedNorm) {
        results.push_back(ops::modulatedNorm(input({2, 5, width}), input({2, 1, width}),
                                             input({2, 1, width}), 1e-6));
      } else {
        results.push_back(ops::rmsNorm(input({2, 5, width}), random({width}, dtype_), 1e-6));
        for (const bool pairsNeighbours : {true, false}) {
          results.push_back(
              ops::rmsNorm(input({2, 5, 320}), random({160}, dtype_), 1e-6,
                           ops::Rotation{random({5, 1, 40}, DType::Float32),
                                         random({5, 1, 40}, DType::Float32), pairsNeighbours}));
        }
      }
    }
    return results;
  }

 private:
  Tensor random(const Shape& shape, DType dtype) {
    std::vector<float> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies()));
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 2)(generator_);
    return ops::transfer(ops::fromValues(values, shape), device_, dtype);
  }

  // One bit is cleared in every `period`th byte, so that any number that ends there is finite.
  Tensor randomBytes(std::int64_t count, std::int64_t period) {
    std::vector<std::int64_t> bytes(count);
    for (std::int64_t i = 0; i < count; ++i)
      bytes[i] =
          static_cast<std::int64_t>(generator_() >> 8 & ((i + 1) % period == 0 ? 0xbf : 0xff));
    return ops::transfer(ops::fromValues(bytes, {count}), device_, DType::UInt8);
  }

  std::vector<Tensor> dequantised() {
    std::vector<Tensor> results;
    for (const DType eight : {DType::Float8E4M3, DType::Float8E5M2}) {
      const Tensor stored = ops::viewAs(randomBytes(45, 1), eight);
      results.push_back(ops::decode({stored, nullptr, 0.3F}, dtype_));
      results.push_back(ops::decode({ops::slice(stored, 0, 1, 44), nullptr, 0.3F}, dtype_));
    }
    for (const Quantisation& blocks : quantisations)
      results.push_back(ops::decode({randomBytes(3 * blocks.blockBytes, 2), &blocks}, dtype_));
    return results;
  }

  // Three rows that lie on both sides of a tile's edge, with every tensor that the type may have.
  StoredTensor codedRows(const CodedType& type, std::int64_t columns, std::int64_t rotation) {
    constexpr std::int64_t rows = 3;
    Coding coding{.type = &type, .columns = columns, .firstRow = Coding::tileRows - 1, .block = 16};
    StoredTensor stored{.scale = 0.01F, .sides = std::vector<Tensor>(Coding::Roles)};
    const auto add = [&](Coding::Role role, const Tensor& numbers, std::int64_t first = 0) {
      coding.sides.at(role) = {.bytes = numbers.bytes(), .first = first};
      stored.sides[role] = numbers;
    };
    const bool isFloat8 = type.bits == 8 && !type.givesIntegers();
    stored.data = randomBytes(rows * coding.rowBytes(), isFloat8 ? 1 : 1 << 30);
    const std::int64_t firstBlock = coding.firstRow * columns / coding.block;
    const std::int64_t blocks = rows * columns / coding.block;
    if (type.hasTiledScales) {
      const Tensor bytes = randomBytes(2 * coding.tilesAcross() * 512, 1);
      // Powers of two near 1, which fp16 can hold.
      const Tensor powers =
          ops::transfer(random({bytes.size(0)}, DType::Float32) + 127.0, device_, DType::UInt8);
      add(Coding::BlockScales, isFloat8 ? powers : ops::viewAs(bytes, DType::Float8E4M3));
    } else if (type.code == CodedType::Code::Level) {
      coding.nestedBlock = 4;
      coding.nestedOffset = 0.5F;
      add(Coding::BlockScales, randomBytes(blocks, 1 << 30), firstBlock);
      add(Coding::NestedLevels, random({256}, DType::Float32));
      add(Coding::NestedScales, random({blocks}, DType::Float32), firstBlock / coding.nestedBlock);
    } else if (type.code != CodedType::Code::Signed) {
      add(Coding::BlockScales, ops::convert(random({blocks}, DType::Float32) * 9.0, DType::Float16),
          firstBlock);
    }
    if (type.bits <= 4 && type.code != CodedType::Code::Signed &&
        type.code != CodedType::Code::Float4)
      add(Coding::Levels, random({1 << type.bits}, DType::Float32));
    if (type.givesIntegers()) coding.rotation = rotation;
    add(Coding::RowScales, random({rows}, DType::Float32), coding.firstRow);
    if (rotation == 1) add(Coding::ColumnScales, random({columns}, DType::Float16));
    stored.coding = std::make_shared<const Coding>(std::move(coding));
    return stored;
  }

  // Whole spans, and rows that end inside one.
  std::vector<StoredTensor> codedMatrices() {
    constexpr std::array<std::pair<std::int64_t, std::int64_t>, 4> sizes{
        {{512, 256}, {320, 64}, {48, 16}, {272, 1}}};
    std::vector<StoredTensor> results;
    for (const CodedType& type : codedTypes) {
      for (const auto& [columns, rotation] : sizes) {
        if (rotation == 1 || type.givesIntegers())
          results.push_back(codedRows(type, columns, rotation));
      }
    }
    return results;
  }

  std::vector<Tensor> expanded() {
    const std::vector<StoredTensor> matrices = codedMatrices();
    std::vector<Tensor> results;
    results.reserve(matrices.size());
    for (const StoredTensor& matrix : matrices) results.push_back(ops::decode(matrix, dtype_));
    return results;
  }

  // Always in fp32. Rows of plain numbers are whole runs, and then end inside a pack.
  std::vector<Tensor> multiplied() {
    std::vector<Tensor> results;
    const auto multiply = [&](const StoredTensor& matrix, std::int64_t columns) {
      results.push_back(
          ops::linearOfOneRow(random({1, columns}, DType::Float32), std::span(&matrix, 1), {}));
    };
    for (const StoredTensor& matrix : codedMatrices()) multiply(matrix, matrix.coding->columns);
    for (const std::int64_t columns : {304, 45}) {
      for (const DType half : {DType::BFloat16, DType::Float16})
        multiply({random({3, columns}, half)}, columns);
      for (const DType eight : {DType::Float8E4M3, DType::Float8E5M2})
        multiply({ops::viewAs(randomBytes(3 * columns, 1), eight), nullptr, 0.3F}, columns);
    }
    return results;
  }

  Device device_;
  DType dtype_;
  std::minstd_rand generator_;
};

}  // namespace

std::vector<Tensor> probe(Operator which, Device device, DType dtype) {
  return Probes(device, dtype).of(which);
}

}  // namespace gesso::fused
