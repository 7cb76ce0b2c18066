#include <array>
#include <cmath>

#include "engine/sampling/solvers.h"

namespace gesso::solvers {
namespace {

// This step's slope and the last ones, newest first: `order` of them, once there are so many.
std::vector<Mix> slopesOf(Step& step, std::size_t order) {
  step.denoise(step.x, step.from);
  std::vector<Mix> slopes{Mix(((step.x - step.anchor()) / step.from).value())};
  for (std::size_t i = 0; i < step.remembered(); ++i) slopes.push_back(step.past(i));
  step.remember(slopes.front(), order - 1);
  return slopes;
}

Mix weighted(const std::vector<Mix>& slopes, std::span<const double> weights) {
  Mix sum;
  for (std::size_t i = 0; i < slopes.size(); ++i) sum += slopes[i] * weights[i];
  return sum;
}

// The time of a variance-preserving process that goes from σ = 0.002 to 80 as t goes from 0.001
// to 1. ComfyUI finds the ends in fp32, which moves β by a percent.
struct PreservingTime {
  double top = std::log(80.0F * 80 + 1);
  double growth = 2 * (std::log(static_cast<float>(0.002 * 0.002 + 1)) / 1e-3 - top) / (1e-3 - 1);
  double start = top - growth / 2;

  double at(double sigma) const {
    return (std::sqrt(start * start + 2 * growth * std::log1p(sigma * sigma)) - start) / growth;
  }
  // dσ/dt
  double speed(double t) const {
    const double variance = std::expm1(growth * t * t / 2 + start * t);
    return (growth * t + start) * (variance + 1) / (2 * std::sqrt(variance));
  }
};

}  // namespace

// Integrates the polynomial in σ through the slopes.
Mix lms(Step& step) {
  const std::vector<Mix> slopes = slopesOf(step, step.options.order.value_or(4));
  if (step.to == 0) return step.anchor();
  const double length = step.to - step.from;
  std::vector<double> nodes;
  std::vector<double> moments;
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    nodes.push_back((step.before(i) - step.from) / length);
    moments.push_back(length / static_cast<double>(i + 1));
  }
  return step.x + weighted(slopes, quadratureWeights(nodes, moments));
}

// Zhang and Chen, 2022: Adams–Bashforth, as if the steps were even.
Mix ipndm(Step& step) {
  const std::vector<Mix> slopes = slopesOf(step, 4);
  if (step.to == 0) return step.anchor();
  constexpr std::array<std::array<double, 4>, 4> in24ths{
      {{24}, {36, -12}, {46, -32, 10}, {55, -59, 37, -9}}};
  return step.x + weighted(slopes, in24ths[slopes.size() - 1]) * ((step.to - step.from) / 24);
}

// The same for uneven steps, with ComfyUI's coefficients, which are not the textbook's.
Mix ipndmVariable(Step& step) {
  const std::vector<Mix> slopes = slopesOf(step, 4);
  if (step.to == 0) return step.anchor();
  const double h = step.to - step.from;
  const auto length = [&](std::size_t ago) { return step.before(ago - 1) - step.before(ago); };
  Mix slope = slopes[0];
  if (slopes.size() > 1) slope += (slopes[0] - slopes[1]) * (h / length(1) / 2);
  if (slopes.size() < 3) return step.x + slope * h;
  const double h1 = length(1);
  const double h2 = length(2);
  const Mix bend = slopes[0] - slopes[1] - (slopes[1] - slopes[2]) * (h1 / h2);
  slope += bend * ((1 - h * h / (3 * h1 * (h1 + h2))) / 2);
  if (slopes.size() < 4) return step.x + slope * h;
  const double h3 = length(3);
  const double gain =
      ((1 - h / (3 * (h + h1))) / 2 + (1 - h / (2 * (h + h1))) * h / (6 * (h + h1 + h2))) *
      (h * (h + h1) * (h + h1 + h2)) / (h1 * (h1 + h2) * (h1 + h2 + h3));
  const Mix lastBend = slopes[1] - slopes[2] * (1 + h2 / h3) + slopes[3] * (h1 / h2);
  slope += (bend - lastBend * (h1 * (h1 + h2) / (h2 * (h2 + h3)))) * gain;
  return step.x + slope * h;
}

// Zhang and Chen, 2022: the polynomial is in that time, and is summed at ComfyUI's 10,000 points.
Mix deis(Step& step) {
  const std::vector<Mix> slopes = slopesOf(step, 3);
  if (step.to == 0 || slopes.size() == 1) return step.x + slopes[0] * (step.to - step.from);
  constexpr int points = 10000;
  const PreservingTime time;
  const double start = time.at(step.from);
  const double length = time.at(step.to) - start;
  std::array<double, 3> moments{};
  for (int i = 0; i < points; ++i) {
    const double along = i / (points - 1.0);
    double term = time.speed(start + along * length) * length / points;
    for (double& moment : moments) {
      moment += term;
      term *= along;
    }
  }
  std::vector<double> nodes(slopes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    nodes[i] = (time.at(step.before(i)) - start) / length;
  return step.x + weighted(slopes, quadratureWeights(nodes, moments));
}

// Permenter and Yuan, 2024, with γ = 2.
Mix gradientEstimation(Step& step) {
  const std::vector<Mix> slopes = slopesOf(step, 2);
  Mix x(step.shown());
  if (step.to == 0) return x;
  x += slopes[0] * step.to;
  if (slopes.size() > 1) x += (slopes[0] - slopes[1]) * (step.to - step.from);
  return x;
}

}  // namespace gesso::solvers
