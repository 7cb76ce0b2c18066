#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "engine/ops/tensor.h"

// The bridge to LibTorch, for engine/ops and the tests that check it.
namespace gesso {

struct Tensor::Native {
  at::Tensor tensor;
};

inline Tensor wrap(at::Tensor tensor) {
  return Tensor(std::make_shared<const Tensor::Native>(Tensor::Native{std::move(tensor)}));
}

inline const at::Tensor& unwrap(const Tensor& tensor) {
  TORCH_CHECK(tensor.defined(), "An operator was given an undefined tensor.");
  return tensor.native()->tensor;
}

inline std::optional<at::Tensor> unwrapOptional(const Tensor& tensor) {
  return tensor.defined() ? std::optional(unwrap(tensor)) : std::nullopt;
}

at::ScalarType nativeType(DType dtype);
at::Device nativeDevice(Device device);

// The result of a dry run: a shape and no data.
Tensor shapeOnly(const Shape& shape, const Tensor& like);

// Whether a fused CPU form may stand in for the plain one, which alone has a gradient.
template <typename... Tensors>
bool fusable(const Tensors&... inputs) {
  const auto allows = [](const Tensor& input) {
    if (!input.defined()) return true;
    const at::Tensor& tensor = unwrap(input);
    return tensor.is_cpu() && tensor.scalar_type() == at::kFloat && !tensor.requires_grad();
  };
  return (allows(inputs) && ...);
}

}  // namespace gesso
