#pragma once

#include <cstdint>

// Fused fp32 kernels on plain memory, each for one thread. The files in simd/ are compiled once for
// each instruction set.
namespace gesso::cpu {

// A number for each query of a task and each key. A stride is 0 where the mask is broadcast.
template <typename Number>
struct MaskRows {
  const Number* data;  // Null if there is no such mask.
  std::int64_t queryStride;
  std::int64_t keyStride;
};

// Up to `mostQueries` queries of one head, against all of its keys.
struct AttentionTask {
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
  float* scratch;  // 2 · depth · mostQueries floats, aligned to 64 bytes.

  // As in AttentionMask.
  bool isCausal;
  std::int64_t firstQueryPosition;  // Among the keys.
  MaskRows<std::uint8_t> allowed;
  MaskRows<float> bias;
};

// A weight as panels: [outputs / panelWidth, inputs, taps, panelWidth], the last filled with zeros.
// A product takes some rows of its input at a time. They are first laid out in groups of
// `groupRows`, and then multiplied by each panel. A convolution's rows are tiles of 4×4 pixels.
struct PanelProduct {
  const float* input;
  const float* weight;
  const float* bias;  // These two may be null.
  const float* residual;
  float* output;
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t height;  // Of a convolution's maps.
  std::int64_t width;
};

struct RowRange {
  std::int64_t first;
  std::int64_t count;
  float* laidOut;
};

struct PanelMethod {
  // Floats for these many rows laid out, and for one thread's work on them.
  std::int64_t (*laidOutFloats)(std::int64_t rows, std::int64_t inputs);
  std::int64_t (*scratchFloats)(std::int64_t rows);
  void (*layOut)(const PanelProduct& product, const RowRange& rows, std::int64_t group);
  // `scratch` is aligned to 64 bytes.
  void (*multiply)(const PanelProduct& product, const RowRange& rows, std::int64_t firstPanel,
                   std::int64_t panels, float* scratch);
  std::int64_t mostPanels;
  std::int64_t mostRows;
};

struct PanelKernels {
  std::int64_t panelWidth;
  std::int64_t groupRows;
  // From up to `panelWidth` rows of the plain weight, each `depth` long.
  void (*packPanel)(const float* rows, std::int64_t count, std::int64_t depth, float* panel);
  PanelMethod linear;
  PanelMethod winograd;  // 3×3, with a stride and a padding of 1.
};

// Some runs of a quantised weight's row, as fused::ExpandCodes has them.
struct CodeSpan {
  static constexpr std::int64_t runLength = 16;
  static constexpr std::int64_t mostRuns = 16;

  const std::uint8_t* codes;
  std::int64_t runs;
  bool givesIntegers;
  bool isHighNibbleFirst;
  const float* levels;  // One for each nibble. Without them the codes are int8, or fp8 E4M3.
  std::int64_t rotation;
  float scales[mostRuns];
  float factor;
  float* values;
};

struct Kernels {
  std::int64_t mostQueries;
  void (*attend)(const AttentionTask& task);

  // Each column's sum and sum of squares, after taking away its first value to keep them small.
  void (*momentsAboutFirstRow)(const float* x, std::int64_t rows, std::int64_t columns, float* sums,
                               float* squares);

  // y = x · scale + offset by column, then SiLU if asked.
  void (*scaleColumns)(const float* x, float* y, std::int64_t rows, std::int64_t columns,
                       const float* scale, const float* offset, bool silu);

  // x: [rows, 2 · width]; y: [rows, width]
  void (*geglu)(const float* x, float* y, std::int64_t rows, std::int64_t width);
  void (*tanhGelu)(const float* x, float* y, std::int64_t count);

  void (*expandCodes)(const CodeSpan& span);

  // Sums of products, over whole runs of a CodeSpan's length.
  float (*dotWithFloats)(const float* weights, const float* x, std::int64_t count);
  float (*dotWithBFloat16)(const std::uint16_t* weights, const float* x, std::int64_t count);
  float (*dotWithInt8)(const std::int8_t* weights, const float* x, std::int64_t count);

  const PanelKernels* panels;
};

namespace avx2 {
extern const Kernels kernels;
extern const PanelKernels panelKernels;
void expandCodes(const CodeSpan& span);
float dotWithFloats(const float* weights, const float* x, std::int64_t count);
float dotWithBFloat16(const std::uint16_t* weights, const float* x, std::int64_t count);
float dotWithInt8(const std::int8_t* weights, const float* x, std::int64_t count);
}  // namespace avx2
namespace avx512 {
extern const Kernels kernels;
extern const PanelKernels panelKernels;
void expandCodes(const CodeSpan& span);
float dotWithFloats(const float* weights, const float* x, std::int64_t count);
float dotWithBFloat16(const std::uint16_t* weights, const float* x, std::int64_t count);
float dotWithInt8(const std::int8_t* weights, const float* x, std::int64_t count);
}  // namespace avx512

// The kernels for the instruction set that LibTorch chose, so ATEN_CPU_CAPABILITY governs both.
// Null without AVX2 or AVX-512, where the plain operators run.
const Kernels* bestKernels();

}  // namespace gesso::cpu
