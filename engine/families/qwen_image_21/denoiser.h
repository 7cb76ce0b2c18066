#pragma once

#include "engine/families/qwen_image_21/ends.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::qwen_image_21 {

// A single-stream diffusion transformer whose attention is causal from one run of tokens to the
// next (see Sequence). So the text and the references go through it once for all of the steps, as
// a language model's prompt does, and each step takes only the picture's tokens.
class QwenImage21Denoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit QwenImage21Denoiser(const WeightSource& source);

  std::int64_t latentChannels() const { return config_.channels; }
  const WeightGroup& weights() const override { return weights_; }
  bool follows(Steering steering) const override { return steering == Steering::ReferenceLatents; }
  std::size_t blocks() const override { return blocks_.size(); }
  std::int64_t width() const override { return config_.width; }
  bool canShareAPass(const std::vector<PassSetup::Entry>& entries) const override;
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  // From the tensors' shapes, and from a diffusers folder's config.json if there is one.
  struct Config {
    explicit Config(const WeightSource& source);

    Precision precision;
    std::int64_t width;
    std::int64_t channels;
    std::int64_t headWidth;
    Sequence::Axes rotaryAxes;
  };

  // What no step changes.
  struct Context {
    std::int64_t entries;
    KeptKeys keys;
    Prefix prefix;  // Before the first block. Empty if its keys are kept.
    mmdit::BlockInputs inputs;
  };

  std::int64_t heads() const { return config_.width / config_.headWidth; }
  Tensor tokensOf(RunContext& run, const Tensor& latent) const;
  Tensor prefixTokens(RunContext& run, const PassSetup& setup, const Sequence& sequence) const;
  Context contextFor(RunContext& run, const PassSetup& setup) const;
  Tensor forward(RunContext& run, const Context& context, const PassInput& input) const;

  Config config_;
  Standalone<TextEmbedder> textInput_;
  Standalone<Linear> imageInput_;
  Standalone<TimeEmbedder> time_;
  std::vector<Block> blocks_;
  Standalone<FinalLayer> last_;
  WeightGroup weights_;
};

}  // namespace gesso::qwen_image_21
