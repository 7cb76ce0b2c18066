#include "engine/ops/cpu/kernels.h"

#include <numbers>

#include "engine/ops/cpu/kernel_vectors.h"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace gesso::cpu::GESSO_INSTRUCTIONS {
namespace {

// The product's accumulators, productRows × tileVectors, fill three quarters of the registers.
#ifdef __AVX512F__
constexpr Index tileVectors = 4;
#else
constexpr Index tileVectors = 2;
#endif
constexpr Index productRows = 6;
constexpr Index queryTile = lanes * tileVectors;
constexpr Index keyBlock = 48;

using IntVector = std::int32_t __attribute__((vector_size(lanes * sizeof(float))));

constexpr float log2e = std::numbers::log2e_v<float>;

Vector larger(Vector a, Vector b) { return a < b ? b : a; }

// 2^x within 2e-7 for x up to 100. It stops at 2^-100, clear of slow subnormals, and passes NaN on.
Vector powerOfTwo(Vector x) {
  x = larger(x, splat(-100));
  // Adding 1.5 · 2^23 rounds to a whole number, which the low bits of the sum then hold.
  constexpr float rounder = 0x1.8p23F;
  const Vector rounded = x + rounder;
  const Vector fraction = x - (rounded - rounder);
  const IntVector exponent = (__builtin_bit_cast(IntVector, rounded) + 127) << 23;
  // Taylor's series: (ln 2)^n / n!
  Vector series = 1.5403530e-4F * fraction + 1.3333558e-3F;
  series = series * fraction + 9.6181291e-3F;
  series = series * fraction + 5.5504109e-2F;
  series = series * fraction + 2.4022651e-1F;
  series = series * fraction + std::numbers::ln2_v<float>;
  return (series * fraction + 1.0F) * __builtin_bit_cast(Vector, exponent);
}

Vector silu(Vector x) { return x / (1.0F + powerOfTwo(-larger(x * log2e, splat(-100)))); }

// With erfc by Abramowitz and Stegun's 7.1.26, good to 1.5e-7.
Vector gelu(Vector x) {
  const Vector z = larger(x, -x) * (1 / std::numbers::sqrt2_v<float>);
  const Vector t = 1.0F / (1.0F + 0.3275911F * z);
  Vector series = 1.061405429F * t - 1.453152027F;
  series = series * t + 1.421413741F;
  series = series * t - 0.284496736F;
  series = series * t + 0.254829592F;
  const Vector tail = 0.5F * series * t * powerOfTwo(-z * z * log2e);
  return x * (x < 0 ? tail : 1.0F - tail);
}

// One value for each query of a tile. With queries along the lanes, softmax needs no sums across
// lanes, and a head may have any depth.
struct TileRow {
  Vector part[tileVectors];
};

struct Matrix {
  const float* data;
  Index rowStride;
  Index columnStride;
};

// result[r] = result[r] · carry + Σ a[r][k] · b[k], or just the sum if there is no carry.
template <Index rows>
void multiplyRows(Matrix a, const TileRow* b, Index inner, const TileRow* carry, TileRow* result) {
  Vector sums[rows][tileVectors];
#pragma GCC unroll 8
  for (Index r = 0; r < rows; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < tileVectors; ++v) sums[r][v] = Vector{};
  }
  for (Index k = 0; k < inner; ++k) {
#pragma GCC unroll 8
    for (Index r = 0; r < rows; ++r) {
      const Vector factor = splat(a.data[r * a.rowStride + k * a.columnStride]);
#pragma GCC unroll 4
      for (Index v = 0; v < tileVectors; ++v) sums[r][v] += factor * b[k].part[v];
    }
  }
#pragma GCC unroll 8
  for (Index r = 0; r < rows; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < tileVectors; ++v) {
      result[r].part[v] =
          carry != nullptr ? result[r].part[v] * carry->part[v] + sums[r][v] : sums[r][v];
    }
  }
}

template <Index rowsAtOnce = productRows>
void multiply(Matrix a, Index rows, const TileRow* b, Index inner, const TileRow* carry,
              TileRow* result) {
  for (; rows >= rowsAtOnce; rows -= rowsAtOnce) {
    multiplyRows<rowsAtOnce>(a, b, inner, carry, result);
    a.data += rowsAtOnce * a.rowStride;
    result += rowsAtOnce;
  }
  if constexpr (rowsAtOnce > 1) multiply<rowsAtOnce - 1>(a, rows, b, inner, carry, result);
}

// The running softmax of FlashAttention (Dao et al., 2022), in base 2.
struct Softmax {
  TileRow highest;
  TileRow total;

  // Turns scores into weights, and gives the factor by which all earlier weights shrink.
  TileRow absorb(TileRow* scores, Index count) {
    TileRow carry{};
    for (Index v = 0; v < tileVectors; ++v) {
      Vector top = highest.part[v];
      for (Index j = 0; j < count; ++j) top = larger(top, scores[j].part[v]);
      Vector sum{};
      for (Index j = 0; j < count; ++j) {
        scores[j].part[v] = powerOfTwo(scores[j].part[v] - top);
        sum += scores[j].part[v];
      }
      carry.part[v] = powerOfTwo(highest.part[v] - top);
      total.part[v] = total.part[v] * carry.part[v] + sum;
      highest.part[v] = top;
    }
    return carry;
  }
};

void attend(const AttentionTile& tile) {
  const Index depth = tile.depth;
  auto* queries = reinterpret_cast<TileRow*>(tile.scratch);
  TileRow* weighted = queries + depth;
  __builtin_memset(tile.scratch, 0, 2 * depth * sizeof(TileRow));
  for (Index q = 0; q < tile.queryCount; ++q) {
    for (Index d = 0; d < depth; ++d) {
      tile.scratch[d * queryTile + q] =
          tile.queries[q * tile.queryStride + d] * (tile.scale * log2e);
    }
  }

  Softmax softmax{};
  for (Vector& part : softmax.highest.part) part = splat(-__builtin_inff());
  TileRow scores[keyBlock];
  for (Index first = 0; first < tile.keyCount; first += keyBlock) {
    const Index count = tile.keyCount - first < keyBlock ? tile.keyCount - first : keyBlock;
    multiply({tile.keys + first * depth, depth, 1}, count, queries, depth, nullptr, scores);
    const TileRow carry = softmax.absorb(scores, count);
    multiply({tile.values + first * depth, 1, depth}, depth, scores, count, &carry, weighted);
  }

  for (Index d = 0; d < depth; ++d) {
    for (Index v = 0; v < tileVectors; ++v) weighted[d].part[v] /= softmax.total.part[v];
  }
  const float* results = tile.scratch + depth * queryTile;
  for (Index q = 0; q < tile.queryCount; ++q) {
    for (Index d = 0; d < depth; ++d)
      tile.output[q * tile.outputStride + d] = results[d * queryTile + q];
  }
}

void momentsAboutFirstRow(const float* x, Index rows, Index columns, float* sums, float* squares) {
  for (Index c = 0; c < columns; ++c) sums[c] = squares[c] = 0;
  for (Index r = 1; r < rows; ++r) {
    for (Index c = 0; c < columns; c += lanes) {
      const Index left = columns - c;
      const Vector difference = load(x + r * columns + c, left) - load(x + c, left);
      store(sums + c, load(sums + c, left) + difference, left);
      store(squares + c, load(squares + c, left) + difference * difference, left);
    }
  }
}

void scaleColumns(const float* x, float* y, Index rows, Index columns, const float* scale,
                  const float* offset, bool withSilu) {
  for (Index r = 0; r < rows; ++r) {
    for (Index c = 0; c < columns; c += lanes) {
      const Index left = columns - c;
      const Vector scaled =
          load(x + r * columns + c, left) * load(scale + c, left) + load(offset + c, left);
      store(y + r * columns + c, withSilu ? silu(scaled) : scaled, left);
    }
  }
}

void geglu(const float* x, float* y, Index rows, Index width) {
  for (Index r = 0; r < rows; ++r) {
    const float* row = x + 2 * r * width;
    for (Index c = 0; c < width; c += lanes) {
      const Index left = width - c;
      store(y + r * width + c, load(row + c, left) * gelu(load(row + width + c, left)), left);
    }
  }
}

}  // namespace

const Kernels kernels{queryTile, attend, momentsAboutFirstRow, scaleColumns, geglu, &panelKernels};

}  // namespace gesso::cpu::GESSO_INSTRUCTIONS
// NOLINTEND(modernize-avoid-c-arrays)
