#include <immintrin.h>

#include "engine/ops/cpu/kernels.h"
#include "engine/ops/cpu/simd/kernel_vectors.h"

// A run of 16 codes fills an AVX2 register as int16, so both instruction sets use those registers.
namespace gesso::cpu::GESSO_INSTRUCTIONS {
namespace {

constexpr Index runLength = CodeSpan::runLength;

__m128i nibblesOf(const CodeSpan& span, Index run) {
  const __m128i bytes = _mm_loadu_si64(span.codes + run * runLength / 2);
  const __m128i low = _mm_and_si128(bytes, _mm_set1_epi8(15));
  const __m128i high = _mm_and_si128(_mm_srli_epi16(bytes, 4), _mm_set1_epi8(15));
  return span.isHighNibbleFirst ? _mm_unpacklo_epi8(high, low) : _mm_unpacklo_epi8(low, high);
}

// The 16 levels times a scale, each rounded to an int8.
__m128i roundedLevels(const float* levels, float scale) {
  const auto eight = [&](const float* some) {
    const __m256 scaled = _mm256_mul_ps(_mm256_loadu_ps(some), _mm256_set1_ps(scale));
    return _mm256_cvtps_epi32(
        _mm256_min_ps(_mm256_max_ps(scaled, _mm256_set1_ps(-127)), _mm256_set1_ps(127)));
  };
  const __m256i words =
      _mm256_permute4x64_epi64(_mm256_packs_epi32(eight(levels), eight(levels + 8)), 0xd8);
  return _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
}

// At a stride of t, the Hadamard matrix of size 4 gives x[i] + x[i ^ t] + x[i ^ 2t] − x[i ^ 3t].
__m256i rotatedWithin(__m256i x) {
  __m256i other = _mm256_or_si256(_mm256_slli_epi32(x, 16), _mm256_srli_epi32(x, 16));
  x = _mm256_add_epi16(_mm256_add_epi16(x, other),
                       _mm256_shuffle_epi32(_mm256_sub_epi16(x, other), 0xb1));
  other = _mm256_shuffle_epi32(x, 0x4e);
  return _mm256_add_epi16(_mm256_add_epi16(x, other),
                          _mm256_permute4x64_epi64(_mm256_sub_epi16(x, other), 0x4e));
}

void rotateAcross(__m256i* x, Index stride) {
  const __m256i outerSum = _mm256_add_epi16(x[0], x[3 * stride]);
  const __m256i outerDifference = _mm256_sub_epi16(x[0], x[3 * stride]);
  const __m256i innerSum = _mm256_add_epi16(x[stride], x[2 * stride]);
  const __m256i innerDifference = _mm256_sub_epi16(x[stride], x[2 * stride]);
  x[0] = _mm256_add_epi16(innerSum, outerDifference);
  x[stride] = _mm256_add_epi16(outerSum, innerDifference);
  x[2 * stride] = _mm256_sub_epi16(outerSum, innerDifference);
  x[3 * stride] = _mm256_sub_epi16(innerSum, outerDifference);
}

void expandIntegers(const CodeSpan& span) {
  __m256i runs[CodeSpan::mostRuns];
  for (Index run = 0; run < span.runs; ++run) {
    const __m128i integers =
        span.levels == nullptr
            ? _mm_loadu_si128(reinterpret_cast<const __m128i*>(span.codes + run * runLength))
            : _mm_shuffle_epi8(roundedLevels(span.levels, span.scales[run]), nibblesOf(span, run));
    const __m256i wide = _mm256_cvtepi8_epi16(integers);
    runs[run] = span.rotation > 1 ? rotatedWithin(wide) : wide;
  }
  for (Index run = 0; span.rotation > runLength && run < span.runs; run += 4)
    rotateAcross(runs + run, 1);
  for (Index run = 0; span.rotation > 4 * runLength && run < 4; ++run) rotateAcross(runs + run, 4);
  const __m256 factor = _mm256_set1_ps(span.factor);
  const auto* halves = reinterpret_cast<const __m128i*>(runs);
  for (Index i = 0; i < 2 * span.runs; ++i) {
    _mm256_storeu_ps(span.values + 8 * i,
                     _mm256_mul_ps(_mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(halves[i])), factor));
  }
}

__m256 valuesOfE4M3(const std::uint8_t* codes) {
  const __m256i bits = _mm256_cvtepi8_epi32(_mm_loadu_si64(codes));
  const __m256i size = _mm256_and_si256(bits, _mm256_set1_epi32(127));
  const __m256i small =
      _mm256_castps_si256(_mm256_mul_ps(_mm256_cvtepi32_ps(size), _mm256_set1_ps(1.0F / 512)));
  const __m256i normal = _mm256_slli_epi32(_mm256_add_epi32(size, _mm256_set1_epi32(120 << 3)), 20);
  const __m256i value =
      _mm256_blendv_epi8(small, normal, _mm256_cmpgt_epi32(size, _mm256_set1_epi32(7)));
  // All bits set are not a number, in both types.
  const __m256i notANumber = _mm256_cmpeq_epi32(size, _mm256_set1_epi32(127));
  const __m256i sign = _mm256_slli_epi32(_mm256_srli_epi32(bits, 31), 31);
  return _mm256_castsi256_ps(_mm256_or_si256(_mm256_or_si256(value, sign), notANumber));
}

// The levels at the first eight bytes' indices.
__m256 levelsAt(const float* levels, __m128i bytes) {
  const __m256i indices = _mm256_cvtepu8_epi32(bytes);
  return _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(levels), indices),
                          _mm256_permutevar8x32_ps(_mm256_loadu_ps(levels + 8), indices),
                          _mm256_castsi256_ps(_mm256_slli_epi32(indices, 28)));
}

void expandFloats(const CodeSpan& span) {
  for (Index run = 0; run < span.runs; ++run) {
    const __m256 factor = _mm256_set1_ps(span.scales[run] * span.factor);
    const auto store = [&](Index start, __m256 values) {
      _mm256_storeu_ps(span.values + run * runLength + start, _mm256_mul_ps(values, factor));
    };
    if (span.levels == nullptr) {
      store(0, valuesOfE4M3(span.codes + run * runLength));
      store(8, valuesOfE4M3(span.codes + run * runLength + 8));
    } else {
      const __m128i indices = nibblesOf(span, run);
      store(0, levelsAt(span.levels, indices));
      store(8, levelsAt(span.levels, _mm_srli_si128(indices, 8)));
    }
  }
}

}  // namespace

void expandCodes(const CodeSpan& span) {
  span.givesIntegers ? expandIntegers(span) : expandFloats(span);
}

}  // namespace gesso::cpu::GESSO_INSTRUCTIONS
