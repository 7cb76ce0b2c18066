#pragma once

#include "engine/models/encoders/clip_layers.h"
#include "engine/recognition/model_files.h"

namespace gesso {

// What a CLIP_VISION wire carries: CLIP's encoder of pictures, in either naming, or SigLIP's.
class ClipVisionModel {
 public:
  static constexpr Precision precision = Precision::Full;

  // Each throws an Error if the file holds no such model. `prefix` ends before `visual`.
  static std::shared_ptr<const ClipVisionModel> load(const Path& path);
  static std::shared_ptr<const ClipVisionModel> load(const HeaderPtr& header,
                                                     const std::string& prefix);

  ClipVisionModel(const WeightSource& root, ClipNaming naming, const ClipBlockConfig& config);

  const WeightGroup& weights() const { return weights_; }

  // All on the host.
  struct Output {
    Tensor embeddings;  // [batch, width], or from SigLIP [batch, patches, width].
    // SigLIP's patches after its 2nd, 11th and 20th layer from the end, as far as it has those.
    std::vector<Tensor> innerStates;
  };

  // pixels: [batch, height, width, 3] from 0 to 1. Each is cropped to its middle square, or else
  // squeezed to one.
  Output encode(RunContext& run, const Tensor& pixels, bool crops) const;

 private:
  Tensor prepared(const Tensor& picture, bool crops) const;
  Tensor embed(RunContext& run, const Tensor& planes) const;

  bool isSigLip_;
  std::int64_t width_;
  std::int64_t patchSide_;
  std::int64_t patchesAcross_;
  Weight patches_;
  Weight extra_;  // CLIP's class token, or the bias of SigLIP's patches.
  Weight positions_;
  WeightGroup embeddings_;
  std::vector<ClipBlock> blocks_;
  Standalone<LayerNorm> lastNorm_;
  std::optional<Standalone<LayerNorm>> firstNorm_;  // These two are CLIP's.
  std::optional<ClipProjection> projection_;
  WeightGroup weights_;
};

}  // namespace gesso
