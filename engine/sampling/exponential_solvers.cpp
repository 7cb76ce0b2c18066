#include <algorithm>
#include <cmath>

#include "engine/sampling/solvers.h"

namespace gesso::solvers {
namespace {

// Of the step that many ago, in λ.
double lengthOf(const Step& step, std::size_t ago) {
  return std::log(step.before(ago) / step.sigmas[step.index + 1 - ago]);
}

enum class SdeForm : std::uint8_t { Midpoint, Heun, ThirdOrder };

// DPM-Solver++ for the reverse SDE: the exact solution if the estimate is a polynomial in λ.
Mix multistepSde(Step& step, SdeForm form) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  const double h = lengthOf(step, 0);
  const double z = -h * (step.options.eta + 1);
  Mix x = towards(step.x, clean, std::exp(z));
  if (step.remembered() > 0) {
    const double last = lengthOf(step, 1) / h;
    Mix rise = (clean - step.past(0)) / last;
    if (step.remembered() > 1) {
      const double older = lengthOf(step, 2) / h;
      const Mix bend = (rise - (step.past(0) - step.past(1)) / older) / (last + older);
      rise += bend * last;
      x += bend * (-z * phi(3, z));
    }
    x += rise * (form == SdeForm::Midpoint ? -std::expm1(z) / 2 : -z * phi(2, z));
  }
  step.remember(clean, form == SdeForm::ThirdOrder ? 2 : 1);
  return x + step.noise(step.to * std::sqrt(-std::expm1(-2 * h * step.options.eta)));
}

}  // namespace

// Algorithm 2 of DPM-Solver++ (Lu et al., 2022): the estimate is extrapolated in λ.
Mix dpmpp2m(Step& step) {
  const Mix clean = step.denoise(step.x, step.from);
  const double left = step.to / step.from;
  Mix x = clean + (step.x - step.anchor()) * left;
  if (step.remembered() > 0 && step.to > 0)
    x += (clean - step.past(0)) * ((1 - left) * lengthOf(step, 0) / lengthOf(step, 1) / 2);
  step.remember(step.anchor(), 1);
  return x;
}

Mix dpmpp2mSde(Step& step) { return multistepSde(step, SdeForm::Midpoint); }
Mix dpmpp2mSdeHeun(Step& step) { return multistepSde(step, SdeForm::Heun); }
Mix dpmpp3mSde(Step& step) { return multistepSde(step, SdeForm::ThirdOrder); }

// Zhang et al., 2023: the refined exponential solver, in its second-order multistep form.
Mix res(Step& step) {
  const Mix clean = step.denoise(step.x, step.from);
  const auto [down, up, gain] = ancestral(step.from, step.to, step.options.eta);
  const double left = down / step.from;
  Mix x = clean + (step.x - step.anchor()) * left;
  if (step.remembered() > 0 && down > 0) {
    const double h = -std::log(left);
    const double last =
        std::log(step.before(1) / ancestral(step.before(1), step.from, step.options.eta).down);
    x += (step.anchor() - clean) * (1 - left);
    x += (step.anchor() - step.past(0)) * (h * h * phi(2, -h) / last);
  }
  step.remember(step.anchor(), 1);
  if (step.to > 0) x += step.noise(up);
  return x;
}

// Cui et al., 2023. Its two integrals are summed at ComfyUI's 200 points.
Mix erSde(Step& step) {
  Mix clean = step.denoise(step.x, step.from);
  if (step.to == 0) return clean;
  const auto scale = [&](double sigma) {
    const std::optional<double> exponent = step.options.noiseExponent;
    return exponent ? std::pow(sigma, *exponent) : sigma * (std::exp(std::pow(sigma, 0.3)) + 10);
  };
  const double left = scale(step.to) / scale(step.from);
  Mix x = towards(step.x, clean, left);
  if (step.remembered() > 0) {
    constexpr int points = 200;
    const double length = step.to - step.from;
    double riseWeight = length;
    double bendWeight = length * length / 2;
    for (int i = 0; i < points; ++i) {
      const double sigma = step.to - length * i / points;
      const double term = -length / points * scale(step.to) / scale(sigma);
      riseWeight += term;
      bendWeight += term * (sigma - step.from);
    }
    const Mix rise = (clean - step.past(0)) / (step.from - step.before(1));
    x += rise * riseWeight;
    if (step.remembered() > 1) {
      const Mix lastRise = (step.past(0) - step.past(1)) / (step.before(1) - step.before(2));
      x += (rise - lastRise) * (2 * bendWeight / (step.from - step.before(2)));
    }
  }
  step.remember(clean, step.options.order.value_or(3) - 1);
  return x +
         step.noise(std::sqrt(std::max(step.to * step.to - std::pow(step.from * left, 2), 0.0)));
}

}  // namespace gesso::solvers
