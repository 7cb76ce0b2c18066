#pragma once

#include <span>

#include "engine/ops/decoding.h"

// Products with a weight that is as its file has it. Kernels that multiply in a stored type belong
// here, chosen by each part's CodedType or Quantisation.
namespace gesso::ops {

// As linear(), with a weight of `parts` joined along the first dimension. Each stretch of its rows
// is used while it is still in the cache, and the whole is never expanded, which suits few inputs.
Tensor linearFromStored(const Tensor& x, std::span<const StoredTensor> parts, const Tensor& bias,
                        const Tensor& residual = {});

// The same for one row in fp32, with nothing expanded at all where a kernel reads the stored type.
// It rounds otherwise than a product with the expanded weight does.
Tensor linearOfOneRow(const Tensor& x, std::span<const StoredTensor> parts, const Tensor& bias,
                      const Tensor& residual = {});

}  // namespace gesso::ops
