#pragma once

#include <vector>

#include "engine/ops/tensor.h"

namespace gesso {

// A weighted sum of tensors that is not added up yet. A solver's formula is worked out on the
// weights, in fp64, so it costs one pass over each tensor and two temporaries however long it is.
class Mix {
 public:
  Mix() = default;
  explicit Mix(Tensor tensor) : terms_{{std::move(tensor), 1}} {}

  // Undefined if it has no terms, or if they are undefined, as they are in a rehearsal.
  Tensor value() const;

  Mix& operator+=(const Mix& other);
  Mix operator+(const Mix& other) const;
  Mix operator-(const Mix& other) const;
  Mix operator*(double factor) const;
  Mix operator/(double divisor) const;

 private:
  struct Term {
    Tensor tensor;
    double weight;
  };

  std::vector<Term> terms_;
};

}  // namespace gesso
