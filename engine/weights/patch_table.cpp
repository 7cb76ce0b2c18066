#include "engine/weights/patch_table.h"

#include <algorithm>

namespace gesso {
namespace {

using Kind = Expression::Kind;

std::string keyOf(const WeightDescription& weight, const std::string& contents) {
  return formatted("{} {} {} {}", contents, formatShape(weight.shape),
                   static_cast<int>(weight.form), static_cast<int>(weight.precision));
}

// `kernel` is the side of a convolution, or 0 for a linear layer.
Weight factorOf(const Formula& factor, std::int64_t kernel, const WeightDescription& layer) {
  const Formula& stored = factor->kind == Kind::Rows ? factor->operands[0] : factor;
  WeightDescription weight{.file = stored->file,
                           .parts = {stored->name},
                           .shape = {factor->rows, factor->columns},
                           .form = kernel > 0 ? WeightForm::Convolution : WeightForm::Linear,
                           .precision = layer.precision};
  if (kernel > 0)
    weight.shape = {factor->rows, factor->columns / (kernel * kernel), kernel, kernel};
  if (factor != stored) return computedWeight(weight, {factor});
  weight.key = keyOf(weight, stored->key);
  return std::make_shared<const WeightDescription>(std::move(weight));
}

// A stored tensor, or rows of one.
bool needsNoArithmetic(const Formula& x) {
  return (x->kind == Kind::Rows ? x->operands[0] : x)->kind == Kind::Stored;
}

std::optional<SidePath> sidePathFor(const WeightDescription& weight,
                                    const formula::Addend& addend) {
  const std::vector<Formula>& factors = addend.term->operands;
  const bool convolves = weight.form == WeightForm::Convolution;
  if ((!convolves && weight.form != WeightForm::Linear) || addend.term->kind != Kind::Product ||
      !std::ranges::all_of(factors, needsNoArithmetic) ||
      (convolves && weight.shape[2] != weight.shape[3]))
    return std::nullopt;
  const bool hasCore = factors.size() > 2;
  if (hasCore && (!convolves || factors[1]->columns != weight.shape[1])) return std::nullopt;
  const std::int64_t kernel = convolves ? weight.shape[2] : 0;
  SidePath path{.scale = addend.factor};
  path.up = factorOf(factors[0], 0, weight);
  path.down = factorOf(factors[1], hasCore ? 0 : kernel, weight);
  path.weights = {path.down, path.up};
  if (hasCore) path.weights.push_back(path.core = factorOf(factors[2], kernel, weight));
  return path;
}

}  // namespace

const Patch* findPatch(const WeightPatches& patches, const WeightDescription& weight) {
  if (!patches) return nullptr;
  const auto found = patches->patches.find(weight.key);
  return found == patches->patches.end() ? nullptr : &found->second;
}

Patch patchFor(const Weight& weight, std::span<const Formula> before,
               std::span<const Formula> after) {
  Patch patch{weight, std::ssize(after)};
  std::vector<Formula> pieces;
  bool isComputed = false;
  for (std::int64_t i = 0; i < patch.pieces; ++i) {
    std::vector<formula::Addend> rest;
    for (const formula::Addend& addend : formula::addendsOf(after[i])) {
      if (std::optional<SidePath> path = sidePathFor(*weight, addend)) {
        path->piece = i;
        patch.sidePaths.push_back(std::move(*path));
      } else {
        rest.push_back(addend);
      }
    }
    if (rest.empty()) rest.push_back({formula::widened(before[i], after[i]->columns), 0});
    isComputed = pieces.emplace_back(formula::sum(rest))->key != before[i]->key || isComputed;
  }
  if (isComputed) patch.weight = computedWeight(*weight, std::move(pieces));
  return patch;
}

Weight computedWeight(const WeightDescription& model, std::vector<Formula> pieces) {
  WeightDescription weight = model;
  if (weight.form == WeightForm::Linear) weight.shape[1] = pieces.front()->columns;
  std::string contents;
  for (const Formula& piece : pieces) contents += piece->key;
  weight.key = keyOf(weight, contents);
  weight.keptType.reset();  // A small change would be lost to a coarse stored type.
  std::vector<Formula> ingredients = formula::ingredientsOf(pieces);
  weight.recipe = std::make_shared<const Recipe>(Recipe{std::move(pieces), std::move(ingredients)});
  return std::make_shared<const WeightDescription>(std::move(weight));
}

}  // namespace gesso
