#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/sampling/solvers.h"

namespace gesso::solvers {

Mix towards(const Mix& x, const Mix& clean, double left) { return x * left + clean * (1 - left); }

// In fp32 like ComfyUI's, since `down` loses most of its digits in a long step.
Ancestral ancestral(double from, double to, double eta) {
  if (eta == 0) return {to, 0};
  const auto level = static_cast<float>(to);
  const auto before = static_cast<float>(from * from);
  const auto after = static_cast<float>(to * to);
  if (after > before) return {0, to};
  const float up =
      std::min(level, static_cast<float>(eta) * std::sqrt(after * (before - after) / before));
  return {std::sqrt(after - static_cast<float>(static_cast<double>(up) * up)), up};
}

Ancestral ancestral(const Step& step) {
  const double eta = step.options.eta;
  if (!step.levels.isRectified() || eta == 0) return ancestral(step.from, step.to, eta);
  const double down = std::clamp(step.to * (1 + (step.to / step.from - 1) * eta), 0.0, step.to);
  const double gain = down == step.to ? 1 : (1 - step.to) / (1 - down);
  return {down, std::sqrt(std::max(step.to * step.to - std::pow(down * gain, 2), 0.0)), gain};
}

double phi(int k, double z) {
  if (k == 0) return std::exp(z);
  if (std::abs(z) > 1) return (phi(k - 1, z) - 1 / std::tgamma(k)) / z;
  double sum = 0;
  double term = 1 / std::tgamma(k + 1);
  for (int n = 1; n <= 20; ++n) {
    sum += term;
    term *= z / (n + k);
  }
  return sum;
}

std::vector<double> quadratureWeights(std::span<const double> nodes,
                                      std::span<const double> moments) {
  std::vector<double> weights(nodes.size());
  for (std::size_t j = 0; j < nodes.size(); ++j) {
    std::vector<double> basis{1};  // Lagrange's polynomial for this node, by rising power.
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      if (k == j) continue;
      basis.push_back(0);
      for (std::size_t p = basis.size(); p-- > 0;)
        basis[p] = ((p > 0 ? basis[p - 1] : 0) - nodes[k] * basis[p]) / (nodes[j] - nodes[k]);
    }
    weights[j] = std::inner_product(basis.begin(), basis.end(), moments.begin(), 0.0);
  }
  return weights;
}

}  // namespace gesso::solvers
