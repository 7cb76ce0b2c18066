#include <immintrin.h>

#include "engine/ops/cpu/kernels.h"
#include "engine/ops/cpu/simd/kernel_vectors.h"

// They wait for memory, so both instruction sets use AVX2's registers.
namespace gesso::cpu::GESSO_INSTRUCTIONS {
namespace {

// Two sums side by side, so that no addition waits for the one before it.
template <typename Number, typename Widen>
float dotOf(const Number* weights, const float* x, Index count, const Widen& eightAt) {
  __m256 even = _mm256_setzero_ps();
  __m256 odd = _mm256_setzero_ps();
  for (Index i = 0; i < count; i += CodeSpan::runLength) {
    even = _mm256_fmadd_ps(eightAt(weights + i), _mm256_loadu_ps(x + i), even);
    odd = _mm256_fmadd_ps(eightAt(weights + i + 8), _mm256_loadu_ps(x + i + 8), odd);
  }
  const __m256 eight = _mm256_add_ps(even, odd);
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
  return (four[0] + four[1]) + (four[2] + four[3]);
}

}  // namespace

float dotWithFloats(const float* weights, const float* x, Index count) {
  return dotOf(weights, x, count, [](const float* some) { return _mm256_loadu_ps(some); });
}

float dotWithBFloat16(const std::uint16_t* weights, const float* x, Index count) {
  return dotOf(weights, x, count, [](const std::uint16_t* some) {
    const __m128i bits = _mm_loadu_si128(reinterpret_cast<const __m128i*>(some));
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16));
  });
}

float dotWithInt8(const std::int8_t* weights, const float* x, Index count) {
  return dotOf(weights, x, count, [](const std::int8_t* some) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(some)));
  });
}

}  // namespace gesso::cpu::GESSO_INSTRUCTIONS
