#pragma once

#include "engine/families/flux/flux_network.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::flux {

class FluxDenoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit FluxDenoiser(const WeightSource& source)
      : network_(source),
        last_(source / "final_layer", network_.width()),
        weights_(source.group()) {}

  bool isGuided() const { return network_.isGuided(); }
  std::int64_t latentChannels() const { return last_.layer().latentChannels(); }
  const WeightGroup& weights() const override { return weights_; }
  // A LoRA may add the inputs for a source picture, so only prepare() can refuse one.
  bool follows(Steering steering) const override {
    return steering == Steering::ReferenceLatents || steering == Steering::SourcePicture ||
           (steering == Steering::DistilledGuidance && isGuided());
  }
  bool canBeReplayed() const override { return true; }
  std::size_t blocks() const override { return network_.blocks(); }
  std::optional<std::size_t> doubleBlocks() const override { return network_.doubleBlocks(); }
  std::int64_t width() const override { return network_.width(); }
  int mostStages() const override { return static_cast<int>(network_.blocks()); }
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  FluxNetwork network_;
  Standalone<mmdit::FinalLayer> last_;
  WeightGroup weights_;
};

}  // namespace gesso::flux
