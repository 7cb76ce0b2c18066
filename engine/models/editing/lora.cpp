#include "engine/models/editing/lora.h"

#include <cmath>

namespace gesso {
namespace {

using File = std::shared_ptr<const WeightFile>;
using Kind = LoraLayer::Kind;

Formula factorOf(const File& file, const LoraFactor& factor) {
  Formula up = formula::stored(file, factor.up);
  if (factor.down.empty()) return up;
  return formula::product(factor.upIsTransposed ? formula::transposed(up) : up,
                          formula::stored(file, factor.down),
                          factor.core.empty() ? nullptr : formula::stored(file, factor.core));
}

Formula changeOf(const File& file, const LoraLayer& layer) {
  Formula first = factorOf(file, layer.factors.front());
  if (layer.factors.size() == 1) return first;
  const Formula second = factorOf(file, layer.factors.back());
  return layer.kind == Kind::Hadamard ? formula::hadamard(first, second)
                                      : formula::kronecker(first, second);
}

double scaleOf(const WeightFile& file, const LoraLayer& layer) {
  if (layer.alpha.empty() || layer.rank == 0) return 1;
  const double alpha = file.scalar(layer.alpha);
  if (!std::isfinite(alpha)) {
    throw badInput("{} is damaged: `{}` is not a number. Download it again.",
                   file.header().path.string(), layer.alpha);
  }
  return alpha / static_cast<double>(layer.rank);
}

// With magnitudes by row, ComfyUI divides by the rows' lengths before the change. PEFT, whose files
// it reads as plain LoRAs, divides by those after.
Lengths lengthsOf(const WeightFile& file, const LoraLayer& layer) {
  if (layer.hasPeftMagnitudes) return Lengths::RowsAfter;
  return file.entry(layer.magnitudes).shape.front() == layer.rows ? Lengths::RowsBefore
                                                                  : Lengths::InputsAfter;
}

// `weight` is the rows of the layer from `firstRow` on.
Formula changed(const File& file, const LoraLayer& layer, const Formula& weight,
                std::int64_t firstRow, double strength) {
  Formula change = formula::rows(changeOf(file, layer), firstRow, weight->rows);
  if (layer.kind == Kind::Replacement) return change;
  const double scale = scaleOf(*file, layer);
  if (layer.magnitudes.empty()) return formula::sum({{weight}, {change, scale * strength}});
  Formula magnitudes = formula::stored(file, layer.magnitudes);
  if (weight->rows < layer.rows) magnitudes = formula::rows(magnitudes, firstRow, weight->rows);
  return formula::rescaled(weight, {formula::widened(change, weight->columns), scale}, magnitudes,
                           lengthsOf(*file, layer), strength);
}

}  // namespace

void applyLora(const File& lora, std::span<const LoraMatch::Pair> pairs, double strength,
               EditedWeights& weights) {
  if (strength == 0) return;
  for (const LoraMatch::Pair& pair : pairs) {
    std::int64_t row = 0;
    for (const NamedTensor* weight : pair.weights) {
      if (pair.layer.kind == Kind::BiasOnly) break;
      weights.set(*weight, changed(lora, pair.layer, weights.formulaOf(*weight), row, strength));
      row += weight->rows();
    }
    row = 0;
    for (const NamedTensor* bias : pair.biases) {
      const Formula change =
          formula::rows(formula::stored(lora, pair.layer.biasChange), row, bias->rows());
      weights.set(*bias, formula::sum({{weights.formulaOf(*bias)}, {change, strength}}));
      row += bias->rows();
    }
  }
}

}  // namespace gesso
