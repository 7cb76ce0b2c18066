#include "engine/memory/run_context.h"

#include <algorithm>
#include <stdexcept>

#include "engine/ops/dry_run.h"
#include "engine/weights/patch_table.h"

namespace gesso {
namespace {

Weight patched(const RunContext& run, const Weight& weight) {
  const Patch* patch = findPatch(run.patches(), *weight);
  return patch != nullptr ? patch->weight : weight;
}

}  // namespace

Tensor Lease::operator[](const Weight& weight) const {
  return weight ? take(weight, plainLayout(weight)) : Tensor();
}

Tensor Lease::packedFor(const Weight& weight, const Tensor& x,
                        ops::ConvolutionGeometry geometry) const {
  WeightLayout layout = plainLayout(weight);
  layout.packing = ops::packingFor(layout, x, geometry);
  return take(weight, layout);
}

WeightLayout Lease::plainLayout(const Weight& weight) const {
  if (std::ranges::find(group_, weight) == group_.end())
    throw std::logic_error("`" + weight->parts.front() + "` is not in this lease.");
  return {weight->shape, weight->form, run_.device(),
          patched(run_, weight)->keptType.value_or(run_.dtype(weight->precision))};
}

Tensor Lease::take(const Weight& weight, const WeightLayout& layout) const {
  if (run_.parts(Split::Layers, 2) > 1) return run_.weights_.acquire(patched(run_, weight), layout);
  std::string name = layout.name();
  for (const Held& held : held_) {
    if (held.weight == weight && held.layout == name) return held.tensor;
  }
  Tensor tensor = run_.weights_.acquire(patched(run_, weight), layout);
  held_.push_back({weight, std::move(name), tensor});
  return tensor;
}

Lease RunContext::lease(const WeightGroup& group) {
  throwIfCancelled();
  weights_.beginBlock();
  return {*this, group};
}

void RunContext::throwIfCancelled() const {
  if (settings_.blocksStarted != nullptr) ++*settings_.blocksStarted;
  if (settings_.stop.stop_requested()) throw Cancelled();
}

RunContext RunContext::with(const WeightPatches& patches) const {
  RunContext patched(weights_, settings_);
  patched.patches_ = patches;
  return patched;
}

std::int64_t RunContext::parts(Split split, std::int64_t most) {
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
