#include "engine/ops/fused/cpu_expansion.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <array>

#include "engine/ops/cpu/kernels.h"

namespace gesso::fused {
namespace {

using Code = CodedType::Code;
using cpu::CodeSpan;

static_assert(CodeSpan::runLength == ExpandCodes::runLength &&
              CodeSpan::mostRuns == ExpandCodes::lanes);

constexpr Index spansInTask = 64;
constexpr Index rowsInTask = 16;

// What each nibble stands for. Null for codes of 8 bits.
const float* levelsOf(const ExpandCodes& kernel) {
  using Levels = std::array<float, 16>;
  static constexpr Levels twosComplement{0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
  static constexpr Levels uniform{-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
  static constexpr Levels e2m1{0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};
  if (kernel.bits == 8 || kernel.levels != nullptr) return kernel.levels;
  if (kernel.code == Code::Float4) return e2m1.data();
  return kernel.code == Code::Signed ? twosComplement.data() : uniform.data();
}

bool suitsVectors(const ExpandCodes& kernel) {
  return (kernel.bits == 4 || kernel.bits == 8) && kernel.code != Code::Float8E5M2;
}

// What all of a matrix's spans have in common.
CodeSpan spanLike(const ExpandCodes& kernel) {
  return {.givesIntegers = kernel.givesIntegers(),
          .isHighNibbleFirst = kernel.isHighNibbleFirst,
          .levels = levelsOf(kernel),
          .rotation = kernel.rotation};
}

C10_ALWAYS_INLINE void moveTo(CodeSpan& span, const ExpandCodes& kernel,
                              const ExpandCodes::Span& place) {
  span.codes = place.codes + place.start * kernel.bits / 8;
  span.runs = place.length / CodeSpan::runLength;
  span.factor = place.factor;
  for (Index run = 0; run < span.runs; ++run)
    span.scales[run] = kernel.blockScale(place.row, place.start + run * CodeSpan::runLength);
}

bool expand(const ExpandCodes& kernel, const cpu::Kernels& vectors) {
  if (!suitsVectors(kernel) || kernel.columnScales.data != nullptr) return false;
  at::parallel_for(0, kernel.items, spansInTask, [&](Index first, Index last) {
    // A local copy, so that the compiler knows that no store changes it.
    const ExpandCodes own = kernel;
    CodeSpan span = spanLike(own);
    for (Index item = first; item < last; ++item) {
      const ExpandCodes::Span place = own.spanOf(item);
      moveTo(span, own, place);
      span.values = static_cast<float*>(own.y) + place.offset + place.start;
      vectors.expandCodes(span);
    }
  });
  return true;
}

bool expand(const ScaleFloat8& kernel, const cpu::Kernels& vectors) {
  if (kernel.isE5M2 || kernel.count % CodeSpan::runLength != 0) return false;
  const Index runs = kernel.count / CodeSpan::runLength;
  at::parallel_for(0, runs, spansInTask * CodeSpan::mostRuns, [&](Index first, Index last) {
    CodeSpan span{.factor = kernel.scale};
    std::ranges::fill(span.scales, 1.0F);
    for (Index run = first; run < last; run += CodeSpan::mostRuns) {
      span.codes = static_cast<const std::uint8_t*>(kernel.x) + run * CodeSpan::runLength;
      span.runs = std::min(CodeSpan::mostRuns, last - run);
      span.values = static_cast<float*>(kernel.y) + run * CodeSpan::runLength;
      vectors.expandCodes(span);
    }
  });
  return true;
}

// Each span is expanded into `values`, which stay in the nearest cache.
bool multiply(const MultiplyCodes& kernel, const cpu::Kernels& vectors) {
  if (!suitsVectors(kernel.matrix)) return false;
  const Index spans = kernel.spansInRow();
  at::parallel_for(0, kernel.items, rowsInTask, [&](Index first, Index last) {
    const ExpandCodes matrix = kernel.matrix;
    std::array<float, ExpandCodes::spanLength> values{};
    CodeSpan span = spanLike(matrix);
    span.rotation = 1;
    span.values = values.data();
    for (Index row = first; row < last; ++row) {
      ExpandCodes::Span place = matrix.spanOf(row * spans);
      if (matrix.code == Code::Signed && matrix.bits == 8) {
        const auto* codes = reinterpret_cast<const std::int8_t*>(place.codes);
        kernel.y[row] = vectors.dotWithInt8(codes, kernel.x, matrix.columns) * place.factor;
        continue;
      }
      float total = 0;
      for (; place.start < matrix.columns; place.start += place.length) {
        place.length = std::min(place.length, matrix.columns - place.start);
        moveTo(span, matrix, place);
        vectors.expandCodes(span);
        total += vectors.dotWithFloats(values.data(), kernel.x + place.start, place.length);
      }
      kernel.y[row] = total;
    }
  });
  return true;
}

bool multiply(const MultiplyNumbers& kernel, const cpu::Kernels& vectors) {
  const bool isBFloat16 = kernel.stored == DType::BFloat16;
  if ((!isBFloat16 && kernel.stored != DType::Float8E4M3) ||
      kernel.columns % CodeSpan::runLength != 0)
    return false;
  if (!isBFloat16) {
    const ExpandCodes matrix{.x = static_cast<const std::uint8_t*>(kernel.matrix),
                             .code = Code::Float8E4M3,
                             .bits = 8,
                             .columns = kernel.columns,
                             .scale = kernel.scale};
    return multiply(MultiplyCodes{kernel.items, matrix, kernel.x, kernel.y}, vectors);
  }
  at::parallel_for(0, kernel.items, rowsInTask, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      const auto* weights = static_cast<const std::uint16_t*>(kernel.matrix) + row * kernel.columns;
      kernel.y[row] = vectors.dotWithBFloat16(weights, kernel.x, kernel.columns) * kernel.scale;
    }
  });
  return true;
}

}  // namespace

bool runWithVectors(const Launch& launch) {
  const cpu::Kernels* vectors = cpu::bestKernels();
  if (vectors == nullptr || launch.dtype != DType::Float32) return false;
  if (const auto* codes = std::get_if<ExpandCodes>(&launch.kernel)) return expand(*codes, *vectors);
  if (const auto* floats = std::get_if<ScaleFloat8>(&launch.kernel))
    return expand(*floats, *vectors);
  if (const auto* codes = std::get_if<MultiplyCodes>(&launch.kernel))
    return multiply(*codes, *vectors);
  const auto* numbers = std::get_if<MultiplyNumbers>(&launch.kernel);
  return numbers != nullptr && multiply(*numbers, *vectors);
}

}  // namespace gesso::fused
