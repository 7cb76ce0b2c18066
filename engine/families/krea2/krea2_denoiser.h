#pragma once

#include "engine/families/krea2/krea2_block.h"
#include "engine/families/krea2/text_fusion.h"
#include "engine/models/mmdit/transformer_denoiser.h"

namespace gesso::krea2 {

// A single-stream diffusion transformer. The text, the picture and any references go through the
// same blocks as one sequence.
class Krea2Denoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit Krea2Denoiser(const WeightSource& source);

  std::int64_t latentChannels() const { return config_.patchWidth / 4; }
  const WeightGroup& weights() const override { return weights_; }
  bool follows(Steering steering) const override { return steering == Steering::ReferenceLatents; }
  bool canBeReplayed() const override { return true; }
  std::size_t blocks() const override { return blocks_.size(); }
  std::int64_t width() const override { return config_.width; }
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  // From the tensors' shapes, and from a diffusers folder's config.json if there is one.
  struct Config {
    explicit Config(const WeightSource& source);

    Precision precision;
    std::int64_t width;
    std::int64_t patchWidth;
    std::int64_t headWidth;
    double epsilon = 1e-5;
    double rotaryBase = 1000;
    std::array<std::int64_t, 3> rotaryAxes;
  };

  struct Time {
    Tensor embedding;   // [1, 1, width]
    Tensor modulation;  // [1, 1, 6 · width]
  };

  // What no step changes.
  struct Context {
    Tensor text;                     // [entries, tokens, width]
    std::vector<Tensor> references;  // Each entry's patches, if there are any.
    Tensor referenceTime;            // Their modulation, if it is not the picture's.
    mmdit::BlockInputs inputs;
  };

  Context contextFor(RunContext& run, const PassSetup& setup) const;
  Time timeOf(RunContext& run, const Tensor& waves) const;
  Tensor forward(RunContext& run, mmdit::Trunk& trunk, const Context& context,
                 const PassInput& input) const;

  Config config_;
  TextFusion fusion_;
  Standalone<TextProjection> textInput_;
  Standalone<Perceptron> time_;
  Standalone<Linear> modulator_;
  Standalone<Linear> imageInput_;
  std::vector<Block> blocks_;
  Standalone<FinalLayer> last_;
  WeightGroup weights_;
};

}  // namespace gesso::krea2
