#pragma once

#include <functional>

#include "engine/ops/tensor.h"

namespace gesso::ops {

// Reverse-mode differentiation. LibTorch's own would keep every weight that it saw until the
// backward pass, and has no dry run. An operator records itself if one of its inputs is tracked,
// and one that has no gradient refuses such an input.

// While it lives, operators on its thread record nothing, or record again.
class Recording {
 public:
  explicit Recording(bool isOn);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  static bool isOn();

 private:
  bool wasOn_;
};

// A tensor whose gradient goes to `sink`.
Tensor tracked(const Tensor& value, std::function<void(const Tensor& gradient)> sink);
Tensor detached(const Tensor& x);

// A weight that the backward pass asks for `again`, and so does not keep.
Tensor borrowed(const Tensor& weight, std::function<Tensor()> again);

// Gradient checkpointing: keeps nothing of what `compute` does, and does it again on the way back.
Tensor recomputed(std::function<Tensor()> compute);

// Gives each sink its part of the gradient, and uses the record up.
void backward(const Tensor& output, const Tensor& gradient);

}  // namespace gesso::ops
