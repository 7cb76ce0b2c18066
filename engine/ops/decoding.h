#pragma once

#include "engine/formats/tensors/quantisation.h"
#include "engine/ops/tensor.h"

namespace gesso {

struct Coding;

// A tensor as its file has it.
struct StoredTensor {
  Tensor data;  // Bytes, if it is quantised.
  const Quantisation* quantisation = nullptr;
  float scale = 1;
  std::shared_ptr<const Coding> coding;
  std::vector<Tensor> sides;  // With a coding: one for each role, undefined where it has none.

  std::int64_t elements() const;
  // The fewest elements that can be decoded alone: a block, or a row of codes.
  std::int64_t granule() const;
  // Of flat data, in elements. Both numbers must be whole granules.
  StoredTensor slice(std::int64_t start, std::int64_t count) const;
  bool isPlain() const { return quantisation == nullptr && !coding && scale == 1; }
};

namespace ops {

// How many of a weight's elements are expanded at once: few enough for a processor's cache, or on a
// GPU enough to be worth a launch.
inline std::int64_t stretchElements(Device device) { return device.isHost() ? 1 << 19 : 1 << 24; }

// Writes its values into `place`, which has as many elements, and is packed unless `stored` is
// plain. Arithmetic is in fp32, a stretch at a time, so it takes little room.
void decodeInto(const Tensor& place, const StoredTensor& stored);
// The same into a new tensor of one dimension.
Tensor decode(const StoredTensor& stored, DType dtype);
// Only the rows at `ids` of a table with `width` columns, which are whole granules: [...ids,
// width].
Tensor decodeRows(const StoredTensor& table, std::int64_t width, const Tensor& ids, DType dtype);

}  // namespace ops

}  // namespace gesso
