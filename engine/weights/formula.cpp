#include "engine/weights/formula.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "engine/ops/arithmetic.h"
#include "engine/ops/matrices.h"
#include "engine/ops/reduction.h"

namespace gesso::formula {
namespace {

using Kind = Expression::Kind;
using Reader = std::function<Tensor(const Expression&)>;

Formula sealed(Expression x) {
  constexpr std::int64_t mostSteps = 1000;
  std::string text = formatted("{} {} {} {} {}", static_cast<int>(x.kind), x.rows, x.columns,
                               x.firstRow, static_cast<int>(x.lengths));
  if (x.file) text += formatted(" {} {}", x.file->stamp(), x.name);
  for (const double factor : x.factors) text += formatted(" {:a}", factor);
  for (const Formula& operand : x.operands) {
    text += " " + operand->key;
    x.steps += operand->steps;
  }
  if (x.steps > mostSteps) {
    throw badInput(
        "So many merges and LoRAs change one weight that it takes over {} steps to compute. Save "
        "part of the chain with CheckpointSave, and load that.",
        mostSteps);
  }
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  x.key = formatted("{:016x}{:016x}", hash.high64, hash.low64);
  return std::make_shared<const Expression>(std::move(x));
}

void gather(const Formula& x, std::vector<Formula>& found) {
  for (const Formula& operand : x->operands) gather(operand, found);
  const auto isSame = [&](const Formula& other) { return other->key == x->key; };
  if (x->kind == Kind::Stored && std::ranges::none_of(found, isSame)) found.push_back(x);
}

Tensor valueOf(const Formula& x, const Reader& read) {
  return ops::convert(evaluate(x, read), DType::Float32);
}

// A product's rounding may depend on its operands' alignment, which in a file is anything.
Tensor alignedValueOf(const Formula& x, const Reader& read) { return ops::copy(valueOf(x, read)); }

// [a, b, c] to [a, c, b].
Tensor swapLast(const Tensor& x, std::int64_t a, std::int64_t b) {
  return ops::permute(ops::reshape(x, {a, b, -1}), {0, 2, 1});
}

Tensor evaluateProduct(const Expression& x, const Reader& read) {
  Tensor down = alignedValueOf(x.operands[1], read);
  if (x.operands.size() > 2) {
    const std::int64_t outer = x.operands[2]->rows;
    const std::int64_t inner = down.size(0);
    const Tensor core = swapLast(alignedValueOf(x.operands[2], read), outer, inner);
    down = ops::matrixProduct(ops::reshape(core, {-1, inner}), down);
    down = ops::reshape(swapLast(down, outer, core.size(1)), {outer, -1});
  }
  return ops::matrixProduct(alignedValueOf(x.operands[0], read), down);
}

Tensor evaluateRescaled(const Expression& x, const Reader& read) {
  constexpr double epsilon = 0x1p-23;
  const Formula& magnitudes = x.operands[2];
  const bool byInput = x.lengths == Lengths::InputsAfter;
  const std::int64_t inputs = byInput ? magnitudes->rows * magnitudes->columns : 1;
  const Shape shape{x.rows, inputs, x.columns / inputs};
  const Tensor before = ops::reshape(valueOf(x.operands[0], read), shape);
  Tensor after =
      ops::addScaled(before, ops::reshape(valueOf(x.operands[1], read), shape), x.factors[0]);
  const Tensor& measured = x.lengths == Lengths::RowsBefore ? before : after;
  const Tensor squares = ops::sum(measured * measured, {byInput ? 0 : 1, 2});
  const Tensor lengths = ops::power(squares, 0.5) + epsilon;
  const Tensor gains = ops::reshape(valueOf(magnitudes, read), lengths.shape()) / lengths;
  after = after * (gains * x.factors[1]);
  return ops::addScaled(after, before, 1 - x.factors[1]);
}

Tensor evaluateAnyShape(const Expression& x, const Reader& read) {
  const std::vector<Formula>& operands = x.operands;
  switch (x.kind) {
    case Kind::Stored:
      return read(x);
    case Kind::Rows:
      return ops::slice(evaluate(operands[0], read), 0, x.firstRow, x.rows);
    case Kind::Widened: {
      const Tensor narrow = valueOf(operands[0], read);
      return ops::concat(
          narrow, ops::zeros({x.rows, x.columns - narrow.size(1)}, DType::Float32, narrow.device()),
          1);
    }
    case Kind::Transposed:
      // In two dimensions, LibTorch would take a buffer that a dry run does not see.
      return swapLast(valueOf(operands[0], read), 1, x.columns);
    case Kind::Product:
      return evaluateProduct(x, read);
    case Kind::Hadamard: {
      const Tensor first = valueOf(operands[0], read);
      return first * valueOf(operands[1], read);
    }
    case Kind::Kronecker: {
      const Tensor first = ops::reshape(valueOf(operands[0], read), {operands[0]->rows, 1, -1, 1});
      return first * ops::reshape(valueOf(operands[1], read), {1, operands[1]->rows, 1, -1});
    }
    case Kind::Rescaled:
      return evaluateRescaled(x, read);
    case Kind::Sum:
      break;
  }
  Tensor total = valueOf(operands[0], read);
  if (x.factors[0] != 1) total = total * x.factors[0];
  for (std::size_t i = 1; i < operands.size(); ++i)
    total = ops::addScaled(total, valueOf(operands[i], read), x.factors[i]);
  return total;
}

}  // namespace

Formula stored(std::shared_ptr<const WeightFile> file, const std::string& name) {
  file->dtype(name);  // Refuses an unusable type now, not in the middle of a run.
  const Shape& shape = file->entry(name).shape;
  Expression x{.file = std::move(file), .name = name};
  for (std::size_t i = 0; i < shape.size(); ++i) (i == 0 ? x.rows : x.columns) *= shape[i];
  return sealed(std::move(x));
}

Formula widened(const Formula& x, std::int64_t columns) {
  return columns == x->columns ? x : sealed({Kind::Widened, x->rows, columns, {x}});
}

Formula rows(const Formula& x, std::int64_t first, std::int64_t count) {
  if (count == x->rows) return x;
  if (x->kind == Kind::Product && x->operands.size() == 2)
    return product(rows(x->operands[0], first, count), x->operands[1]);
  return sealed({.kind = Kind::Rows,
                 .rows = count,
                 .columns = x->columns,
                 .operands = {x},
                 .firstRow = first});
}

Formula transposed(const Formula& x) {
  if (x->kind == Kind::Transposed) return x->operands[0];
  return sealed({Kind::Transposed, x->columns, x->rows, {x}});
}

Formula product(const Formula& up, const Formula& down, const Formula& core) {
  if (!core) return sealed({Kind::Product, up->rows, down->columns, {up, down}});
  return sealed(
      {Kind::Product, up->rows, down->columns * (core->columns / down->rows), {up, down, core}});
}

Formula hadamard(const Formula& a, const Formula& b) {
  return sealed({Kind::Hadamard, a->rows, a->columns, {a, b}});
}

Formula kronecker(const Formula& a, const Formula& b) {
  return sealed({Kind::Kronecker, a->rows * b->rows, a->columns * b->columns, {a, b}});
}

Formula rescaled(const Formula& weight, const Addend& change, const Formula& magnitudes,
                 Lengths lengths, double strength) {
  return sealed({.kind = Kind::Rescaled,
                 .rows = weight->rows,
                 .columns = weight->columns,
                 .operands = {weight, change.term, magnitudes},
                 .factors = {change.factor, strength},
                 .lengths = lengths});
}

Formula sum(const std::vector<Addend>& addends) {
  std::int64_t columns = 0;
  for (const Addend& addend : addends) columns = std::max(columns, addend.term->columns);
  std::vector<Addend> terms;
  for (const Addend& outer : addends) {
    for (Addend inner : addendsOf(outer.term)) {
      inner.term = widened(inner.term, columns);
      auto like = std::ranges::find_if(
          terms, [&](const Addend& other) { return other.term->key == inner.term->key; });
      if (like == terms.end()) like = terms.insert(like, {inner.term, 0});
      like->factor += outer.factor * inner.factor;
    }
  }
  const Formula first = terms.at(0).term;
  std::erase_if(terms, [](const Addend& addend) { return addend.factor == 0; });
  if (terms.empty()) terms.push_back({first, 0});
  if (terms.size() == 1 && terms[0].factor == 1) return terms[0].term;
  Expression x{Kind::Sum, first->rows, first->columns};
  for (const Addend& addend : terms) {
    x.operands.push_back(addend.term);
    x.factors.push_back(addend.factor);
  }
  return sealed(std::move(x));
}

std::vector<Addend> addendsOf(const Formula& x) {
  if (x->kind != Kind::Sum) return {Addend{x}};
  std::vector<Addend> addends;
  addends.reserve(x->operands.size());
  for (std::size_t i = 0; i < x->operands.size(); ++i)
    addends.push_back({x->operands[i], x->factors[i]});
  return addends;
}

std::vector<Formula> ingredientsOf(std::span<const Formula> formulas) {
  std::vector<Formula> found;
  for (const Formula& x : formulas) gather(x, found);
  return found;
}

Tensor evaluate(const Formula& x, const Reader& read) {
  return ops::reshape(evaluateAnyShape(*x, read), {x->rows, x->columns});
}

}  // namespace gesso::formula
