#include "engine/execution/calibration.h"

#include <array>
#include <chrono>

#include "engine/ops/arithmetic.h"
#include "engine/ops/attention.h"
#include "engine/ops/runtime.h"
#include "engine/planning/cards.h"

namespace gesso {
namespace {

class Calibration {
 public:
  explicit Calibration(Backend& backend)
      : backend_(backend),
        compute_(backend.compute()),
        isGpu_(compute_.device.kind == Device::Kind::Cuda),
        batch_(isGpu_ ? 8 : 1) {}

  Rates measure() const {
    Rates rates{.overlaps = isGpu_};
    if (!isGpu_) rates.freshBytes = freshBytes();
    rates.matrixFlops = productFlops({1280, 640}, WeightForm::Linear);
    rates.convolutionFlops = productFlops({640, 640, 3, 3}, WeightForm::Convolution);
    const Tensor tokens = filled({batch_, 2048, 320});
    rates.attentionFlops = 4 * 2048 * 2048 * 320.0 * static_cast<double>(batch_) *
                           perSecond([&] { ops::attention(tokens, tokens, tokens, 8); });
    const Tensor large = filled({8 << 20});
    rates.bytes = 2 * static_cast<double>(large.bytes()) * perSecond([&] { large * 2; });
    const Tensor small = filled({64});
    rates.operations = perSecond([&] { small + small; }) / 2;  // A layer costs more to launch.
    measureLoading(rates);
    return rates;
  }

 private:
  // Before anything else has used memory and given it back.
  double freshBytes() const {
    constexpr std::int64_t bytes = 128 << 20;
    const auto start = std::chrono::steady_clock::now();
    ops::zeros({bytes}, DType::UInt8, compute_.device);
    return bytes / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  Tensor filled(const Shape& shape) const {
    return ops::zeros(shape, compute_.half, compute_.device) + 0.01;
  }

  // The best of a few rounds, each long enough to time.
  double perSecond(const std::function<void()>& work) const {
    constexpr double roundSeconds = 0.01;
    work();
    double best = 0;
    for (int rounds = 0, count = 1; rounds < 2;) {
      backend_.lastingFault();  // Waits for the device.
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < count; ++i) work();
      backend_.lastingFault();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      best = std::max(best, count / took.count());
      if (took.count() < roundSeconds) {
        count *= 4;
      } else {
        ++rounds;
      }
    }
    return best;
  }

  WeightLayout layoutFor(const Shape& shape, WeightForm form, const Tensor& x) const {
    WeightLayout layout{shape, form, compute_.device, compute_.half};
    layout.packing = ops::packingFor(layout, x);
    return layout;
  }

  double productFlops(const Shape& shape, WeightForm form) const {
    const bool convolves = form == WeightForm::Convolution;
    const Tensor x = filled({batch_, 32, 32, shape[1]});
    const Tensor weight = ops::prepareWeight(filled(shape), layoutFor(shape, form, x));
    const auto flops = static_cast<double>(2 * batch_ * 32 * 32 * shape[0] * shape[1]);
    return convolves ? 9 * flops * perSecond([&] { ops::convolution(x, weight, {}, {}); })
                     : flops * perSecond([&] { ops::linear(x, weight, {}); });
  }

  void measureLoading(Rates& rates) const {
    const Shape shape{1280, 640, 3, 3};
    const Tensor stored = ops::zeros(shape, DType::Float16);
    const auto bytes = static_cast<double>(stored.bytes());
    if (compute_.device.isHost()) {
      const WeightLayout layout = layoutFor(shape, WeightForm::Convolution, filled({2, 8, 8, 640}));
      rates.busBytes = rates.diskBytes =
          bytes * perSecond([&] { ops::prepareWeight(stored, layout); });
      return;
    }
    const Tensor file = ops::viewAs(ops::reshape(stored, {-1}), DType::UInt8);
    const Tensor pinned = backend_.pinnedBuffer(stored.bytes());
    rates.diskBytes = bytes * perSecond([&] { ops::copyBytes(pinned, file); });
    rates.busBytes =
        bytes * perSecond([&] { ops::transfer(pinned, compute_.device, DType::UInt8); });
  }

  Backend& backend_;
  Compute compute_;
  bool isGpu_;
  std::int64_t batch_;
};

}  // namespace

Rates calibrate(Backend& backend) { return Calibration(backend).measure(); }

Rates assumedRates(const Backend& backend) {
  if (backend.compute().device.kind == Device::Kind::Cuda) return defaultCard().rates();
  const double flops = 6e10 * ops::threadCount();
  return {flops, flops, flops, 1e10, 2e5, 2e9, 1e10};
}

}  // namespace gesso
