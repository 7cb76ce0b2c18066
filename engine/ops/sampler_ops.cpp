#include "engine/ops/sampler_ops.h"

#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/ops/empty.h>

#include <cmath>
#include <numbers>

#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/native.h"

namespace gesso::ops {

Tensor philoxNormal(std::uint64_t seed, std::uint64_t draw, const Shape& shape) {
  const at::Tensor noise = at::empty(shape, at::dtype(at::kFloat).device(nativeDevice({})));
  if (noise.is_meta()) return wrap(noise);
  constexpr double unit = 0x1p-32;
  constexpr double turn = 2 * std::numbers::pi_v<float>;
  auto* values = noise.data_ptr<float>();
  // Each element has a sequence of its own, and takes one half of a Box–Muller pair.
  for (std::int64_t i = 0; i < noise.numel(); ++i) {
    at::Philox4_32 bits(seed, i, draw);
    const double radius = std::sqrt(-2 * std::log((bits() + 0.5) * unit));
    values[i] = static_cast<float>(radius * std::sin((bits() + 0.5) * unit * turn));
  }
  return wrap(noise);
}

Tensor upload(const Tensor& x, Device device) {
  if (DryRun::isActive() || !x.device().isHost() || device.kind != Device::Kind::Cuda)
    return transfer(x, device, DType::Float32);
  // LibTorch keeps the pinned copy until the device has read it.
  return wrap(unwrap(x).pin_memory().to(nativeDevice(device), at::kFloat, /*non_blocking=*/true));
}

Tensor reaches(const Tensor& x, double threshold) {
  return wrap(unwrap(x).ge(threshold).to(at::kFloat));
}

std::vector<float> powers(std::span<const float> values, double exponent) {
  const DryRun::Pause forReal;
  const Uncounted likeTheVector;
  return toFloats(wrap(unwrap(fromValues(values, {-1})).pow(exponent)));
}

}  // namespace gesso::ops
