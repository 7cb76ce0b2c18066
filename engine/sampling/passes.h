#pragma once

#include "engine/memory/captured_passes.h"
#include "engine/parallel/process_group.h"
#include "engine/sampling/diffusion_model.h"
#include "engine/sampling/site_hooks.h"

namespace gesso {

// A sampler's passes through its network, wherever they run: here, as graphs, or on other ranks.
class Passes {
 public:
  // Is given a pass's index, the part of the latent that it saw, and its output for each entry.
  using Taker = std::function<void(std::size_t, const Tensor&, const std::vector<Tensor>&)>;

  // `processGroup` is null unless `sharing` has several ranks. A pass then has one entry.
  Passes(RunContext& run, std::shared_ptr<const DiffusionModel> model, ProcessGroup* processGroup,
         const ParallelLayout& sharing)
      : run_(run), model_(std::move(model)), processGroup_(processGroup), sharing_(sharing) {}

  // Prepares it, if the lane is this rank's. `extra`, unless null, follows the model's patches.
  // `own` is the setup's model. If that is not the sampler's, it still gets the sampler's patches.
  void add(PassSetup setup, std::shared_ptr<const DiffusionModel> own, int lane,
           const std::shared_ptr<const SitePatch>& extra);

  // Whether each of the pass's controls and patches is on at this level, as a letter each.
  std::string activityAt(std::size_t index, float sigma) const;

  void evaluate(const Tensor& x, std::int64_t firstPicture, const PassOrder& order,
                const Taker& take);
  // This rank's part of an evaluation. `x` matters only on rank 0, which gets each pass's output.
  std::vector<Tensor> share(const Tensor& x, const PassOrder& order);

 private:
  struct Prepared {
    Pass pass;
    std::shared_ptr<const DiffusionModel> model;
    Window window;
    int lane = 0;
    std::unique_ptr<RunContext> run;      // That it was prepared with, which has its model's LoRAs.
    SitePatches::List patches;            // Those with sites in the network,
    std::vector<AttachedPatch> attached;  // and their hooks, on the rank that runs it.
    std::vector<NoiseRange> controlRanges;
    std::optional<CapturedPasses::Identity> identity;
  };

  bool isOn(const SitePatch& patch, float sigma) const;
  std::vector<Tensor> runHere(const RunContext& shared, std::size_t index, const Tensor& seen,
                              std::int64_t firstPicture, const PassOrder& order) const;

  RunContext& run_;
  std::shared_ptr<const DiffusionModel> model_;
  ProcessGroup* processGroup_;
  ParallelLayout sharing_;
  std::vector<Prepared> passes_;
};

}  // namespace gesso
