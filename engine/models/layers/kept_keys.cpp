#include "engine/models/layers/kept_keys.h"

#include <cmath>
#include <utility>

#include "engine/ops/arithmetic.h"
#include "engine/ops/matrices.h"
#include "engine/ops/offloading.h"
#include "engine/ops/reduction.h"

namespace gesso {
namespace {

// The regular Hadamard matrix of ConvRot, of the largest size that divides a
// head. It is its own inverse, and spreads a few huge channels over the others.
Tensor hadamardWithin(std::int64_t headWidth) {
  std::int64_t size = 256;
  while (headWidth % size != 0) size /= 4;
  std::vector<float> matrix(size * size, 1 / std::sqrt(static_cast<float>(size)));
  for (std::int64_t i = 0; i < size * size; ++i) {
    for (std::int64_t digit = 1; digit < size; digit *= 4) {
      if (i / size / digit % 4 + i % size / digit % 4 == 3) matrix[i] = -matrix[i];
    }
  }
  return ops::fromValues(matrix, {size, size});
}

// Codes run from its negative up to it, and are stored with it added.
double largestCode(int bits) { return (1 << (bits - 1)) - 1; }

}  // namespace

KeptKeys::KeptKeys(RunContext& run, const KeyKeeping& keeping, std::int64_t headWidth,
                   std::int64_t layers)
    : device_(run.device()),
      place_(device_),
      bits_(keeping.bits),
      headWidth_(headWidth),
      layers_(layers) {
  using enum KeyKeeping::Place;
  const std::int64_t rung = keeping.place == Nowhere ? 3 : run.parts(Split::Keys, 3);
  keepsAny_ = rung < 3;
  if (keeping.place == Host || (keeping.place == Any && rung == 2)) place_ = {};
  if (bits_ > 0) hadamard_ = run.place(hadamardWithin(headWidth), Precision::Full);
}

void KeptKeys::add(const KeysAndValues& layer) {
  for (const Tensor& x : {layer.keys, layer.values}) {
    Stored& stored = stored_.emplace_back(packed(x));
    stored.scales = ops::movedTo(place_, stored.scales);
    if (place_.isHost()) {
      stored.numbers = ops::movedTo(place_, stored.numbers);
      continue;
    }
    // Each by itself would lie between activations that come and go, and strand the pages around
    // it.
    Shape all = stored.numbers.shape();
    const std::int64_t rows = std::exchange(all.front(), 2 * layers_ * all.front());
    if (!block_) block_.emplace(all);
    const std::int64_t start = (std::ssize(stored_) - 1) * rows;
    block_->add(stored.numbers, {start});
    stored.numbers = ops::slice(block_->whole(), 0, start, rows);
  }
}

KeysAndValues KeptKeys::at(std::size_t layer) const {
  return {unpacked(stored_.at(2 * layer)), unpacked(stored_.at(2 * layer + 1))};
}

KeysAndValues KeptKeys::asIfKept(const KeysAndValues& layer) const {
  return {unpacked(packed(layer.keys)), unpacked(packed(layer.values))};
}

Tensor KeptKeys::rotated(const Tensor& x) const {
  return ops::reshape(ops::matrixProduct(ops::reshape(x, {-1, hadamard_.size(0)}), hadamard_),
                      {-1, headWidth_});
}

KeptKeys::Stored KeptKeys::packed(const Tensor& x) const {
  if (bits_ == 0) return {.numbers = x};
  const double largest = largestCode(bits_);
  Tensor codes = rotated(ops::convert(x, DType::Float32));
  const Tensor scales =
      ops::clamp(ops::power(ops::largest(codes * codes, {1}), 0.5) / largest, 1e-30, HUGE_VAL);
  codes = codes / scales;
  codes = ops::round(codes);
  codes = codes + largest;
  // A byte holds a code from each half of the head.
  if (const std::int64_t half = headWidth_ / 2; bits_ == 4)
    codes = ops::addScaled(ops::slice(codes, 1, 0, half), ops::slice(codes, 1, half, half), 16);
  return {ops::convert(codes, DType::UInt8), scales, x.shape(), x.dtype()};
}

Tensor KeptKeys::unpacked(const Stored& stored) const {
  Tensor x = ops::movedTo(device_, stored.numbers);
  if (bits_ == 0) return x;
  x = ops::convert(x, DType::Float32);
  if (bits_ == 4) {
    const Tensor high = ops::round((x + -7.5) / 16);
    x = ops::concat(ops::addScaled(x, high, -16), high, 1);
  }
  x = x + -largestCode(bits_);
  x = x * ops::movedTo(device_, stored.scales);
  return ops::reshape(ops::convert(rotated(x), stored.dtype), stored.shape);
}

}  // namespace gesso
