#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e5m2.h>
#include <c10/util/Half.h>

#include "engine/formats/tensors/coded_type.h"
#include "engine/ops/fused/packs.h"
#include "engine/ops/types/tensor_types.h"

// The kernel, as in kernels.h, that expands a matrix of a CodedType. Coding says what its parts
// mean, and ops/coded_matrices.cpp has the same arithmetic in LibTorch's operators.
namespace gesso::fused {

// A tensor beside the codes, from its number `first` on.
struct SideNumbers {
  const void* data;  // Null if there is none.
  DType dtype;
  Index first;

  C10_HOST_DEVICE int byte(Index index) const {
    return static_cast<const std::uint8_t*>(data)[index - first];
  }
  C10_HOST_DEVICE C10_ALWAYS_INLINE float operator[](Index index) const {
    const Index own = index - first;
    if (dtype == DType::Float32) return static_cast<const float*>(data)[own];
    if (dtype == DType::Float8E4M3) return static_cast<const c10::Float8_e4m3fn*>(data)[own];
    if (dtype == DType::BFloat16) return static_cast<const c10::BFloat16*>(data)[own];
    if (dtype == DType::Float16) return static_cast<const c10::Half*>(data)[own];
    // A byte is an exponent, as fp32 has it.
    return c10::detail::fp32_from_bits(static_cast<std::uint32_t>(byte(index)) << 23);
  }
};

// Multiplies four numbers, `stride` apart, by the regular Hadamard matrix of that size. The larger
// ones are its Kronecker powers, so a group of 4ⁿ takes n such passes.
template <int stride, typename Integer>
C10_HOST_DEVICE C10_ALWAYS_INLINE void rotateFour(Integer* x) {
  const Integer outerSum = x[0] + x[3 * stride];
  const Integer outerDifference = x[0] - x[3 * stride];
  const Integer innerSum = x[stride] + x[2 * stride];
  const Integer innerDifference = x[stride] - x[2 * stride];
  x[0] = innerSum + outerDifference;
  x[stride] = outerSum + innerDifference;
  x[2 * stride] = outerSum - innerDifference;
  x[3 * stride] = innerSum - outerDifference;
}

// An item is a span of one row, and each of its lanes takes a run of that. Integers are rotated
// before they are scaled, which is exact: 256 of int8 sum to no more than an int16 holds.
struct ExpandCodes {
  using Code = CodedType::Code;
  static constexpr int lanes = 16;
  static constexpr int runLength = 16;
  static constexpr int spanLength = lanes * runLength;

  Index items;
  const std::uint8_t* x;
  void* y;
  Code code;
  int bits;
  bool isHighNibbleFirst;
  Index columns;  // Whole runs.
  Index firstRow;
  int blockBits;  // A block is 2 to the power of this many codes, and whole runs.
  int nestedBits;
  Index tilesAcross;  // 0 unless the block scales are tiled.
  int rotation;       // 1, or from runLength to spanLength.
  float scale;        // With the rotation's own.
  float nestedOffset;
  SideNumbers rowScales;
  SideNumbers blockScales;
  SideNumbers columnScales;
  SideNumbers nestedLevels;
  SideNumbers nestedScales;
  const float* levels;

  struct Run {
    int at[runLength];
  };

  // Codes of `width` bits, the first of each byte in its lowest.
  template <int width>
  C10_HOST_DEVICE C10_ALWAYS_INLINE static Run plane(const std::uint8_t* start, Index column) {
    constexpr int inByte = 8 / width;
    const std::uint8_t* bytes = start + column / inByte;
    Run run;
    for (int i = 0; i < runLength / inByte; ++i) {
      for (int j = 0; j < inByte; ++j)
        run.at[i * inByte + j] = bytes[i] >> (j * width) & ((1 << width) - 1);
    }
    return run;
  }

  C10_HOST_DEVICE C10_ALWAYS_INLINE Run nibbles(const std::uint8_t* row, Index column) const {
    const int firstShift = isHighNibbleFirst ? 4 : 0;
    const std::uint8_t* bytes = row + column / 2;
    Run run;
    for (int i = 0; i < runLength / 2; ++i) {
      run.at[2 * i] = bytes[i] >> firstShift & 15;
      run.at[2 * i + 1] = bytes[i] >> (4 - firstShift) & 15;
    }
    return run;
  }

  C10_HOST_DEVICE C10_ALWAYS_INLINE Run planes(const std::uint8_t* row, Index column) const {
    const int lowBits = bits == 3 ? 2 : 4;
    Run run = bits == 3 ? plane<2>(row, column) : plane<4>(row, column);
    if (bits == lowBits) return run;
    const std::uint8_t* rest = row + columns * lowBits / 8;
    const Run high = bits == 6 ? plane<2>(rest, column) : plane<1>(rest, column);
    for (int i = 0; i < runLength; ++i) run.at[i] |= high.at[i] << lowBits;
    return run;
  }

  // `row` is among all that were quantised together.
  C10_HOST_DEVICE C10_ALWAYS_INLINE float blockScale(Index row, Index column) const {
    if (blockScales.data == nullptr) return 1;
    const Index block = column >> blockBits;
    const Index index = tilesAcross == 0 ? (row * columns + column) >> blockBits
                                         : ((row >> 7) * tilesAcross + (block >> 2)) * 512 +
                                               (row & 31) * 16 + (row >> 5 & 3) * 4 + (block & 3);
    if (nestedScales.data == nullptr) return blockScales[index];
    return nestedLevels[blockScales.byte(index)] * nestedScales[index >> nestedBits] + nestedOffset;
  }

  C10_HOST_DEVICE C10_ALWAYS_INLINE Run integers(const std::uint8_t* codes, Index row,
                                                 Index column) const {
    Run run;
    if (code == Code::Signed && bits == 8) {
      for (int i = 0; i < runLength; ++i) run.at[i] = (codes[column + i] ^ 128) - 128;
      return run;
    }
    run = planes(codes, column);
    if (code == Code::Signed) {
      for (int& value : run.at) value = (value ^ 8) - 8;
      return run;
    }
    float values[runLength];
    if (levels != nullptr) {
      for (int i = 0; i < runLength; ++i) values[i] = levels[run.at[i]];
    } else {
      for (int i = 0; i < runLength; ++i)
        values[i] = static_cast<float>(run.at[i] - (1 << (bits - 1)));
    }
    const float factor = blockScale(row, column);
    for (int i = 0; i < runLength; ++i) {
      const float value = values[i] * factor;
      const float above = value > -127.0F ? value : -127.0F;
      // A sum of this size has no fraction, so adding rounds to the nearest even integer.
      constexpr float rounder = 12582912.0F;
      run.at[i] = static_cast<int>((above < 127.0F ? above : 127.0F) + rounder - rounder);
    }
    return run;
  }

  struct Values {
    float at[runLength];
  };

  // Of the codes that are not integers, before any scale.
  C10_HOST_DEVICE C10_ALWAYS_INLINE Values floats(const std::uint8_t* codes, Index column) const {
    Values values;
    if (code == Code::Float8E4M3) {
      for (int i = 0; i < runLength; ++i)
        values.at[i] = c10::Float8_e4m3fn(codes[column + i], c10::Float8_e4m3fn::from_bits());
    } else if (code == Code::Float8E5M2) {
      for (int i = 0; i < runLength; ++i)
        values.at[i] = c10::Float8_e5m2(codes[column + i], c10::Float8_e5m2::from_bits());
    } else if (const Run run = nibbles(codes, column); code == Code::Level) {
      for (int i = 0; i < runLength; ++i) values.at[i] = levels[run.at[i]];
    } else {
      // E2M1's sizes are 0, 1, 2, 3, 4, 6, 8 and 12 halves.
      for (int i = 0; i < runLength; ++i) {
        const int size = run.at[i] & 7;
        const int halves = size + (size > 4 ? size - 4 : 0) + (size == 7 ? 2 : 0);
        values.at[i] = static_cast<float>(run.at[i] > 7 ? -halves : halves) * 0.5F;
      }
    }
    return values;
  }

  template <typename T>
  C10_HOST_DEVICE C10_ALWAYS_INLINE void write(const Values& values, float factor, T* row,
                                               Index column) const {
    for (int start = 0; start < runLength; start += packSize) {
      Pack pack;
      for (int i = 0; i < packSize; ++i) pack.at[i] = values.at[start + i] * factor;
      if (columnScales.data != nullptr) {
        for (int i = 0; i < packSize; ++i) pack.at[i] *= columnScales[column + start + i];
      }
      store(row + column + start, pack, packSize);
    }
  }

  template <int stride, typename Threads>
  C10_HOST_DEVICE void rotateAcrossRuns(const Threads& threads, std::int16_t* span,
                                        Index length) const {
    if (stride >= rotation) return;
    for (Index start = 0; start < length; start += 4 * stride)
      threads.each(stride, [&](Index i) { rotateFour<stride>(span + start + i); });
    threads.wait();
  }

  struct Span {
    Index row;                  // Among all that were quantised together.
    const std::uint8_t* codes;  // The row's.
    Index offset;               // Of the row in `y`.
    Index start;
    Index length;
    float factor;
  };

  C10_HOST_DEVICE C10_ALWAYS_INLINE Span spanOf(Index item) const {
    const Index spans = (columns + spanLength - 1) / spanLength;
    const Index own = item / spans;
    const Index start = (item - own * spans) * spanLength;
    return {firstRow + own,
            x + own * (columns * bits / 8),
            own * columns,
            start,
            columns - start < spanLength ? columns - start : spanLength,
            rowScales.data != nullptr ? rowScales[firstRow + own] * scale : scale};
  }

  C10_HOST_DEVICE bool givesIntegers() const {
    return code == Code::Signed || code == Code::Grouped;
  }

  template <typename T, typename Threads>
  C10_HOST_DEVICE void run(const Threads& threads, Index item) const {
    const Span place = spanOf(item);
    const Index runs = place.length / runLength;
    T* to = static_cast<T*>(y) + place.offset;
    if (!givesIntegers()) {
      threads.each(runs, [&](Index index) {
        const Index column = place.start + index * runLength;
        write(floats(place.codes, column), blockScale(place.row, column) * place.factor, to,
              column);
      });
      return;
    }
    std::int16_t* span = threads.template shared<std::int16_t, spanLength>();
    threads.each(runs, [&](Index index) {
      Run run = integers(place.codes, place.row, place.start + index * runLength);
      if (rotation > 1) {
        for (int i = 0; i < 4; ++i) rotateFour<4>(run.at + i);
        for (int i = 0; i < runLength; i += 4) rotateFour<1>(run.at + i);
      }
      for (int i = 0; i < runLength; ++i)
        span[index * runLength + i] = static_cast<std::int16_t>(run.at[i]);
    });
    threads.wait();
    rotateAcrossRuns<runLength>(threads, span, place.length);
    rotateAcrossRuns<4 * runLength>(threads, span, place.length);
    threads.each(runs, [&](Index index) {
      Values values;
      for (int i = 0; i < runLength; ++i) values.at[i] = span[index * runLength + i];
      write(values, place.factor, to, place.start + index * runLength);
    });
  }
};

}  // namespace gesso::fused
