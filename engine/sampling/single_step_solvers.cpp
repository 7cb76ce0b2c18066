#include <array>
#include <cmath>

#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
#include "engine/sampling/solvers.h"

namespace gesso::solvers {
namespace {

Mix slopeAt(Step& step, const Mix& x, double sigma) { return (x - step.denoise(x, sigma)) / sigma; }

// Part of the way in λ, rounded as ComfyUI rounds it: Brownian noise depends on the last bit.
float levelBetween(double from, double to, double fraction) {
  const float start = ops::logarithm(static_cast<float>(from));
  const float way = static_cast<float>(fraction) * (ops::logarithm(static_cast<float>(to)) - start);
  return ops::exponentials(std::array{start + way}).front();
}

// In the logarithm of the signal-to-noise ratio, which pure noise does not have.
double rectifiedHalfway(double from, double to) {
  if (from >= 1) return 0.9999;
  return 1 / (1 + std::sqrt((1 - from) / from * (1 - to) / to));
}

// Gonzalez et al., 2023. Every stage starts from x, and continues the noise of the last.
class SeedsStages {
 public:
  explicit SeedsStages(Step& step) : step_(step), h_(std::log(step.from / step.to)) {}

  double levelAt(double fraction) const { return step_.from * std::exp(-fraction * h_); }
  double exponentAt(double fraction) const { return -fraction * h_ * (step_.options.eta + 1); }

  Mix advance(double fraction, const Mix& clean) {
    const double fading = (reached_ - fraction) * h_ * step_.options.eta;
    noise_ = noise_ * std::exp(fading) + step_.noise(std::sqrt(-std::expm1(2 * fading)));
    reached_ = fraction;
    return towards(step_.x, clean, std::exp(exponentAt(fraction))) + noise_ * levelAt(fraction);
  }

 private:
  Step& step_;
  double h_;
  double reached_ = 0;
  Mix noise_;
};

// The second estimate is made `along` the step.
Mix twoStages(Step& step, double along, bool usesPhi2) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  SeedsStages stages(step);
  const Mix later = step.denoise(stages.advance(along, clean), stages.levelAt(along));
  if (!usesPhi2) return stages.advance(1, later + (clean - later) * (1 - 0.5 / along));
  const double z = stages.exponentAt(1);
  return stages.advance(1, clean) - (later - clean) * (z * phi(2, z) / along);
}

}  // namespace

Mix euler(Step& step) {
  return towards(step.x, step.denoise(step.x, step.from), step.to / step.from);
}

Mix eulerAncestral(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  const auto [down, up, gain] = ancestral(step);
  if (down == 0) return clean;
  return towards(step.x, clean, down / step.from) * gain + step.noise(up);
}

Mix eulerCfgPlusPlus(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  const auto [down, up, gain] = ancestral(step.from, step.to, step.options.eta);
  return clean + (step.x - step.anchor()) * (down / step.from) + step.noise(up);
}

// ComfyUI's first form of CFG++, whose slope counts the guidance twice.
Mix eulerCfgPlusPlusAlternative(Step& step) {
  const Mix clean = step.denoise(step.x, step.from);
  return step.x + (step.x + step.anchor() - clean * 2) * (step.to / step.from - 1);
}

// Ho et al., 2020, whose posterior is the ancestral step.
Mix ddpm(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  const double left = std::pow(step.to / step.from, 2);
  return towards(step.x, clean, left) + step.noise(step.to * std::sqrt(1 - left));
}

Mix lcm(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  const SamplerOptions& options = step.options;
  const double along = static_cast<double>(step.index) /
                       static_cast<double>(std::max<std::size_t>(step.sigmas.size() - 2, 1));
  const double deviation = step.to * std::lerp(options.firstGain, options.lastGain, along);
  if (options.mostDeviations == 0) return clean + step.noise(deviation);
  const Tensor noise = step.noise(1).value();
  if (!noise.defined()) return clean;  // In a rehearsal.
  const Tensor limit = ops::deviation(noise, {0, 1, 2, 3}) * options.mostDeviations;
  return clean + Mix(ops::clamp(noise / limit, -1, 1) * limit) * deviation;
}

// Algorithm 1 of Karras et al., 2022.
Mix heun(Step& step) {
  if (step.to == 0) return euler(step);
  const double length = step.to - step.from;
  const Mix first = slopeAt(step, step.x, step.from);
  return step.x + (first + slopeAt(step, step.x + first * length, step.to)) * (length / 2);
}

// Looks up to two levels ahead, and trusts a slope there by how noisy the level is.
Mix heunPlusPlus(Step& step) {
  std::size_t ahead = 0;
  while (ahead < 2 && step.sigmas[step.index + ahead + 1] != step.sigmas.back()) ++ahead;
  const Mix first = slopeAt(step, step.x, step.from);
  Mix blend = first;
  Mix slope = first;
  Mix x = step.x;
  for (std::size_t i = 1; i <= ahead; ++i) {
    const double level = step.sigmas[step.index + i];
    x += slope * (level - step.sigmas[step.index + i - 1]);
    slope = slopeAt(step, x, level);
    blend += (slope - first) * (level / (static_cast<double>(ahead + 1) * step.sigmas.front()));
  }
  return step.x + blend * (step.to - step.from);
}

// The slope halfway in λ.
Mix dpm2(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  const auto [down, up, gain] = ancestral(step);
  if (down == 0) return clean;
  const double middle = std::sqrt(step.from * down);
  const Mix slope = slopeAt(step, towards(step.x, clean, middle / step.from), middle);
  return (step.x + slope * (down - step.from)) * gain + step.noise(up);
}

// Lu et al., 2022: as many estimates as the schedule has steps, spent on steps of up to third order
// that are even in λ. It stops at the last level above 0.
Mix dpmFast(Step& step) {
  const std::size_t estimates = step.sigmas.size() - 1;
  const std::size_t steps = estimates / 3 + 1;
  const std::size_t left = estimates - std::min(3 * step.index, estimates - 1);
  const std::size_t order = left == 3 ? 2 : std::min<std::size_t>(left, 3);
  const double lowest = step.sigmas[step.sigmas.back() > 0 ? estimates : estimates - 1];
  const double h = std::log(step.sigmas.front() / lowest) / static_cast<double>(steps);
  const double from = step.sigmas.front() * std::exp(-h * static_cast<double>(step.index));
  const Mix first = slopeAt(step, step.x, from);
  const auto level = [&](double r) { return from * std::exp(-r * h); };
  const auto straight = [&](double r) { return step.x + first * (level(r) - from); };
  if (order == 1) return straight(1);
  if (order == 2) return step.x + slopeAt(step, straight(0.5), level(0.5)) * (level(1) - from);
  const auto bent = [&](double r, const Mix& slope, double slopeAlong) {
    return straight(r) - (slope - first) * (level(r) * r / slopeAlong * r * h * phi(2, r * h));
  };
  const Mix second = slopeAt(step, straight(1.0 / 3), level(1.0 / 3));
  return bent(1, slopeAt(step, bent(2.0 / 3, second, 1.0 / 3), level(2.0 / 3)), 2.0 / 3);
}

// Algorithm 1 of DPM-Solver++ (Lu et al., 2022).
Mix dpmpp2s(Step& step) {
  const Mix clean = step.denoise(step.x, step.from);
  // ComfyUI's CFG++ variant has no form for a rectified flow.
  const bool isRectified = step.levels.isRectified() && !step.sampler.is(Sampler::CfgPlusPlus);
  const auto [down, up, gain] =
      isRectified ? ancestral(step) : ancestral(step.from, step.to, step.options.eta);
  const auto start = [&] {
    return step.sampler.is(Sampler::CfgPlusPlus) ? step.x + clean - step.anchor() : step.x;
  };
  Mix x = clean;
  if (down > 0) {
    const double middle =
        isRectified ? rectifiedHalfway(step.from, down) : std::sqrt(step.from * down);
    const Mix halfway = step.denoise(towards(start(), clean, middle / step.from), middle);
    x = towards(start(), halfway, down / step.from);
  }
  return step.to > 0 ? x * gain + step.noise(up) : x;
}

Mix dpmppSde(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  const auto reach = [&](double level, const Mix& target) {
    const auto [down, up, gain] = ancestral(step.from, level, step.options.eta);
    return towards(step.x, target, down / step.from) + step.noise(up, step.from, level);
  };
  const double middle = levelBetween(step.from, step.to, step.options.midpoint);
  const Mix second = step.denoise(reach(middle, clean), middle);
  return reach(step.to, clean + (second - clean) / (2 * step.options.midpoint));
}

Mix seeds2(Step& step) { return twoStages(step, step.options.midpoint, step.options.usesPhi2); }
Mix exponentialHeun(Step& step) { return twoStages(step, 1, true); }

Mix seeds3(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  SeedsStages stages(step);
  const auto bent = [&](double r, const Mix& later, double laterAlong) {
    const double z = stages.exponentAt(r);
    return stages.advance(r, clean) - (later - clean) * (r / laterAlong * z * phi(2, z));
  };
  const Mix second = step.denoise(stages.advance(1.0 / 3, clean), stages.levelAt(1.0 / 3));
  const Mix third = step.denoise(bent(2.0 / 3, second, 1.0 / 3), stages.levelAt(2.0 / 3));
  return bent(1, third, 2.0 / 3);
}

}  // namespace gesso::solvers
