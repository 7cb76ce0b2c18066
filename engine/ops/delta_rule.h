#pragma once

#include "engine/ops/tensor.h"

// Gated DeltaNet's linear attention (Yang et al., 2024). Every tensor is in fp32.
namespace gesso::ops {

struct DeltaInputs {
  // [batch, tokens, key heads, key width]. They are normalised here, and neighbouring heads share
  // each of them.
  Tensor query;
  Tensor key;
  Tensor value;     // [batch, tokens, heads, value width]
  Tensor logDecay;  // [batch, tokens, heads]: the logarithm of α,
  Tensor strength;  // and β.
};

// For each token in turn: S ← αS, then S ← S + βk(v − Sᵀk)ᵀ, and the result is Sᵀq / √(key width).
// `state` is S, [batch · heads, key width, value width], and is changed in place. The result has
// the shape of `value`.
Tensor gatedDeltaRule(const DeltaInputs& inputs, const Tensor& state);

// −exp(logRate) · softplus(step + stepBias), as Mamba 2 has it.
Tensor logDecayOf(const Tensor& step, const Tensor& stepBias, const Tensor& logRate);

}  // namespace gesso::ops
