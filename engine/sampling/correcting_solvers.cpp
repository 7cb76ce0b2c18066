#include <algorithm>
#include <cmath>

#include "engine/sampling/solvers.h"

namespace gesso::solvers {
namespace {

// Zhao et al., 2023. Its x is a level behind: a step arrives at `from`, where it makes its
// estimate, and only the last goes on to `to`.
Mix unified(Step& step, bool isSecondForm) {
  const std::size_t steps = step.sigmas.size() - 1;
  const std::size_t highestOrder = std::clamp<std::size_t>(steps - 1, 1, 3);
  Mix x = step.x;
  Mix clean;
  if (step.index == 0) {
    clean = step.denoise(x, step.from);
  } else {
    const std::size_t order = std::min({step.index, highestOrder, steps + 1 - step.index});
    const double h = std::log(step.before(1) / step.from);
    const double scale = isSecondForm ? -std::expm1(-h) : h;  // −B(h)
    const Mix last = step.past(0);
    std::vector<double> nodes;
    std::vector<Mix> rises;
    for (std::size_t i = 1; i < order; ++i) {
      nodes.push_back(std::log(step.before(1) / step.before(i + 1)) / h);
      rises.push_back((step.past(i) - last) / nodes.back());
    }
    const auto advance = [&] {
      std::vector<double> moments;
      for (int p = 1; p <= std::ssize(nodes); ++p)
        moments.push_back(h * phi(p + 1, -h) * std::tgamma(p + 1));
      const std::vector<double> weights =
          nodes.size() == 1 ? std::vector{scale / 2} : quadratureWeights(nodes, moments);
      Mix next = towards(step.x, last, std::exp(-h));
      for (std::size_t i = 0; i < rises.size(); ++i) next += rises[i] * weights[i];
      return next;
    };
    clean = step.denoise(advance(), step.from);
    nodes.push_back(1);
    rises.push_back(clean - last);
    x = advance();
  }
  step.remember(clean, highestOrder);
  if (step.index + 1 < steps) return x;
  constexpr double lowestLevel =
      0x1p-10;  // ComfyUI's 0.001, once it has been through σ² + 1 in fp32.
  if (step.to > 0) return towards(x, clean, step.to / step.from);
  // A rectified flow's picture is that much fainter there.
  return towards(x, clean, lowestLevel / step.from) /
         (step.levels.isRectified() ? 1 - lowestLevel : 1);
}

// Xue et al., 2023.
class StochasticAdams {
 public:
  explicit StochasticAdams(Step& step) : step_(step) {}

  // What the last `order` estimates add to x on the way from level `start` to the next.
  Mix integral(std::size_t start, std::size_t order) const {
    const double h = lengthFrom(start);
    const double z = -h * (1 + varianceFrom(start));
    std::vector<double> nodes;
    std::vector<double> moments;
    for (int i = 0; i < static_cast<int>(order); ++i) {
      nodes.push_back(std::log(step_.sigmas[start] / step_.before(i)) / h);
      moments.push_back(-z * phi(i + 1, z) * std::tgamma(i + 1));
    }
    if (order == 2 && step_.options.simpleSecondOrder) moments[1] = -z / 2;
    const std::vector<double> weights = quadratureWeights(nodes, moments);
    Mix sum;
    for (std::size_t i = 0; i < order; ++i) sum += step_.past(i) * weights[i];
    return sum;
  }

  // The rest of the next x, which a correction does not change.
  Mix drift(const Mix& x) const {
    const double h = lengthFrom(step_.index);
    const double variance = varianceFrom(step_.index);
    Mix rest = x * std::exp(-h * (1 + variance));
    if (variance > 0) rest += step_.noise(step_.to * std::sqrt(-std::expm1(-2 * variance * h)));
    return Mix(rest.value());
  }

 private:
  double lengthFrom(std::size_t start) const {
    return std::log(static_cast<double>(step_.sigmas[start]) / step_.sigmas[start + 1]);
  }
  // τ²
  double varianceFrom(std::size_t start) const {
    const SamplerOptions& options = step_.options;
    const double level = step_.sigmas[start + 1];
    return level <= options.noisyFrom && level >= options.noisyTo ? options.eta * options.eta : 0;
  }

  Step& step_;
};

// It remembers its last drift, and then its estimates.
Mix stochasticAdams(Step& step, bool estimatesAgain) {
  const StochasticAdams solver(step);
  const std::size_t predictorOrder = step.options.order.value_or(3);
  const std::size_t correctorOrder = step.options.correctorOrder;
  const std::size_t most = std::max(predictorOrder, correctorOrder);
  // The orders fall as the schedule nears 0.
  const std::size_t left = step.sigmas.back() > 0 ? most + 1 : step.sigmas.size() - 1 - step.index;
  const Mix lastDrift = step.index > 0 ? step.takeNewest() : Mix();
  step.remember(step.denoise(step.x, step.from), most);
  Mix x = step.x;
  if (step.index > 0 && correctorOrder > 0 && (step.to > 0 || estimatesAgain)) {
    x = lastDrift +
        solver.integral(step.index - 1, std::min({correctorOrder, step.remembered(), left}));
    if (estimatesAgain) {
      step.takeNewest();
      step.remember(step.denoise(x, step.from), most);
    }
  }
  if (step.to == 0) return step.past(0);
  // As in ComfyUI, a schedule that stops early gives the last x that was corrected.
  if (step.index + 2 == step.sigmas.size())
    return x * (step.levels.signalAt(step.from) / step.levels.signalAt(step.to));
  const Mix predicted =
      solver.integral(step.index, std::min({predictorOrder, step.remembered(), left - 1}));
  const Mix drift = solver.drift(x);
  step.remember(drift, most);
  return drift + predicted;
}

}  // namespace

Mix uniPc(Step& step) { return unified(step, false); }
Mix uniPcBh2(Step& step) { return unified(step, true); }
Mix saSolver(Step& step) { return stochasticAdams(step, step.options.estimatesAgain); }
Mix saSolverPece(Step& step) { return stochasticAdams(step, true); }

}  // namespace gesso::solvers
