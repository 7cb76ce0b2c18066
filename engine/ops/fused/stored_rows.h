#pragma once

#include "engine/ops/fused/coded_rows.h"

// The kernels, as in kernels.h, that multiply one row of fp32 by a matrix as it is stored. A
// language model does little else for each token, and they read each byte of the matrix just once.
namespace gesso::fused {

// An item is a row of a matrix of 16-bit or 8-bit floats.
struct MultiplyNumbers {
  static constexpr int lanes = 32;
  Index items;
  const void* matrix;
  DType stored;
  float scale;
  Index columns;
  const float* x;
  float* y;

  C10_HOST_DEVICE C10_ALWAYS_INLINE Pack packAt(Index start, Index count) const {
    if (stored == DType::BFloat16)
      return load(static_cast<const c10::BFloat16*>(matrix) + start, count);
    if (stored == DType::Float16) return load(static_cast<const c10::Half*>(matrix) + start, count);
    if (stored == DType::Float8E4M3)
      return load(static_cast<const c10::Float8_e4m3fn*>(matrix) + start, count);
    return load(static_cast<const c10::Float8_e5m2*>(matrix) + start, count);
  }

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const float total = threads.sum(packsIn(columns), [&](Index pack) {
      const Index column = pack * packSize;
      const Pack weights = packAt(item * columns + column, columns - column);
      const Pack inputs = load(x + column, columns - column);
      float sum = 0;
      for (int i = 0; i < packSize; ++i) sum += weights.at[i] * inputs.at[i];
      return sum;
    });
    threads.each(1, [&](Index /*only*/) { y[item] = total * scale; });
  }
};

// Gives the input the columns' scales and the rotation that belong to the matrix. The Hadamard
// matrix is symmetric, so the product is the same, and no row has to be rotated back. An item is a
// span.
struct RotateInput {
  static constexpr int lanes = 32;
  Index items;
  ExpandCodes matrix;
  const float* x;
  float* y;

  template <int stride, typename Threads>
  C10_HOST_DEVICE void rotate(const Threads& threads, float* span, Index length) const {
    if (stride >= matrix.rotation) return;
    threads.wait();
    threads.each(length / 4,
                 [&](Index i) { rotateFour<stride>(span + i / stride * 4 * stride + i % stride); });
  }

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const ExpandCodes::Span place = matrix.spanOf(item);
    threads.each(place.length, [&](Index i) {
      const Index column = place.start + i;
      y[column] =
          x[column] * (matrix.columnScales.data != nullptr ? matrix.columnScales[column] : 1);
    });
    rotate<1>(threads, y + place.start, place.length);
    rotate<4>(threads, y + place.start, place.length);
    rotate<16>(threads, y + place.start, place.length);
    rotate<64>(threads, y + place.start, place.length);
  }
};

// An item is a row of a matrix of a CodedType. `x` has been through RotateInput.
struct MultiplyCodes {
  static constexpr int lanes = 32;
  static constexpr int runLength = ExpandCodes::runLength;
  Index items;
  ExpandCodes matrix;
  const float* x;
  float* y;

  C10_HOST_DEVICE Index spansInRow() const {
    return (matrix.columns + ExpandCodes::spanLength - 1) / ExpandCodes::spanLength;
  }

  template <typename Codes>
  C10_HOST_DEVICE C10_ALWAYS_INLINE float timesInput(const Codes& run, Index column) const {
    float sum = 0;
    for (int start = 0; start < runLength; start += packSize) {
      const Pack inputs = load(x + column + start, packSize);
      for (int i = 0; i < packSize; ++i)
        sum += static_cast<float>(run.at[start + i]) * inputs.at[i];
    }
    return sum;
  }

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const ExpandCodes::Span place = matrix.spanOf(item * spansInRow());
    const float total = threads.sum(matrix.columns / runLength, [&](Index index) {
      const Index column = index * runLength;
      if (matrix.givesIntegers())
        return timesInput(matrix.integers(place.codes, place.row, column), column);
      return timesInput(matrix.floats(place.codes, column), column) *
             matrix.blockScale(place.row, column);
    });
    threads.each(1, [&](Index /*only*/) { y[item] = total * place.factor; });
  }
};

}  // namespace gesso::fused
