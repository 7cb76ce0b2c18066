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

bool expand(const ExpandCodes& kernel, const cpu::Kernels& vectors) {
  if ((kernel.bits != 4 && kernel.bits != 8) || kernel.code == Code::Float8E5M2 ||
      kernel.columnScales.data != nullptr)
    return false;
  at::parallel_for(0, kernel.items, spansInTask, [&](Index first, Index last) {
    // A local copy, so that the compiler knows that no store changes it.
    const ExpandCodes own = kernel;
    CodeSpan span{.givesIntegers = own.givesIntegers(),
                  .isHighNibbleFirst = own.isHighNibbleFirst,
                  .levels = levelsOf(own),
                  .rotation = own.rotation};
    for (Index item = first; item < last; ++item) {
      const ExpandCodes::Span place = own.spanOf(item);
      span.codes = place.codes + place.start * own.bits / 8;
      span.runs = place.length / CodeSpan::runLength;
      span.factor = place.factor;
      span.values = static_cast<float*>(own.y) + place.offset + place.start;
      for (Index run = 0; run < span.runs; ++run)
        span.scales[run] = own.blockScale(place.row, place.start + run * CodeSpan::runLength);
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

}  // namespace

bool expandWithVectors(const Launch& launch) {
  const cpu::Kernels* vectors = cpu::bestKernels();
  if (vectors == nullptr || launch.dtype != DType::Float32) return false;
  if (const auto* codes = std::get_if<ExpandCodes>(&launch.kernel)) return expand(*codes, *vectors);
  const auto* floats = std::get_if<ScaleFloat8>(&launch.kernel);
  return floats != nullptr && expand(*floats, *vectors);
}

}  // namespace gesso::fused
