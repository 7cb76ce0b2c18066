#pragma once

#include "engine/families/qwen_image/qwen_image_block.h"
#include "engine/families/qwen_image/qwen_image_ends.h"
#include "engine/models/mmdit/transformer_denoiser.h"
#include "engine/sampling/reference_method.h"

namespace gesso::qwen_image {

// A transformer of double-stream blocks (Wu et al., 2025). The editing models read pictures as
// more tokens, and the layered one makes several pictures at once, which a latent holds as frames.
class QwenImageDenoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit QwenImageDenoiser(const WeightSource& source);

  const Embedder& embedder() const { return embedder_; }
  const WeightGroup& weights() const override { return weights_; }
  bool follows(Steering steering) const override { return steering == Steering::ReferenceLatents; }
  bool canBeReplayed() const override { return true; }
  int mostStages() const override { return static_cast<int>(blocks()); }
  bool isForVideo() const override { return embedder_.isLayered(); }
  std::size_t blocks() const override { return blocks_.size(); }
  std::optional<std::size_t> doubleBlocks() const override { return blocks(); }
  std::int64_t width() const override { return embedder_.width(); }
  Pass prepare(RunContext& run, const PassSetup& setup) const override;

 private:
  struct Prepared;

  ReferenceMethod methodOf(const Prompt& prompt) const;
  std::vector<mmdit::PatchGrid> gridsOf(const PassSetup& setup) const;
  // Undefined in a stage before the last.
  Tensor forward(RunContext& run, Prepared& pass, const PassInput& input) const;

  Embedder embedder_;
  std::vector<Block> blocks_;
  Standalone<FinalLayer> last_;
  bool hasCleanReferences_;
  WeightGroup weights_;
};

}  // namespace gesso::qwen_image
