#pragma once

#include "engine/families/flux3/flux3_block.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::flux3 {

// The distilled version is a flow map: it is also told the level that each step jumps to.
class Flux3Denoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit Flux3Denoiser(const WeightSource& source);

  std::int64_t latentChannels() const { return last_.layer().outputs(); }
  const WeightGroup& weights() const override { return weights_; }
  bool follows(Steering steering) const override { return steering == Steering::ReferenceLatents; }
  // A flow map looks its next level up on the host.
  bool canBeReplayed() const override { return !target_; }
  std::size_t blocks() const override { return joint_.size(); }
  std::int64_t width() const override { return width_; }
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  // The text and the references, which have no noise. The text has a row for each entry, and the
  // references, if there are any, each entry's whole batch in turn.
  struct Conditions {
    Mode::Output text;
    Mode::Output references;
  };
  struct Context {
    // Through their own blocks, or for a flow map only embedded, since its levels change them.
    Conditions conditions;
    mmdit::BlockInputs inputs;
    std::int64_t ownTokens = 0;
    std::vector<float> sigmas;
  };

  Context contextFor(RunContext& run, const PassSetup& setup) const;
  // [1, 1, width]. `target` is undefined but in a flow map.
  Tensor conditionOf(RunContext& run, const Tensor& waves, const Tensor& target) const;
  Conditions throughOwnBlocks(RunContext& run, const Context& context, const Tensor& target) const;
  Tensor forward(RunContext& run, const Context& context, const PassInput& input) const;

  Precision precision_;
  std::int64_t width_;
  std::int64_t headWidth_;
  double rotaryBase_;
  Standalone<mmdit::NumberEmbedder> time_;
  std::optional<Standalone<mmdit::NumberEmbedder>> target_;
  Mode text_;
  Mode image_;
  Mode references_;
  std::vector<Block> joint_;
  Standalone<mmdit::FinalLayer> last_;
  WeightGroup weights_;
};

}  // namespace gesso::flux3
