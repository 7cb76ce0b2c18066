#pragma once

#include "engine/families/z_image/z_image_control.h"
#include "engine/families/z_image/z_image_ends.h"
#include "engine/models/mmdit/patches.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::z_image {

// A single-stream diffusion transformer (Z-Image Team, 2025). The text and the picture each go
// through a few blocks of their own, the refiners, and then through the rest as one sequence.
class ZImageDenoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit ZImageDenoiser(const WeightSource& source);

  std::int64_t latentChannels() const { return imageInput_.layer().inputs() / 4; }
  std::int64_t timeWidth() const { return config_.timeWidth; }
  const WeightGroup& weights() const override { return weights_; }
  bool canBeReplayed() const override { return true; }
  std::size_t blocks() const override { return layers_.size(); }
  std::int64_t width() const override { return config_.width; }
  bool canShareAPass(const std::vector<PassSetup::Entry>& entries) const override;
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  // From the tensors' shapes, and from a diffusers folder's config.json if there is one.
  struct Config {
    explicit Config(const WeightSource& source);

    Precision precision;
    std::int64_t width;
    std::int64_t headWidth;
    std::int64_t timeWidth;
    double epsilon = 1e-5;
    double timeScale = 1000;
    double rotaryBase = 256;
    std::array<std::int64_t, 3> rotaryAxes;
  };

  struct Hint {
    const FunControl::Applied* control;
    Tensor tokens;
  };

  // What no step changes.
  struct Context {
    Tensor text;                // [entries, padded tokens, width], refined.
    mmdit::BlockInputs inputs;  // With the rotation of the text and then the picture.
    std::vector<Hint> hints;
  };

  Context contextFor(RunContext& run, const PassSetup& setup) const;
  ops::Rotation rotationFor(RunContext& run, std::int64_t textTokens, const Window& window) const;
  Tensor timeAt(RunContext& run, const PassInput& input) const;
  // The picture's tokens, through the refiners.
  Tensor refine(RunContext& run, Tensor x, const mmdit::BlockInputs& inputs,
                std::int64_t firstToken, std::vector<FunControl::Stream>& controls) const;
  Tensor forward(RunContext& run, mmdit::Trunk& trunk, const Context& context,
                 const PassInput& input, std::span<const Hint> hints) const;

  Config config_;
  Standalone<Embedder> textInput_;
  Standalone<Embedder> imageInput_;
  Standalone<Perceptron> time_;
  std::vector<Block> textRefiners_;
  std::vector<Block> imageRefiners_;
  std::vector<Block> layers_;
  Standalone<FinalLayer> last_;
  WeightGroup weights_;
};

}  // namespace gesso::z_image
