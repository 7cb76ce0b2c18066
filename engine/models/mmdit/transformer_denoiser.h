#pragma once

#include <map>

#include "engine/models/layers/control_model.h"
#include "engine/models/layers/pass_inputs.h"
#include "engine/models/mmdit/trunk.h"
#include "engine/weights/weight_source.h"

namespace gesso::mmdit {

// What the denoisers that are transformers have in common.
class TransformerDenoiser : public Denoiser {
 public:
  // Only prompts of one shape can. A family that pads them, or reads `tokenMask`, overrides this.
  bool canShareAPass(const std::vector<PassSetup::Entry>& entries) const override;
  // Its passes must go through a Trunk of that many blocks, and its attention through attend().
  std::vector<Site> sites() const override { return trunkSites(blocks(), width(), doubleBlocks()); }

  // Whether it looks for a ReferenceCache among the model's patches.
  virtual bool takesReferenceCache() const { return false; }
  virtual std::size_t blocks() const = 0;
  // If it asks isSkipped() before each block: how many come before any single-stream ones.
  virtual std::optional<std::size_t> doubleBlocks() const { return {}; }
  virtual std::int64_t width() const = 0;
};

// One part of each entry's prompt, joined along the first dimension. Throws an Error unless each
// is there and is `width` wide.
Tensor promptParts(const PassSetup& setup, Tensor Prompt::* part, std::int64_t width,
                   std::string_view family);

// What ControlNets add to the picture's tokens, by the index of the block after which they do.
class BlockResiduals {
 public:
  void add(std::size_t block, const Tensor& residual) { byBlock_.emplace(block, residual); }
  // Adds that block's to the tokens from `firstToken` on, and lets go of them.
  void apply(std::size_t block, Tensor& tokens, std::int64_t firstToken = 0);

 private:
  std::multimap<std::size_t, Tensor> byBlock_;
};

// Adds one step's residuals, at the control's strength.
using ControlPass =
    std::function<void(RunContext& run, const PassInput& input, BlockResiduals& residuals)>;

// Every control of the pass, each within its own range of noise. `prepare` gives nothing for one
// that was made for another model, and this then throws an Error.
ControlPass prepareControls(RunContext& run, const PassSetup& setup, std::string_view family,
                            const std::function<ControlPass(RunContext&, const Control&)>& prepare);

// For a family that has no ControlNets: throws that Error for any.
void refuseControls(const PassSetup& setup, std::string_view family);

// The hint, with `gain` and `offset`, through the control's VAE: a latent for the pass's window.
Tensor hintLatent(RunContext& run, const Control& control, const PassSetup& setup, double gain = 1,
                  double offset = 0);

}  // namespace gesso::mmdit
