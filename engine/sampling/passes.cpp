#include "engine/sampling/passes.h"

#include <algorithm>

#include "engine/core/format.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/in_place.h"

namespace gesso {
namespace {

Tensor windowOf(const Tensor& x, const Window& window) {
  return ops::slice(ops::slice(x, 2, window.top, window.height), 3, window.left, window.width);
}

// `index` keeps apart two passes of one sampler, which would take turns at one graph's constants.
CapturedPasses::Identity identityOf(const std::shared_ptr<const DiffusionModel>& model,
                                    const PassSetup& setup, std::size_t index,
                                    const std::shared_ptr<const SitePatch>& extra) {
  CapturedPasses::Identity identity{
      {model}, formatted("{} {} {}", index, setup.entries.size(), setup.frames)};
  for (const auto& control : setup.entries.front().prompt.controls) {
    identity.owners.push_back(control->model);
    identity.settings += formatted(" {}", control->strength);
  }
  if (extra) identity.owners.push_back(extra);
  return identity;
}

}  // namespace

void Passes::add(PassSetup setup, std::shared_ptr<const DiffusionModel> own, int lane,
                 const std::shared_ptr<const SitePatch>& extra) {
  Prepared& prepared = passes_.emplace_back(Prepared{{}, std::move(own), setup.window, lane});
  prepared.patches = model_->sitePatches.all();
  if (extra) prepared.patches.push_back(extra);
  // One with a range and no sites is run by the network itself, and still tells steps apart.
  std::erase_if(prepared.patches,
                [](const auto& patch) { return patch->sites().empty() && !patch->range(); });
  for (const auto& control : setup.entries.front().prompt.controls)
    prepared.controlRanges.push_back(control->range);
  if (processGroup_ != nullptr) {
    if (processGroup_->rank() / sharing_.stages != lane) return;
    setup.stage = {processGroup_, processGroup_->rank() % sharing_.stages, sharing_.stages,
                   sharing_.patches};
  }
  const ops::NewTensorTracker tracker;
  const Denoiser& denoiser = *prepared.model->denoiser;
  prepared.run = std::make_unique<RunContext>(run_.with(prepared.model->patches));
  RunContext& run = *prepared.run;
  prepared.pass = denoiser.prepare(run, setup);
  for (const auto& patch : prepared.patches) {
    AttachedPatch& attached = prepared.attached.emplace_back(AttachedPatch{patch->sites()});
    patch->attachToPass(run, setup, attached.hooks);
  }
  // A stage waits for its neighbours, which a CUDA graph cannot.
  if (run_.graphs() == nullptr || !denoiser.canBeReplayed() || setup.stage.count > 1 ||
      !std::ranges::all_of(prepared.patches, &SitePatch::canBeReplayed))
    return;
  prepared.identity = identityOf(model_, setup, passes_.size(), extra);
  if (prepared.model != model_) prepared.identity->owners.push_back(prepared.model);
  prepared.identity->constants = std::make_shared<const std::vector<Tensor>>(tracker.survivors());
}

bool Passes::isOn(const SitePatch& patch, float sigma) const {
  return !patch.range() || model_->schedule.isWithin(sigma, *patch.range());
}

std::string Passes::activityAt(std::size_t index, float sigma) const {
  std::string letters;
  for (const NoiseRange& range : passes_[index].controlRanges)
    letters += model_->schedule.isWithin(sigma, range) ? 'C' : '-';
  for (const auto& patch : passes_[index].patches) letters += isOn(*patch, sigma) ? 'S' : '-';
  return letters;
}

std::vector<Tensor> Passes::runHere(const RunContext& shared, std::size_t index, const Tensor& seen,
                                    std::int64_t firstPicture, const PassOrder& order) const {
  const Prepared& prepared = passes_[index];
  RunContext run = shared.with(prepared.model->patches);
  PassInput input = PassInput::at(seen * prepared.model->scalingsAt(order.sigma).input, order.sigma,
                                  prepared.model->schedule.timestepAt(order.sigma));
  input.firstPicture = firstPicture;
  for (std::size_t i = 0; i < prepared.patches.size(); ++i) {
    if (isOn(*prepared.patches[i], order.sigma)) input.patches.push_back(&prepared.attached[i]);
  }
  input.kind = static_cast<PassKind>(order.kinds.at(index));
  if (!prepared.identity) return prepared.pass(run, input);

  run.throwIfCancelled();
  CapturedPasses::Identity identity = *prepared.identity;
  identity.settings += formatted(" {} {}", firstPicture, activityAt(index, order.sigma));
  return run.graphs()->run(identity, {input.x, input.sigmaOnDevice, input.timestepOnDevice},
                           [&](const std::vector<Tensor>& own) {
                             PassInput moved = input;
                             moved.x = own[0];
                             moved.sigmaOnDevice = own[1];
                             moved.timestepOnDevice = own[2];
                             return prepared.pass(run, moved);
                           });
}

void Passes::evaluate(const Tensor& x, std::int64_t firstPicture, const PassOrder& order,
                      const Taker& take) {
  const std::vector<Tensor> shared =
      processGroup_ != nullptr ? share(x, order) : std::vector<Tensor>();
  for (std::size_t i = 0; i < passes_.size(); ++i) {
    if (static_cast<PassKind>(order.kinds[i]) == PassKind::Skipped) continue;
    const Tensor seen = windowOf(x, passes_[i].window);
    if (processGroup_ == nullptr) {
      take(i, seen, runHere(run_, i, seen, firstPicture, order));
    } else if (shared[i].defined()) {
      take(i, seen, {shared[i]});
    }
  }
}

std::vector<Tensor> Passes::share(const Tensor& x, const PassOrder& order) {
  std::vector<Tensor> outputs(passes_.size());
  const int rank = processGroup_->rank();
  if (rank >= sharing_.ranks()) return outputs;
  if (rank == 0) run_.throwIfCancelled();
  const RunContext run = run_.uninterrupted();
  const auto runs = [&](std::size_t i) {
    return static_cast<PassKind>(order.kinds.at(i)) != PassKind::Skipped;
  };
  processGroup_->exchange([&] {
    processGroup_->order(order, sharing_.ranks());
    const Tensor latent = processGroup_->broadcast(x, sharing_.ranks());
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      if (!runs(i) || !passes_[i].pass) continue;
      const std::vector<Tensor> own =
          runHere(run, i, windowOf(latent, passes_[i].window), 0, order);
      if (!own.empty()) outputs[i] = own.front();
    }
    // Only now, since rank 0 receives nothing until it has sent all of its own.
    for (std::size_t i = 0; i < passes_.size(); ++i) {
      const int maker = (passes_[i].lane + 1) * sharing_.stages - 1;
      if (!runs(i) || maker == 0) continue;
      if (rank == maker) processGroup_->send(outputs[i], 0);
      if (rank == 0) {
        outputs[i] = processGroup_->receive(windowOf(x, passes_[i].window).shape(), x.dtype(),
                                            x.device(), maker);
      }
    }
  });
  return outputs;
}

}  // namespace gesso
