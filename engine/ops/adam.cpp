#include "engine/ops/adam.h"

#include <cmath>

#include "engine/ops/native.h"

namespace gesso::ops {

void takeAdamStep(const Tensor& weight, const Tensor& mean, const Tensor& meanSquare,
                  const Tensor& gradient, const AdamStep& step) {
  constexpr double firstDecay = 0.9;
  constexpr double secondDecay = 0.999;
  constexpr double epsilon = 1e-8;
  const auto warmth = [&](double decay) { return 1 - std::pow(decay, step.number); };
  const double scale = step.gradientScale;
  const at::Tensor g = unwrap(gradient);
  const at::Tensor m = unwrap(mean).mul_(firstDecay).add_(g, (1 - firstDecay) * scale);
  const at::Tensor v =
      unwrap(meanSquare).mul_(secondDecay).addcmul_(g, g, (1 - secondDecay) * scale * scale);
  unwrap(weight)
      .mul_(1 - step.learningRate * step.weightDecay)
      .addcdiv_(m, v.sqrt().div_(std::sqrt(warmth(secondDecay))).add_(epsilon),
                -step.learningRate / warmth(firstDecay));
}

}  // namespace gesso::ops
