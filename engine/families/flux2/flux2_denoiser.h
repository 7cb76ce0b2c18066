#pragma once

#include "engine/families/flux2/flux2_network.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::flux2 {

class Flux2Denoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit Flux2Denoiser(const WeightSource& source);

  std::int64_t latentChannels() const { return last_.layer().outputs(); }
  const WeightGroup& weights() const override { return weights_; }
  bool follows(Steering steering) const override {
    return steering == Steering::ReferenceLatents ||
           (steering == Steering::DistilledGuidance && guidance_.has_value());
  }
  bool takesReferenceCache() const override { return true; }
  bool canBeReplayed() const override { return true; }
  std::size_t blocks() const override { return network_.blocks(); }
  std::optional<std::size_t> doubleBlocks() const override { return network_.doubleBlocks(); }
  std::int64_t width() const override { return width_; }
  int mostStages() const override { return static_cast<int>(blocks()); }
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  struct Context;

  // Each has a row for each entry.
  Tensor embedText(RunContext& run, const PassSetup& setup) const;
  Tensor embedGuidance(RunContext& run, const PassSetup& setup) const;

  void addReferences(RunContext& run, const PassSetup& setup, Context& context) const;
  Tensor forward(RunContext& run, Context& context, const PassInput& input) const;

  Precision precision_;
  std::int64_t width_;
  std::int64_t headWidth_;
  std::int64_t textWidth_;
  double rotaryBase_;
  Standalone<mmdit::FinalLayer> last_;
  Standalone<Linear> imageInput_;
  Standalone<Linear> textInput_;
  Standalone<mmdit::NumberEmbedder> time_;
  std::optional<Standalone<mmdit::NumberEmbedder>> guidance_;
  Network network_;
  WeightGroup weights_;
};

}  // namespace gesso::flux2
