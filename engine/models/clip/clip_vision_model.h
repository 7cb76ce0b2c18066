#pragma once

#include "engine/models/clip/clip_layers.h"

namespace gesso {

// What a CLIP_VISION wire carries: CLIP's encoder of pictures, in either naming.
class ClipVisionModel {
 public:
  static constexpr Precision precision = Precision::Full;

  // Throws an Error if the file holds no such model.
  static std::shared_ptr<const ClipVisionModel> load(const Path& path);

  ClipVisionModel(const WeightSource& root, ClipNaming naming, const ClipBlockConfig& config);

  // pixels: [batch, height, width, 3] from 0 to 1. Each is cropped to its middle square, or else
  // squeezed to one. Result: [batch, width] on the host.
  Tensor encode(RunContext& run, const Tensor& pixels, bool crops) const;

 private:
  Tensor prepared(const Tensor& picture, bool crops) const;
  Tensor embed(RunContext& run, const Tensor& planes) const;

  std::int64_t width_;
  std::int64_t patchSide_;
  std::int64_t patchesAcross_;
  Weight patches_;
  Weight classToken_;
  Weight positions_;
  WeightGroup embeddings_;
  Standalone<LayerNorm> firstNorm_;
  std::vector<ClipBlock> blocks_;
  Standalone<LayerNorm> lastNorm_;
  ClipProjection projection_;
};

}  // namespace gesso
