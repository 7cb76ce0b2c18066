#pragma once

#include "engine/ops/decoding.h"

// Matrices of a CodedType, expanded by LibTorch's own operators. It is what the fused kernel is
// checked against, and serves the sizes that the kernel does not.
namespace gesso::ops {

// Writes the rows at `ids`, or all of them if that is undefined, into the packed `place`.
void expandCodes(const Tensor& place, const StoredTensor& stored, const Tensor& ids = {});

// What all of its values are multiplied by, the rotation's normalisation included.
float commonScaleOf(const StoredTensor& stored);

}  // namespace gesso::ops
