#include "engine/models/patches/guidance_adjustments.h"

#include <algorithm>
#include <complex>
#include <numbers>

#include "engine/ops/arithmetic.h"
#include "engine/ops/matrices.h"
#include "engine/ops/reduction.h"

namespace gesso {
namespace {

Tensor dotOfEachPicture(const Tensor& a, const Tensor& b) { return ops::sum(a * b, {1, 2, 3}); }

// The matrix that keeps the frequencies from −cutoff to cutoff − 1 of a row. That band is not
// symmetric, so the matrix has an imaginary part.
struct BandFilter {
  BandFilter(RunContext& run, std::int64_t length, std::int64_t cutoff) {
    const std::int64_t reach = std::min(cutoff, length / 2);
    std::vector<std::complex<double>> byDistance(length);
    for (std::int64_t distance = 0; distance < length; ++distance) {
      const double turn =
          2 * std::numbers::pi * static_cast<double>(distance) / static_cast<double>(length);
      for (std::int64_t frequency = -reach; frequency < reach; ++frequency)
        byDistance[distance] +=
            std::polar(1.0 / static_cast<double>(length), turn * static_cast<double>(frequency));
    }
    const auto matrix = [&](bool isReal) {
      std::vector<float> values(length * length);
      for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        const std::complex<double> value = byDistance[(i % length - i / length + length) % length];
        values[i] = static_cast<float>(isReal ? value.real() : value.imag());
      }
      return run.place(ops::fromValues(values, {length, length}), Precision::Full);
    };
    real = matrix(true);
    imaginary = matrix(false);
  }

  Tensor real;
  Tensor imaginary;
};

// Multiplies each row of a latent by `matrix`, and then swaps its last two dimensions.
Tensor filteredAndTurned(const Tensor& x, const Tensor& matrix) {
  const Tensor rows = ops::matrixProduct(ops::reshape(x, {-1, x.size(3)}), matrix);
  return ops::permute(ops::reshape(rows, x.shape()), {0, 1, 3, 2});
}

}  // namespace

void GuidanceOverride::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                       SamplerHooks& hooks) const {
  hooks.scales.push_back(scale_);
}

void ProjectedGuidance::attachToSampler(RunContext& run, const PassSetup& setup,
                                        SamplerHooks& hooks) const {
  std::shared_ptr<Tensor> average;
  // ComfyUI forgets the average whenever the noise rises.
  if (settings_.momentum != 0 && setup.sigmas.front() > setup.sigmas.back()) {
    average =
        std::make_shared<Tensor>(ops::zeros(setup.start.shape(), DType::Float32, run.device()));
    hooks.carried.push_back(average);
    hooks.needsWholeBatch = true;
  }
  hooks.adjustments.emplace_back([this, average](GuidanceTerms& terms) {
    const Mix difference = terms.positive - terms.negative;
    Tensor guidance = difference.value();
    if (average) guidance = *average = ops::addScaled(guidance, *average, settings_.momentum);
    if (settings_.longest > 0) {
      const Tensor inverseLength = ops::power(dotOfEachPicture(guidance, guidance), -0.5);
      guidance = guidance * ops::clamp(inverseLength * settings_.longest, 0, 1);
    }
    const Tensor positive = terms.positive.value();
    const Tensor along =
        dotOfEachPicture(guidance, positive) / (dotOfEachPicture(positive, positive) + 1e-24);
    terms.positive = terms.negative +
                     Mix(ops::addProduct(guidance, positive, along * (settings_.parallelGain - 1)));
    // The paper guides from the positive estimate, and the sampler from the negative one.
    if (terms.scale != 0) terms.positive += difference / terms.scale;
  });
}

// The two noises' main direction is the top eigenvector of their 2×2 Gram matrix, in closed form.
void TangentialDamping::attachToSampler(RunContext& /*run*/, const PassSetup& /*setup*/,
                                        SamplerHooks& hooks) const {
  hooks.adjustments.emplace_back([](GuidanceTerms& terms) {
    if (!terms.hasNegative) return;
    const Tensor positive = (Mix(terms.x) - terms.positive).value();
    const Tensor negative = (Mix(terms.x) - terms.negative).value();
    const Tensor shared = dotOfEachPicture(negative, positive);
    const Tensor excess = dotOfEachPicture(negative - positive, negative + positive) / 2;
    const Tensor spread = ops::power(excess * excess + shared * shared + 1e-30, 0.5) * 2;
    const Tensor kept =
        ops::addProduct(negative * (excess / spread + 0.5), positive, shared / spread);
    terms.negative = Mix(terms.x) - Mix(kept);
  });
}

void FrequencyScaling::attachToSampler(RunContext& run, const PassSetup& setup,
                                       SamplerHooks& hooks) const {
  hooks.adjustments.emplace_back(
      [this, down = BandFilter(run, setup.start.size(2), cutoff_),
       across = BandFilter(run, setup.start.size(3), cutoff_)](GuidanceTerms& terms) {
        if (!terms.hasNegative) return;
        const Tensor guidance = (terms.positive - terms.negative).value();
        const Mix low =
            Mix(filteredAndTurned(filteredAndTurned(guidance, across.real), down.real)) -
            Mix(filteredAndTurned(filteredAndTurned(guidance, across.imaginary), down.imaginary));
        terms.positive = terms.negative + Mix(guidance) * high_ + low * (low_ - high_);
      });
}

}  // namespace gesso
