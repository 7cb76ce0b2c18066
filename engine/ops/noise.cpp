#include "engine/ops/noise.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/ops/randn.h>

#include "engine/ops/native.h"

namespace gesso {

struct NoiseGenerator::State {
  at::Device device;
  at::Generator generator;
};

NoiseGenerator::NoiseGenerator(std::uint64_t seed, Device device) {
  const at::Device where = nativeDevice(device);
  at::Generator generator = where.is_cpu() || where.is_meta()
                                ? at::detail::createCPUGenerator()
                                : at::globalContext()
                                      .getAcceleratorHooksInterface(where.type())
                                      .getNewGenerator(where.index());
  generator.set_current_seed(seed);
  state_ = std::make_unique<State>(State{where, std::move(generator)});
}

NoiseGenerator::~NoiseGenerator() = default;

std::string NoiseGenerator::position() const {
  const at::Tensor bytes = state_->generator.get_state();
  return {static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes()};
}

void NoiseGenerator::moveTo(std::string_view position) {
  state_->generator.set_state(
      unwrap(ops::overMemory(position.data(), {std::ssize(position)}, DType::UInt8, nullptr))
          .clone());
}

Tensor NoiseGenerator::normal(const Shape& shape) {
  return wrap(at::randn(shape, state_->generator, at::dtype(at::kFloat).device(state_->device)));
}

}  // namespace gesso
