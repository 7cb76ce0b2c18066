#pragma once

#include <span>
#include <vector>

#include "engine/layers/self_attention.h"
#include "engine/text/tokenizers.h"

namespace gesso {

enum class ClipNaming : std::uint8_t { Transformers, OpenClip };

struct ClipConfig {
  ClipNaming naming = ClipNaming::Transformers;
  std::int64_t heads = 0;  // 0: one for every 64 channels.
  Activation activation = Activation::QuickGelu;
  double epsilon = 1e-5;
  std::int64_t skippedLayers = 0;  // At the end. The final norm still applies.
  std::int64_t padToken = clipEndToken;
};

class ClipTextModel {
 public:
  static constexpr Precision precision = Precision::Full;  // As in ComfyUI, on every device.

  ClipTextModel(const WeightSource& source, const ClipConfig& config);

  std::int64_t padToken() const { return padToken_; }

  // ids: [batch, 77] on the host. Result: [batch, 77, width] on the compute device.
  Tensor forward(RunContext& run, const Tensor& ids) const;

  // [1, 77 · chunks, width] on the host. A weight w moves a token's output z to e + w(z − e), where
  // e is the empty prompt's output at that position.
  Tensor encodeWeighted(RunContext& run, std::span<const TokenChunk> chunks) const;

 private:
  class Block {
   public:
    Block(const WeightSource& source, std::int64_t width, const ClipConfig& config);
    Tensor forward(RunContext& run, const Tensor& x) const;

   private:
    LayerNorm norm1_;
    SelfAttention attention_;
    LayerNorm norm2_;
    Linear expand_;
    Linear contract_;
    Activation activation_;
    WeightGroup weights_;
  };

  Tensor embed(RunContext& run, const Tensor& ids) const;
  Tensor encodeChunks(RunContext& run, std::span<const TokenChunk> chunks) const;

  std::int64_t width_;
  std::int64_t padToken_;
  Weight tokens_;
  Weight positions_;
  WeightGroup embeddings_;
  std::vector<Block> blocks_;
  Standalone<LayerNorm> finalNorm_;
};

}  // namespace gesso
