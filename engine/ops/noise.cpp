#include "engine/ops/noise.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/randn.h>

#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/native.h"

namespace gesso {

struct NoiseGenerator::State {
  Device device;
  Device drawnOn;
  at::Generator generator;
};

NoiseGenerator::NoiseGenerator(std::uint64_t seed, Device device) {
  // The simulated device has no generator of its own.
  const Device drawnOn = device.kind == Device::Kind::Cuda ? device : Device();
  const at::Device where = nativeDevice(drawnOn);
  at::Generator generator = where.is_cpu() || where.is_meta()
                                ? at::detail::createCPUGenerator()
                                : at::globalContext()
                                      .getAcceleratorHooksInterface(where.type())
                                      .getNewGenerator(where.index());
  generator.set_current_seed(seed);
  state_ = std::make_unique<State>(State{device, drawnOn, std::move(generator)});
}

NoiseGenerator::~NoiseGenerator() = default;

std::string NoiseGenerator::position() const {
  const ops::Uncounted likeTheString;
  const at::Tensor bytes = state_->generator.get_state();
  return {static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes()};
}

void NoiseGenerator::moveTo(std::string_view position) {
  if (DryRun::isActive()) return;
  const ops::Uncounted likeTheString;
  state_->generator.set_state(
      unwrap(ops::overMemory(position.data(), {std::ssize(position)}, DType::UInt8, nullptr))
          .clone());
}

Tensor NoiseGenerator::normal(const Shape& shape) {
  const auto options = at::dtype(at::kFloat).device(nativeDevice(state_->drawnOn));
  const Tensor drawn = wrap(DryRun::isActive() ? at::empty(shape, options)
                                               : at::randn(shape, state_->generator, options));
  return ops::transfer(drawn, state_->device, DType::Float32);
}

Tensor NoiseGenerator::exponential(const Shape& shape) {
  at::Tensor drawn = at::empty(shape, at::dtype(at::kFloat).device(nativeDevice(state_->drawnOn)));
  if (!DryRun::isActive()) drawn.exponential_(1, state_->generator);
  return ops::transfer(wrap(std::move(drawn)), state_->device, DType::Float32);
}

}  // namespace gesso
