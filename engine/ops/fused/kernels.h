#pragma once

#include <cmath>

#include "engine/ops/fused/packs.h"

// A kernel is its arguments, and `run`, which does one of its `items` with numbers of type T. An
// item is done by a thread group of `lanes`: threads on a GPU, and a loop on the CPU. The
// thread group's each(n, f) calls f(0) to f(n − 1), and its sum(n, f) gives every lane the sum of
// those. Its shared<T, n>() is room for n numbers, and after wait() each lane sees what the others
// wrote there.
namespace gesso::fused {

// y = the first half of x times the GELU of the second.
struct Geglu {
  static constexpr int lanes = 1;
  Index items;  // Packs of y.
  Rows x;
  void* y;
  Index width;

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& /*threads*/, Index item) const {
    const Index row = item / packsIn(width);
    const Index column = item % packsIn(width) * packSize;
    const T* from = x.row<T>(row) + column;
    Pack values = load(from, width - column);
    const Pack gates = load(from + width, width - column);
    for (int i = 0; i < packSize; ++i)
      values.at[i] *= 0.5F * gates.at[i] * (1 + erff(gates.at[i] * 0.70710678F));
    store(static_cast<T*>(y) + row * width + column, values, width - column);
  }
};

// Σ (row − centre)²
template <typename T, typename Threads>
C10_HOST_DEVICE float squaresAbout(const Threads& threads, const T* row, Index width,
                                   float centre) {
  return threads.sum(packsIn(width), [&](Index pack) {
    const Index left = width - pack * packSize;
    const Pack values = load(row + pack * packSize, left);
    float sum = 0;
    for (int i = 0; i < packSize; ++i)
      sum += i < left ? (values.at[i] - centre) * (values.at[i] - centre) : 0;
    return sum;
  });
}

// y = layerNorm(x) · (1 + scale) + shift
struct ModulatedNorm {
  static constexpr int lanes = 32;
  Index items;  // Rows.
  Rows x;
  Rows scale;
  Rows shift;
  void* y;
  Index width;
  float epsilon;

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const T* row = x.row<T>(item);
    const T* scaleRow = scale.row<T>(item);
    const T* shiftRow = shift.row<T>(item);
    const auto count = static_cast<float>(width);
    const float total = threads.sum(packsIn(width), [&](Index pack) {
      const Pack values = load(row + pack * packSize, width - pack * packSize);
      float sum = 0;
      for (const float value : values.at) sum += value;
      return sum;
    });
    const float mean = total / count;
    const float gain = 1 / sqrtf(squaresAbout(threads, row, width, mean) / count + epsilon);
    threads.each(packsIn(width), [&](Index pack) {
      const Index column = pack * packSize;
      Pack values = load(row + column, width - column);
      const Pack scales = load(scaleRow + column, width - column);
      const Pack shifts = load(shiftRow + column, width - column);
      for (int i = 0; i < packSize; ++i)
        values.at[i] = (values.at[i] - mean) * gain * (1 + scales.at[i]) + shifts.at[i];
      store(static_cast<T*>(y) + item * width + column, values, width - column);
    });
  }
};

// y = rmsNorm(x) · weight over each span of a row, and then its neighbours turned in pairs.
struct RotatedNorm {
  static constexpr int lanes = 16;
  Index items;  // Spans.
  Rows x;
  const void* weight;
  const float* cosines;  // [tokens, pairs], or null to turn nothing.
  const float* sines;
  void* y;
  Index span;
  Index spansInRow;
  Index pairs;  // A multiple of half a pack, and a span holds whole heads.
  float epsilon;
  bool pairsNeighbours;  // Otherwise a head's halves are paired, and `pairs` is a multiple of a
                         // pack.

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const Index row = item / spansInRow;
    const T* from = x.row<T>(row) + item % spansInRow * span;
    const Index firstAngle = row % x.perBatch * pairs;
    const float gain =
        1 / sqrtf(squaresAbout(threads, from, span, 0) / static_cast<float>(span) + epsilon);
    threads.each(packsIn(span), [&](Index pack) {
      const Index column = pack * packSize;
      Pack values = normalised(from, column, gain);
      if (cosines != nullptr && pairsNeighbours) {
        turn(values, firstAngle + column / 2 % pairs);
      } else if (cosines != nullptr) {
        const bool isFirstHalf = column / pairs % 2 == 0;
        const Pack others = normalised(from, isFirstHalf ? column + pairs : column - pairs, gain);
        turnWith(values, others, isFirstHalf ? -1.0F : 1.0F, firstAngle + column % pairs);
      }
      store(static_cast<T*>(y) + item * span + column, values, span - column);
    });
  }

  template <typename T>
  C10_HOST_DEVICE Pack normalised(const T* from, Index column, float gain) const {
    Pack values = load(from + column, span - column);
    const Pack weights = load(static_cast<const T*>(weight) + column, span - column);
    for (int i = 0; i < packSize; ++i) values.at[i] *= gain * weights.at[i];
    return values;
  }

  C10_HOST_DEVICE void turnWith(Pack& values, const Pack& others, float sign, Index angle) const {
    for (int i = 0; i < packSize; ++i)
      values.at[i] = values.at[i] * cosines[angle + i] + sign * others.at[i] * sines[angle + i];
  }

  C10_HOST_DEVICE void turn(Pack& values, Index angle) const {
    for (int i = 0; i < packSize / 2; ++i) {
      const float first = values.at[2 * i];
      const float second = values.at[2 * i + 1];
      values.at[2 * i] = first * cosines[angle + i] - second * sines[angle + i];
      values.at[2 * i + 1] = second * cosines[angle + i] + first * sines[angle + i];
    }
  }
};

// A group norm reads its map twice, in the first and the last of four kernels. Nothing is summed
// by atomic additions, whose order would differ from run to run.
struct GroupNormArguments {
  Rows x;      // [batch, pixels, channels]
  Rows shift;  // [batch, 1, channels], with null data if there is none.
  const void* weight;
  const void* bias;
  void* y;
  Index channels;
  Index groupSize;
  Index stretches;  // Of each picture's pixels, each `stretchPixels` long or less.
  Index stretchPixels;
  float epsilon;
  bool silu;
  float* sums;     // [batch, stretches, channels], relative to each channel's first pixel.
  float* squares;  // Likewise.
  float* means;    // These four are [batch, channels].
  float* variances;
  float* scales;
  float* offsets;

  template <typename T>
  C10_HOST_DEVICE float shiftOf(Index picture, Index channel) const {
    return shift.data != nullptr ? static_cast<float>(shift.row<T>(picture)[channel]) : 0;
  }
};

struct SumStretches : GroupNormArguments {
  static constexpr int lanes = 1;
  Index items;  // Packs of `sums`.

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& /*threads*/, Index item) const {
    const Index stretch = item / packsIn(channels);
    const Index column = item % packsIn(channels) * packSize;
    const Index left = channels - column;
    const T* picture = x.row<T>(stretch / stretches * x.perBatch) + column;
    const Index first = stretch % stretches * stretchPixels;
    const Index end = first + stretchPixels < x.perBatch ? first + stretchPixels : x.perBatch;
    const Pack centre = load(picture, left);
    Pack sum{};
    Pack square{};
    for (Index pixel = first; pixel < end; ++pixel) {
      const Pack values = load(picture + pixel * x.rowStride, left);
      for (int i = 0; i < packSize; ++i) {
        const float difference = values.at[i] - centre.at[i];
        sum.at[i] += difference;
        square.at[i] += difference * difference;
      }
    }
    store(sums + stretch * channels + column, sum, left);
    store(squares + stretch * channels + column, square, left);
  }
};

struct MeasureChannels : GroupNormArguments {
  static constexpr int lanes = 32;
  Index items;  // Of `means`.

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const Index picture = item / channels;
    const Index channel = item % channels;
    const auto meanOf = [&](const float* partial) {
      const float* own = partial + picture * stretches * channels + channel;
      return threads.sum(stretches, [&](Index stretch) { return own[stretch * channels]; }) /
             static_cast<float>(x.perBatch);
    };
    const float excess = meanOf(sums);
    const float variance = meanOf(squares) - excess * excess;
    threads.each(1, [&](Index /*only*/) {
      means[item] = static_cast<float>(x.row<T>(picture * x.perBatch)[channel]) + excess +
                    shiftOf<T>(picture, channel);
      variances[item] = variance < 0 ? 0 : variance;
    });
  }
};

struct FoldGroups : GroupNormArguments {
  static constexpr int lanes = 32;
  Index items;  // Groups.

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const Index first = item * groupSize;
    const auto count = static_cast<float>(groupSize);
    const float mean = threads.sum(groupSize, [&](Index i) { return means[first + i]; }) / count;
    const float spread = threads.sum(groupSize, [&](Index i) {
      return variances[first + i] + (means[first + i] - mean) * (means[first + i] - mean);
    });
    const float gain = 1 / sqrtf(spread / count + epsilon);
    threads.each(groupSize, [&](Index i) {
      const Index channel = (first + i) % channels;
      const float scale = gain * static_cast<float>(static_cast<const T*>(weight)[channel]);
      scales[first + i] = scale;
      offsets[first + i] = static_cast<float>(static_cast<const T*>(bias)[channel]) +
                           (shiftOf<T>(first / channels, channel) - mean) * scale;
    });
  }
};

struct ScaleChannels : GroupNormArguments {
  static constexpr int lanes = 1;
  Index items;  // Packs of y.

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& /*threads*/, Index item) const {
    const Index row = item / packsIn(channels);
    const Index column = item % packsIn(channels) * packSize;
    const Index left = channels - column;
    const Index own = row / x.perBatch * channels + column;
    Pack values = load(x.row<T>(row) + column, left);
    const Pack scale = load(scales + own, left);
    const Pack offset = load(offsets + own, left);
    for (int i = 0; i < packSize; ++i) {
      const float value = values.at[i] * scale.at[i] + offset.at[i];
      values.at[i] = silu ? value / (1 + expf(-value)) : value;
    }
    store(static_cast<T*>(y) + row * channels + column, values, left);
  }
};

}  // namespace gesso::fused
