#pragma once

#include <map>
#include <set>

#include "engine/models/encoders/vision_block.h"

namespace gesso {

// A picture as a language model's tokens, row by row. The tensors are [tokens, width] on the host.
struct PictureTokens {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Tensor vectors;
  std::vector<Tensor> deepStack;  // From earlier blocks, for the language model's first layers.
};

// The vision transformer of Qwen2.5-VL, which attends mostly within windows, or that of Qwen3-VL or
// Qwen3.5, which adds learnt positions (Bai et al., 2025).
class VisionTower {
 public:
  static constexpr Precision precision = Precision::Full;

  // `source` has `patch_embed`, `blocks` and `merger`. `tokenWidth` is the language model's.
  VisionTower(const WeightSource& source, std::int64_t tokenWidth);

  // `picture` is [1, height, width, channels] on the host, from 0 to 1.
  PictureTokens encode(RunContext& run, const Tensor& picture) const;

 private:
  Tensor embed(RunContext& run, const Tensor& picture, const PatchGrid& grid) const;
  Tensor withPositions(const Lease& lease, Tensor x, const PatchGrid& grid) const;

  std::int64_t width_;
  std::int64_t patchSide_ = 0;
  std::int64_t framesEach_ = 1;      // That each of `patchLayers_` reads.
  std::vector<Linear> patchLayers_;  // Their outputs are added.
  Weight positions_;                 // A square table. Null in Qwen2.5-VL.
  WeightGroup embeddings_;
  std::int64_t heads_ = 0;
  std::int64_t cellsAcrossWindow_ = 0;  // 0 if there are no windows.
  std::set<std::int64_t> wholeBlocks_;  // Those that see past the windows.
  std::vector<VisionBlock> blocks_;
  std::map<std::int64_t, PatchMerger> deepStack_;  // By the block that each follows.
  PatchMerger merger_;
};

}  // namespace gesso
