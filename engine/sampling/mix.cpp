#include "engine/sampling/mix.h"

#include <algorithm>

#include "engine/ops/arithmetic.h"

namespace gesso {

Tensor Mix::value() const {
  if (terms_.empty() || !terms_.front().tensor.defined()) return {};
  const auto& [first, weight] = terms_.front();
  if (terms_.size() == 1 && weight == 1) return first;
  Tensor sum = first * weight;
  for (const Term& term : std::span(terms_).subspan(1))
    sum = ops::addScaled(sum, term.tensor, term.weight);
  return sum;
}

Mix& Mix::operator+=(const Mix& other) {
  for (const Term& term : other.terms_) {
    const auto same = std::ranges::find(terms_, term.tensor.native(),
                                        [](const Term& held) { return held.tensor.native(); });
    if (same == terms_.end()) {
      terms_.push_back(term);
    } else {
      same->weight += term.weight;
    }
  }
  return *this;
}

Mix Mix::operator+(const Mix& other) const {
  Mix sum = *this;
  sum += other;
  return sum;
}

Mix Mix::operator-(const Mix& other) const { return *this + other * -1; }

Mix Mix::operator*(double factor) const {
  Mix product = *this;
  for (Term& term : product.terms_) term.weight *= factor;
  return product;
}

Mix Mix::operator/(double divisor) const { return *this * (1 / divisor); }

}  // namespace gesso
