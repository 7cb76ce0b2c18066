#include "engine/ops/cpu/kernels.h"

#include <numbers>

#include "engine/ops/cpu/simd/kernel_vectors.h"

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
// Several tiles share each block of keys, which is then read from memory only once.
constexpr Index mostQueries = 64;
constexpr Index keyBlock = 48;

using IntVector = std::int32_t __attribute__((vector_size(lanes * sizeof(float))));

constexpr float log2e = std::numbers::log2e_v<float>;

constexpr float hidden = -__builtin_inff();  // The score of a key that a mask hides.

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
#pragma GCC unroll 4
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
  template <bool isMasked>
  TileRow absorb(TileRow* scores, Index count) {
    // powerOfTwo() never reaches 0, and the difference of two hidden scores is NaN.
    const auto weightOf = [](Vector score, Vector top) {
      Vector weight = powerOfTwo(score - top);
      if constexpr (isMasked) weight = score == hidden ? Vector{} : weight;
      return weight;
    };
    TileRow carry{};
    for (Index v = 0; v < tileVectors; ++v) {
      Vector top = highest.part[v];
      for (Index j = 0; j < count; ++j) top = larger(top, scores[j].part[v]);
      Vector sum{};
      for (Index j = 0; j < count; ++j) {
        scores[j].part[v] = weightOf(scores[j].part[v], top);
        sum += scores[j].part[v];
      }
      carry.part[v] = weightOf(highest.part[v], top);
      total.part[v] = total.part[v] * carry.part[v] + sum;
      highest.part[v] = top;
    }
    return carry;
  }
};

// The scores of one tile of queries for one block of keys.
struct ScoreBlock {
  TileRow* scores;
  Index firstQuery;
  Index queries;
  Index firstKey;
  Index keys;

  float& at(Index query, Index key) const { return reinterpret_cast<float*>(scores + key)[query]; }

  // score = change(score, the mask's number), on one score or on a vector of them.
  template <typename Number, typename Change>
  void apply(const MaskRows<Number>& mask, Change change) const {
    if (mask.data == nullptr) return;
    const Number* corner = mask.data + firstQuery * mask.queryStride + firstKey * mask.keyStride;
    if (mask.queryStride == 0) {
      for (Index j = 0; j < keys; ++j) {
        for (Vector& part : scores[j].part) part = change(part, corner[j * mask.keyStride]);
      }
      return;
    }
    for (Index q = 0; q < queries; ++q) {
      for (Index j = 0; j < keys; ++j)
        at(q, j) = change(at(q, j), corner[q * mask.queryStride + j * mask.keyStride]);
    }
  }

  void applyMasks(const AttentionTask& task) const {
    apply(task.bias, [](auto score, float bias) { return score + bias * log2e; });
    apply(task.allowed, [](auto score, std::uint8_t isAllowed) {
      return isAllowed != 0 ? score : hidden - decltype(score){};
    });
    for (Index j = 0; task.isCausal && j < keys; ++j) {
      const Index earlierQueries = firstKey + j - task.firstQueryPosition - firstQuery;
      for (Index q = 0; q < earlierQueries && q < queries; ++q) at(q, j) = hidden;
    }
  }
};

template <bool isMasked>
void attendTiles(const AttentionTask& task) {
  const Index depth = task.depth;
  const Index tiles = (task.queryCount + queryTile - 1) / queryTile;
  // Each tile has its queries, and then its weighted values.
  const auto queriesOf = [&](Index tile) {
    return reinterpret_cast<TileRow*>(task.scratch) + 2 * depth * tile;
  };
  const auto placeOf = [&](Index q) {
    return task.scratch + 2 * depth * (q - q % queryTile) + q % queryTile;
  };
  __builtin_memset(task.scratch, 0, tiles * 2 * depth * sizeof(TileRow));
  for (Index q = 0; q < task.queryCount; ++q) {
    for (Index d = 0; d < depth; ++d)
      placeOf(q)[d * queryTile] = task.queries[q * task.queryStride + d] * (task.scale * log2e);
  }

  Softmax softmaxes[mostQueries / queryTile]{};
  for (Softmax& softmax : softmaxes) {
    for (Vector& part : softmax.highest.part) part = splat(-__builtin_inff());
  }
  TileRow scores[keyBlock];
  const Index keyCount =
      isMasked && task.isCausal ? task.firstQueryPosition + task.queryCount : task.keyCount;
  for (Index first = 0; first < keyCount; first += keyBlock) {
    const Index count = keyCount - first < keyBlock ? keyCount - first : keyBlock;
    for (Index tile = 0; tile < tiles; ++tile) {
      multiply({task.keys + first * depth, depth, 1}, count, queriesOf(tile), depth, nullptr,
               scores);
      if constexpr (isMasked) {
        const Index left = task.queryCount - tile * queryTile;
        ScoreBlock{scores, tile * queryTile, left < queryTile ? left : queryTile, first, count}
            .applyMasks(task);
      }
      const TileRow carry = softmaxes[tile].template absorb<isMasked>(scores, count);
      multiply({task.values + first * depth, 1, depth}, depth, scores, count, &carry,
               queriesOf(tile) + depth);
    }
  }

  for (Index tile = 0; tile < tiles; ++tile) {
    if constexpr (isMasked) {
      // A query that saw no key has summed only zeros, and keeps them.
      for (Vector& total : softmaxes[tile].total.part) total = total == 0 ? splat(1) : total;
    }
    for (Index d = 0; d < depth; ++d) {
      for (Index v = 0; v < tileVectors; ++v)
        queriesOf(tile)[depth + d].part[v] /= softmaxes[tile].total.part[v];
    }
  }
  for (Index q = 0; q < task.queryCount; ++q) {
    for (Index d = 0; d < depth; ++d)
      task.output[q * task.outputStride + d] = placeOf(q)[(depth + d) * queryTile];
  }
}

void attend(const AttentionTask& task) {
  if (task.isCausal || task.allowed.data != nullptr || task.bias.data != nullptr) {
    attendTiles<true>(task);
  } else {
    attendTiles<false>(task);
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

// ½x(1 + tanh u) is x times the sigmoid of 2u.
void tanhGelu(const float* x, float* y, Index count) {
  constexpr float gain =
      2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float> * log2e;
  for (Index i = 0; i < count; i += lanes) {
    const Vector value = load(x + i, count - i);
    const Vector exponent = gain * (value + 0.044715F * value * value * value);
    store(y + i, value / (1.0F + powerOfTwo(-larger(exponent, splat(-100)))), count - i);
  }
}

}  // namespace

const Kernels kernels{mostQueries,     attend,      momentsAboutFirstRow, scaleColumns,
                      geglu,           tanhGelu,    expandCodes,          dotWithFloats,
                      dotWithBFloat16, dotWithInt8, &panelKernels};

}  // namespace gesso::cpu::GESSO_INSTRUCTIONS
// NOLINTEND(modernize-avoid-c-arrays)
