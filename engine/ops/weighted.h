#pragma once

#include "engine/ops/tensor.h"

namespace gesso {

// What a weight is for, which decides how it is laid out on a device.
enum class WeightForm : std::uint8_t {
  Plain,
  Linear,       // [out, in]
  Convolution,  // [out, in, 3, 3]
  Table,        // Rows to look up. It stays in its stored type, since few rows are read.
};

// Operators that take a weight. `bias` and `residual` may be undefined; both are added to the
// result.
namespace ops {

// A stored weight as its operator wants it: on the device, in the compute type, and packed.
Tensor prepareWeight(const Tensor& stored, WeightForm form, Device device, DType dtype);

// x: [..., in]
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const Tensor& residual = {});

struct ConvolutionGeometry {
  std::int64_t stride = 1;
  std::int64_t padding = 1;
};

// x: [batch, height, width, in]
Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                   ConvolutionGeometry geometry, const Tensor& residual = {});

// The table's rows at `ids`: [...ids, width].
Tensor lookUp(const Tensor& table, const Tensor& ids, DType dtype);

}  // namespace ops
}  // namespace gesso
