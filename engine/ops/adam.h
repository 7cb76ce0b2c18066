#pragma once

#include "engine/ops/tensor.h"

namespace gesso::ops {

// AdamW: Loshchilov and Hutter, 2019.
struct AdamStep {
  double learningRate = 0;
  double weightDecay = 0;
  double gradientScale = 1;
  std::int64_t number = 1;  // Of this step, from 1.
};

// All four are fp32 on one device. It changes the first three in place, so nothing may share them.
void takeAdamStep(const Tensor& weight, const Tensor& mean, const Tensor& meanSquare,
                  const Tensor& gradient, const AdamStep& step);

}  // namespace gesso::ops
