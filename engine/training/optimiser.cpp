#include "engine/training/optimiser.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/reduction.h"

namespace gesso {

Optimiser::Optimiser(RunContext& run, const std::vector<TrainedWeight>& parameters,
                     const WeightFile* saved)
    : device_(run.device()) {
  const std::int64_t level = device_.isHost() ? 1 : run.parts(Split::State, 4);
  const auto placeFrom = [&](std::int64_t first) { return level >= first ? Device() : device_; };
  gradientsPlace_ = placeFrom(3);
  for (const TrainedWeight& parameter : parameters) {
    run.throwIfCancelled();
    const Shape& shape = parameter.handle->shape;
    const auto restored = [&](const std::string& name, Device place) {
      if (saved->entry(name).shape != shape) {
        throw badInput("{} does not fit this model. Delete it to start again.",
                       saved->header().path.string());
      }
      Tensor value = ops::transfer(ops::copy(saved->view(name)), place, DType::Float32);
      saved->releasePages(name);
      return value;
    };
    const auto moment = [&](const char* kind) {
      return saved != nullptr ? restored(kind + parameter.name, placeFrom(2))
                              : ops::zeros(shape, DType::Float32, placeFrom(2));
    };
    indices_[parameter.handle->key] = slots_.size();
    slots_.push_back({parameter.name,
                      saved != nullptr
                          ? restored(parameter.name, placeFrom(4))
                          : ops::transfer(parameter.initial(), placeFrom(4), DType::Float32),
                      moment("mean."), moment("mean_square.")});
  }
}

Tensor Optimiser::valueOf(const WeightDescription& weight) const {
  const auto found = indices_.find(weight.key);
  return found == indices_.end() ? Tensor() : onDevice(slots_[found->second].weight);
}

void Optimiser::addGradient(const WeightDescription& weight, const Tensor& gradient) {
  Slot& slot = slots_[indices_.at(weight.key)];
  Tensor total = onDevice(gradient);
  if (slot.gradient.defined()) total = total + onDevice(std::exchange(slot.gradient, {}));
  // By rows first, since one long sum rounds according to the number of threads.
  const Tensor rows = ops::reshape(total * total, {total.size(0), -1});
  slot.squaredLength = ops::sum(ops::sum(rows, {1}), {0});
  slot.gradient = ops::transfer(total, gradientsPlace_, DType::Float32);
}

double Optimiser::gradientLength() const {
  std::vector<Tensor> parts;
  for (const Slot& slot : slots_) {
    if (slot.gradient.defined()) parts.push_back(slot.squaredLength);
  }
  const Tensor all = ops::toHost(ops::concat(parts, 0));
  if (DryRun::isActive()) return 1;
  double sum = 0;
  for (const float part : ops::toFloats(all)) sum += part;
  return std::sqrt(sum);
}

bool Optimiser::isFinite() const {
  return std::ranges::all_of(slots_, ops::allFinite, &Slot::weight);
}

void Optimiser::dropGradients() {
  for (Slot& slot : slots_) slot.gradient = slot.squaredLength = {};
}

void Optimiser::update(const ops::AdamStep& step) {
  for (Slot& slot : slots_) {
    if (!slot.gradient.defined()) continue;
    const Tensor weight = onDevice(slot.weight);
    const Tensor mean = onDevice(slot.mean);
    const Tensor meanSquare = onDevice(slot.meanSquare);
    ops::takeAdamStep(weight, mean, meanSquare, onDevice(slot.gradient), step);
    slot.gradient = slot.squaredLength = {};
    for (const auto& [kept, now] :
         {std::pair{&slot.weight, &weight}, {&slot.mean, &mean}, {&slot.meanSquare, &meanSquare}})
      *kept = ops::transfer(*now, kept->device(), DType::Float32);
  }
}

std::vector<TensorToWrite> Optimiser::weights() const {
  std::vector<TensorToWrite> all;
  all.reserve(slots_.size());
  for (const Slot& slot : slots_)
    all.push_back({slot.name, slot.weight.shape(), [&slot] { return slot.weight; }});
  return all;
}

std::vector<TensorToWrite> Optimiser::moments() const {
  std::vector<TensorToWrite> all;
  for (const Slot& slot : slots_) {
    all.push_back({"mean." + slot.name, slot.mean.shape(), [&slot] { return slot.mean; }});
    all.push_back(
        {"mean_square." + slot.name, slot.mean.shape(), [&slot] { return slot.meanSquare; }});
  }
  return all;
}

}  // namespace gesso
