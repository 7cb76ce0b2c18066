#include "engine/memory/run_context.h"

#include <algorithm>
#include <stdexcept>

#include "engine/memory/weight_reader.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/host_loops.h"
#include "engine/ops/stored_products.h"
#include "engine/ops/tape.h"
#include "engine/weights/patch_table.h"

namespace gesso {
namespace {

Weight patched(const RunContext& run, const Weight& weight) {
  const Patch* patch = findPatch(run.patches(), *weight);
  return patch != nullptr ? patch->weight : weight;
}

// Laying a weight out for one use pays only on a larger input.
bool hasFewRows(const Tensor& x) {
  constexpr std::uint64_t fewestRowsToPack = 32;
  return x.bytes() < fewestRowsToPack * elementBytes(x.dtype()) * x.size(-1);
}

}  // namespace

Tensor Lease::operator[](const Weight& weight) const {
  if (!weight) return {};
  if (run_.trainables_ != nullptr) return forTraining(weight, plainLayout(weight));
  return take(weight, plainLayout(weight));
}

Tensor Lease::packedFor(const Weight& weight, const Tensor& x,
                        ops::ConvolutionGeometry geometry) const {
  WeightLayout layout = plainLayout(weight);
  const bool isFewRows = hasFewRows(x);
  if (run_.trainables_ != nullptr) {
    constexpr std::int64_t narrowestToPack = 64;  // Wider than a LoRA's usual rank.
    if (!isFewRows && std::min(layout.shape[0], layout.shape[1]) >= narrowestToPack)
      layout.packing = ops::packingFor(layout, x, geometry);
    return forTraining(weight, layout);
  }
  if (rows_ == Rows::Fixed && !(isFewRows && staysCompact(weight, layout))) {
    layout.packing = ops::packingFor(
        layout, x, geometry,
        weight->precision == Precision::Full ? DType::Float32 : run_.settings_.compute.factors);
  }
  return take(weight, layout);
}

Tensor Lease::linear(const Weight& weight, const Tensor& x, const Weight& bias,
                     const Tensor& residual) const {
  const WeightLayout layout = plainLayout(weight);
  const Tensor offset = (*this)[bias];
  const bool isTable = weight->form == WeightForm::Table;
  const bool isLarge = layout.shape[0] * layout.shape[1] > ops::stretchElements(layout.device);
  // As when a language model writes.
  const bool isOneToken =
      weight->precision == Precision::Full && x.shape() == Shape{1, 1, x.size(-1)};
  const auto product = isOneToken ? ops::linearOfOneRow : ops::linearFromStored;
  if (run_.trainables_ == nullptr && (isTable || isOneToken || (isLarge && hasFewRows(x))) &&
      staysCompact(weight, layout) && patched(run_, weight) == weight) {
    const Tensor bytes = hold(weight, storedLayoutOf(*weight, layout.device));
    return product(x, storedPartsIn(*weight, bytes), offset, residual);
  }
  const Tensor matrix = isTable ? (*this)[weight] : packedFor(weight, x);
  if (isTable && matrix.dtype() != x.dtype())
    return product(x, std::array{StoredTensor{matrix}}, offset, residual);
  return ops::linear(x, matrix, offset, residual);
}

Tensor Lease::lookUp(const Weight& table, const Tensor& ids) const {
  const Tensor placed = ops::transfer(ids, run_.device(), DType::Int64);
  const DType dtype = run_.dtype(table->precision);
  const WeightLayout layout = plainLayout(table);
  const WeightFile& file = *table->file;
  const std::string& name = table->parts.front();
  if (!staysCompact(table, layout) || patched(run_, table) != table ||
      table->shape[1] % file.granule(name) != 0)
    return ops::lookUp(take(table, layout), placed, dtype);

  // Only the rows that are asked for are expanded.
  const Tensor bytes = hold(table, storedLayoutOf(*table, layout.device));
  return ops::decodeRows(file.storedIn(name, bytes), table->shape[1], placed, dtype);
}

Tensor Lease::readRows(const Weight& table, const Tensor& ids) const {
  const WeightFile& file = *table->file;
  const std::string& name = table->parts.front();
  const std::int64_t width = plainLayout(table).shape[1];
  if (table->recipe || patched(run_, table) != table || width % file.granule(name) != 0 ||
      !file.isAligned(name) || !file.entry(name).strides.empty())
    return lookUp(table, ids);

  // Reading a row may map a huge page around it, so the pages are let go after every few.
  constexpr std::int64_t rowsAtOnce = 32;
  constexpr std::uint64_t hugePageBytes = 2 << 20;
  const Tensor pages = ops::scratchCharge(
      static_cast<std::int64_t>(std::min(file.compactBytes(name), rowsAtOnce * hugePageBytes)));
  const StoredTensor stored = file.stored(name);
  ops::Assembly rows({ids.size(0), width});
  for (std::int64_t start = 0; start < ids.size(0); start += rowsAtOnce) {
    const Tensor some = ops::slice(ids, 0, start, std::min(rowsAtOnce, ids.size(0) - start));
    rows.add(ops::decodeRows(stored, width, some, DType::Float32), {start});
    if (!DryRun::isActive()) file.releasePages(name);
  }
  return run_.place(rows.whole(), table->precision);
}

WeightLayout Lease::plainLayout(const Weight& weight) const {
  if (std::ranges::find(group_, weight) == group_.end())
    throw std::logic_error("`" + weight->parts.front() + "` is not in this lease.");
  return {run_.shapeOf(weight), weight->form, run_.device(),
          patched(run_, weight)->keptType.value_or(run_.dtype(weight->precision))};
}

// A GPU widens a weight in far less time than it takes to use it, while the CPU would have to pack
// it anew. Either way the numbers are the same.
bool Lease::staysCompact(const Weight& weight, const WeightLayout& layout) const {
  const bool widensCheaply = !layout.device.isHost() && weight->form != WeightForm::Plain;
  return (weight->staysCompact || widensCheaply) &&
         storedBytesOf(*patched(run_, weight)) < layout.bytes();
}

// Only the plain layout is kept, since the backward pass needs that one.
Tensor Lease::forTraining(const Weight& weight, const WeightLayout& layout) const {
  Trainables* trainables = run_.trainables_;
  Tensor value = trainables->valueOf(*weight);
  const bool isTrained = value.defined();
  if (!isTrained) value = take(weight, plainLayout(weight));
  if (layout.packing || (isTrained && layout.form == WeightForm::Convolution)) {
    value = ops::prepareWeight(value, layout);
  } else if (isTrained) {
    value = ops::convert(value, layout.dtype);
  }
  if (isTrained) {
    value = ops::tracked(value, [trainables, weight](const Tensor& gradient) {
      trainables->addGradient(*weight, gradient);
    });
  }
  return ops::borrowed(value, [run = run_, group = WeightGroup{weight}]() mutable {
    return run.lease(group)[group.front()];
  });
}

// A compact weight's expansion is an activation like any other, so the plan counts it.
Tensor Lease::take(const Weight& weight, const WeightLayout& layout) const {
  if (!staysCompact(weight, layout)) return hold(weight, layout);
  const Weight used = patched(run_, weight);
  return prepareFromStored(*used, hold(weight, storedLayoutOf(*used, layout.device)), layout);
}

Tensor Lease::hold(const Weight& weight, const WeightLayout& layout) const {
  if (run_.parts(Split::Layers, 2) > 1) return run_.weights_.acquire(patched(run_, weight), layout);
  std::string name = layout.name();
  for (const Held& held : held_) {
    if (held.weight == weight && held.layout == name) return held.tensor;
  }
  Tensor tensor = run_.weights_.acquire(patched(run_, weight), layout);
  held_.push_back({weight, std::move(name), tensor});
  return tensor;
}

Lease RunContext::lease(const WeightGroup& group, Lease::Rows rows) {
  throwIfCancelled();
  weights_.beginBlock();
  return {*this, group, rows};
}

void RunContext::showLife() const {
  if (settings_.blocksStarted != nullptr) ++*settings_.blocksStarted;
}

void RunContext::throwIfCancelled() const {
  showLife();
  if (settings_.stop.stop_requested()) throw Cancelled();
}

RunContext RunContext::with(const WeightPatches& patches) const {
  RunContext patched = *this;
  patched.patches_ = patches;
  return patched;
}

RunContext RunContext::uninterrupted() const {
  RunContext run = *this;
  run.settings_.stop = {};
  return run;
}

RunContext RunContext::training(Trainables& trainables) const {
  RunContext run = *this;
  run.trainables_ = &trainables;
  return run;
}

Tensor RunContext::recomputable(Tensor x, const std::function<Tensor(RunContext&, Tensor)>& block) {
  if (trainables_ == nullptr || !ops::Recording::isOn() || parts(Split::Recompute, 2) == 1)
    return block(*this, std::move(x));
  return ops::recomputed(
      [run = *this, x = std::move(x), block]() mutable { return block(run, x); });
}

const Shape& RunContext::shapeOf(const Weight& weight) const {
  return patched(*this, weight)->shape;
}

std::int64_t RunContext::parts(Split split, std::int64_t most) {
  // Chunks round differently, and no placement may change what is learnt.
  if (trainables_ != nullptr && split == Split::Tokens) return 1;
  weights_.noteMostParts(split, most);
  return std::max<std::int64_t>(std::min(settings_.splits[split], most), 1);
}

void RunContext::repeat(std::int64_t count, const std::function<void(std::int64_t)>& body) {
  if (count <= 2 || !DryRun::isActive()) {
    for (std::int64_t round = 0; round < count; ++round) body(round);
    return;
  }
  body(0);
  const std::size_t begun = weights_.beginRepeat();
  body(1);
  weights_.endRepeat(begun, count - 1);
}

void RunContext::inPieces(std::int64_t whole, std::int64_t parts,
                          const std::function<void(std::int64_t, std::int64_t)>& body) {
  const std::int64_t length = (whole + parts - 1) / parts;
  repeat(whole / length, [&](std::int64_t piece) { body(piece * length, length); });
  if (const std::int64_t rest = whole % length; rest > 0) body(whole - rest, rest);
}

}  // namespace gesso
