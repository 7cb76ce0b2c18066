#pragma once

#include <cstdint>

// Fused fp32 kernels on plain memory, each for one thread. kernels.cpp is compiled once for each
// instruction set.
namespace gesso::cpu {

// Up to `queryTile` queries of one head, against all of its keys.
struct AttentionTile {
  const float* queries;
  std::int64_t queryStride;
  std::int64_t queryCount;
  const float* keys;  // [keyCount, depth], as are the values.
  const float* values;
  std::int64_t keyCount;
  std::int64_t depth;
  float scale;
  float* output;
  std::int64_t outputStride;
  float* scratch;  // 2 · depth · queryTile floats, aligned to 64 bytes.
};

struct Kernels {
  std::int64_t queryTile;
  void (*attend)(const AttentionTile& tile);

  // Each column's sum and sum of squares, after taking away its first value to keep them small.
  void (*momentsAboutFirstRow)(const float* x, std::int64_t rows, std::int64_t columns, float* sums,
                               float* squares);

  // y = x · scale + offset by column, then SiLU if asked.
  void (*scaleColumns)(const float* x, float* y, std::int64_t rows, std::int64_t columns,
                       const float* scale, const float* offset, bool silu);

  // x: [rows, 2 · width]; y: [rows, width]
  void (*geglu)(const float* x, float* y, std::int64_t rows, std::int64_t width);
};

const Kernels* avx2Kernels();
const Kernels* avx512Kernels();

// Those for the instruction set that LibTorch chose, so ATEN_CPU_CAPABILITY governs both. Null on a
// processor with neither, where the plain operators run.
const Kernels* bestKernels();

}  // namespace gesso::cpu
