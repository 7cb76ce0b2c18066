#include "engine/ops/decoding.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>

#include "engine/formats/tensors/coding.h"
#include "engine/ops/coded_matrices.h"
#include "engine/ops/copy_stream.h"
#include "engine/ops/fused_operators.h"
#include "engine/ops/native.h"
#include "engine/ops/weighted.h"

namespace gesso {
namespace {

using Kind = Quantisation::Kind;

// Some blocks, one a row, and the fields in them.
class Blocks {
 public:
  explicit Blocks(at::Tensor bytes) : bytes_(std::move(bytes)) {}

  at::Tensor bytes(std::int64_t start, std::int64_t count) const {
    return bytes_.narrow(1, start, count);
  }
  at::Tensor signedBytes(std::int64_t start, std::int64_t count) const {
    return bytes(start, count).view(at::kChar).to(at::kFloat);
  }
  at::Tensor half(std::int64_t start) const {
    return bytes(start, 2).view(at::kHalf).to(at::kFloat);
  }

  // Numbers of `bits` each. Every `run` bytes give their lowest bits first, then the next.
  at::Tensor fields(std::int64_t start, std::int64_t count, int bits, std::int64_t run) const {
    const at::Tensor runs = bytes(start, count).unflatten(1, {-1, run});
    std::vector<at::Tensor> planes;
    for (int shift = 0; shift < 8; shift += bits) planes.push_back(runs.bitwise_right_shift(shift));
    return at::stack(planes, 2).flatten(1).bitwise_and_((1 << bits) - 1);
  }

 private:
  at::Tensor bytes_;
};

// low + high · 2^lowBits
at::Tensor joinedBits(const at::Tensor& low, const at::Tensor& high, int lowBits) {
  return low.add(high, 1 << lowBits);
}

// (integers − zero) · scale + offset, with a scale and an offset for each equal part of a block.
at::Tensor scaledParts(const at::Tensor& integers, int zero, const at::Tensor& scales,
                       const at::Tensor& offsets = {}) {
  const at::Tensor values = integers.to(at::kFloat).view({integers.size(0), scales.size(1), -1});
  if (zero != 0) values.sub_(zero);
  values.mul_(scales.unsqueeze(2));
  return offsets.defined() ? values.add_(offsets.unsqueeze(2)) : values;
}

// Q4_K and Q5_K pack eight scales and eight minima, of 6 bits each, into 12 bytes.
at::Tensor withSixBitScales(const Blocks& blocks, const at::Tensor& integers) {
  const at::Tensor lowOfLast = blocks.fields(12, 4, 4, 4);
  const auto eight = [&](std::int64_t which) {
    const at::Tensor first = blocks.bytes(4 + 4 * which, 4);
    const at::Tensor last =
        joinedBits(lowOfLast.narrow(1, 4 * which, 4), first.bitwise_right_shift(6), 4);
    return at::cat({first.bitwise_and(63), last}, 1).to(at::kFloat).mul_(blocks.half(2 * which));
  };
  const at::Tensor scales = eight(0);
  return scaledParts(integers, 0, scales, eight(1).neg_());
}

at::Tensor dequantise(const Blocks& b, Kind kind) {
  switch (kind) {
    case Kind::Q4:
      return scaledParts(b.fields(2, 16, 4, 16), 8, b.half(0));
    case Kind::Q4Offset:
      return scaledParts(b.fields(4, 16, 4, 16), 0, b.half(0), b.half(2));
    case Kind::Q5:
      return scaledParts(joinedBits(b.fields(6, 16, 4, 16), b.fields(2, 4, 1, 1), 4), 16,
                         b.half(0));
    case Kind::Q5Offset:
      return scaledParts(joinedBits(b.fields(8, 16, 4, 16), b.fields(4, 4, 1, 1), 4), 0, b.half(0),
                         b.half(2));
    case Kind::Q8:
      return scaledParts(b.signedBytes(2, 32), 0, b.half(0));
    case Kind::K2: {
      const at::Tensor both = b.fields(0, 16, 4, 16).to(at::kFloat);
      return scaledParts(b.fields(16, 64, 2, 32), 0, both.narrow(1, 0, 16).mul(b.half(80)),
                         both.narrow(1, 16, 16).mul(b.half(82)).neg_());
    }
    case Kind::K3: {
      const at::Tensor scales = joinedBits(b.fields(96, 8, 4, 8), b.fields(104, 4, 2, 4), 4);
      return scaledParts(joinedBits(b.fields(32, 64, 2, 32), b.fields(0, 32, 1, 32), 2), 4,
                         scales.to(at::kFloat).sub_(32).mul_(b.half(108)));
    }
    case Kind::K4:
      return withSixBitScales(b, b.fields(16, 128, 4, 32));
    case Kind::K5:
      return withSixBitScales(b, joinedBits(b.fields(48, 128, 4, 32), b.fields(16, 32, 1, 32), 4));
    case Kind::K6:
      break;
  }
  return scaledParts(joinedBits(b.fields(0, 128, 4, 64), b.fields(128, 64, 2, 32), 4), 32,
                     b.signedBytes(192, 16).mul_(b.half(208)));
}

// Of `data`'s own elements.
std::int64_t storedInGranule(const StoredTensor& stored) {
  if (stored.coding) return stored.coding->rowBytes();
  return stored.quantisation != nullptr ? stored.quantisation->blockBytes : 1;
}

Tensor emptyOn(Device device, const Shape& shape, DType dtype) {
  return wrap(at::empty(shape, at::dtype(nativeType(dtype)).device(nativeDevice(device))));
}

}  // namespace

std::int64_t StoredTensor::granule() const {
  if (coding) return coding->columns;
  return quantisation != nullptr ? quantisation->blockElements : 1;
}

std::int64_t StoredTensor::elements() const {
  const auto stored = static_cast<std::int64_t>(data.bytes() / elementBytes(data.dtype()));
  return stored / storedInGranule(*this) * granule();
}

StoredTensor StoredTensor::slice(std::int64_t start, std::int64_t count) const {
  const std::int64_t each = storedInGranule(*this);
  StoredTensor part = *this;
  part.data = ops::slice(data, 0, start / granule() * each, count / granule() * each);
  if (coding && start > 0) {
    Coding later = *coding;
    later.firstRow += start / granule();
    part.coding = std::make_shared<const Coding>(std::move(later));
  }
  return part;
}

namespace ops {

void decodeInto(const Tensor& place, const StoredTensor& stored) {
  if (stored.isPlain()) {
    unwrap(place).copy_(unwrap(stored.data).view(place.shape()));
    return;
  }
  if (fused::decodeInto(place, stored)) return;
  if (stored.coding) return expandCodes(place, stored);
  const std::int64_t stretch = stretchElements(place.device());
  const at::Tensor from = unwrap(stored.data).view({-1});
  const at::Tensor to = unwrap(place).view({-1});
  const Quantisation* blocks = stored.quantisation;
  for (std::int64_t start = 0; start < to.size(0); start += stretch) {
    const std::int64_t length = std::min(stretch, to.size(0) - start);
    const at::Tensor values =
        blocks == nullptr
            ? from.narrow(0, start, length).to(at::kFloat, false, /*copy=*/true).mul_(stored.scale)
            : dequantise(Blocks(from.view({-1, blocks->blockBytes})
                                    .narrow(0, start / blocks->blockElements,
                                            length / blocks->blockElements)),
                         blocks->kind);
    to.narrow(0, start, length).copy_(values.view({-1}));
    if (!to.is_meta()) continue;
    // The other stretches take no more room. Each is written as fp32, scaled and read.
    noteWork({.bytes = 16 * static_cast<double>(to.size(0) - length)});
    return;
  }
}

Tensor decode(const StoredTensor& stored, DType dtype) {
  Tensor values = emptyOn(stored.data.device(), {stored.elements()}, dtype);
  decodeInto(values, stored);
  return values;
}

Tensor decodeRows(const StoredTensor& table, std::int64_t width, const Tensor& ids, DType dtype) {
  Shape shape = ids.shape();
  shape.push_back(width);
  if (table.coding) {
    Tensor values = emptyOn(table.data.device(), shape, dtype);
    expandCodes(values, table, ids);
    return values;
  }
  const Tensor bytes = reshape(viewAs(table.data, DType::UInt8), {table.elements() / width, -1});
  StoredTensor rows = table;
  rows.data = viewAs(lookUp(bytes, ids, DType::UInt8), table.data.dtype());
  return reshape(decode(rows, dtype), shape);
}

}  // namespace ops

}  // namespace gesso
