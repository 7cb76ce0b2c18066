#include "engine/ops/fused_checks.h"
#include "engine/ops/noise.h"
#include "engine/ops/normalization.h"
#include "tests/gpu/gpu_tests.h"
#include "tests/parity/golden.h"

namespace gesso::test {
namespace {

using fused::Operator;

// The reference is LibTorch's plain operators on the CPU in fp64, which no kernel of ours takes.
class FusedChecks {
 public:
  FusedChecks(const Rig& rig, DType dtype, const char* name, double tolerance)
      : rig_(rig),
        device_(rig.backend.compute().device),
        dtype_(dtype),
        name_(name),
        tolerance_(tolerance) {}

  void run() {
    for (const Operator which :
         {Operator::GroupNorm, Operator::Geglu, Operator::ModulatedNorm, Operator::RotatedNorm,
          Operator::Dequantise, Operator::ExpandCodes, Operator::OneRowProduct}) {
      rig_.report.check(
          fused::isTrusted(which, device_, dtype_),
          formatted("kernel {} passes its own check in {}", static_cast<int>(which), name_));
    }
    // Widths on both sides of a pack and of a thread group's round of them.
    check("GEGLU", {2, 14, 16, 530},
          [&](const Input& in, std::int64_t width) { return ops::geglu(in({3, 5, width})); });
    check("modulated layer norm", {3, 8, 255, 256, 3072}, [&](const Input& in, std::int64_t width) {
      const Tensor x = in({2, 5, width});
      const Tensor scale = in({2, 1, width});
      return ops::modulatedNorm(x, scale, in({1, 1, width}), 1e-6);
    });
    check("RMS norm", {3, 8, 130, 2560}, [&](const Input& in, std::int64_t width) {
      const Tensor x = in({2, 3, 3 * width});
      return ops::rmsNorm(x, in({width}), 1e-6);
    });
    check("RMS norm with rotary embedding", {8, 24, 128}, [&](const Input& in, std::int64_t width) {
      const Tensor x = in({2, 7, 6 * width});
      const Tensor weight = in({2 * width});
      const Tensor cosines = ops::convert(in({7, 1, width / 2}), DType::Float32);
      const Tensor sines = ops::convert(in({7, 1, width / 2}), DType::Float32);
      return ops::rmsNorm(x, weight, 1e-6, ops::Rotation{cosines, sines});
    });
    for (const std::int64_t side : {1, 9, 190}) {
      check(formatted("group norm over {0}×{0}", side), side > 9 ? Shape{12} : Shape{12, 32, 140},
            [&](const Input& in, std::int64_t width) {
              const Tensor x = in({2, side, side, width});
              const Tensor weight = in({width});
              const Tensor bias = in({width});
              return ops::groupNorm(x, weight, bias, {2, 1e-5, Activation::Silu}, in({2, width}));
            });
    }
    dequantisesAsTheCpuDoes(Operator::Dequantise);
    dequantisesAsTheCpuDoes(Operator::ExpandCodes);
  }

 private:
  using Input = std::function<Tensor(const Shape&)>;

  // Whole tensors, and then slices of wider ones that start one number in.
  void check(const std::string& what, const Shape& widths,
             const std::function<Tensor(const Input&, std::int64_t)>& work) {
    double worst = 0;
    for (const std::int64_t width : widths) {
      for (const std::int64_t start : {0, 1}) {
        const auto resultOn = [&](Device device, DType dtype) {
          NoiseGenerator random(width, {});
          const Input input = [&](Shape shape) {
            const std::int64_t wanted = std::exchange(shape.back(), shape.back() + 3 * start);
            const Tensor rounded = ops::convert(random.normal(shape) + 2.0, dtype_);
            return ops::slice(ops::transfer(rounded, device, dtype), -1, start, wanted);
          };
          return ops::toHost(work(input, width));
        };
        worst =
            std::max(worst, relativeError(resultOn(device_, dtype_), resultOn({}, DType::Float64)));
      }
    }
    rig_.report.atMost(worst, tolerance_, formatted("{} in {}", what, name_));
  }

  void dequantisesAsTheCpuDoes(Operator which) {
    const std::vector<Tensor> expected = fused::probe(which, {}, DType::Float64);
    const std::vector<Tensor> actual = fused::probe(which, device_, dtype_);
    double worst = 0;
    for (std::size_t i = 0; i < expected.size(); ++i)
      worst = std::max(worst, relativeError(ops::toHost(actual.at(i)), ops::toHost(expected[i])));
    rig_.report.atMost(worst, tolerance_,
                       formatted("{} kinds of stored weight in {}", expected.size(), name_));
  }

  const Rig& rig_;
  Device device_;
  DType dtype_;
  const char* name_;
  double tolerance_;
};

}  // namespace

// In 16 bits only the result is rounded, which is by half of its last place.
void fusedKernels(const Rig& rig) {
  FusedChecks(rig, DType::Float32, "fp32", 1e-5).run();
  FusedChecks(rig, DType::Float16, "fp16", 5e-4).run();
  if (const Compute compute = rig.backend.compute();
      compute.device.kind != Device::Kind::Cuda || compute.halfWithFullRange == DType::BFloat16)
    FusedChecks(rig, DType::BFloat16, "bf16", 4e-3).run();
}

}  // namespace gesso::test
