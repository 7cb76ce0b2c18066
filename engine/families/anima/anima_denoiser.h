#pragma once

#include "engine/families/anima/anima_block.h"
#include "engine/families/anima/text_adapter.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::anima {

// The type that its layers compute in. Patches' weights must have it too.
inline constexpr Precision layerPrecision = Precision::HalfWithClamps;

// Cosmos Predict2's transformer for one frame, with an adapter that makes its text from Qwen's.
class AnimaDenoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit AnimaDenoiser(const WeightSource& source);

  std::int64_t latentChannels() const { return latentChannels_; }
  const WeightGroup& weights() const override { return weights_; }
  bool canBeReplayed() const override { return true; }
  std::size_t blocks() const override { return blocks_.size(); }
  std::int64_t width() const override { return sizes_.width; }
  std::vector<Site> sites() const override;
  bool canShareAPass(const std::vector<PassSetup::Entry>& entries) const override;
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  // What no step changes.
  struct Context {
    Tensor text;  // [entries, padded tokens, context width]
    mmdit::BlockInputs inputs;
  };

  Tensor textOf(RunContext& run, const Prompt& prompt) const;
  ops::Rotation rotationFor(RunContext& run, const Window& window) const;
  Tensor embed(RunContext& run, const Tensor& latent) const;
  Tensor forward(RunContext& run, mmdit::Trunk& trunk, const Context& context,
                 const PassInput& input) const;

  Sizes sizes_;
  std::int64_t latentChannels_;
  double rotaryStretch_;
  TextAdapter adapter_;
  Standalone<TimeEmbedder> time_;
  Standalone<Linear> imageInput_;
  std::vector<Block> blocks_;
  Standalone<FinalLayer> last_;
  WeightGroup weights_;
};

}  // namespace gesso::anima
