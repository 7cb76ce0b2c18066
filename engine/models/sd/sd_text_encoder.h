#pragma once

#include "engine/models/clip/clip_text_model.h"
#include "engine/models/text_encoder.h"

namespace gesso::sd {

class SdTextEncoder final : public TextEncoder {
 public:
  SdTextEncoder(const WeightSource& source, const ClipConfig& config)
      : clip_(source, config), weights_(source.group()) {}

  const ClipTextModel& clip() const { return clip_; }

  const WeightGroup& weights() const override { return weights_; }

  Prompt encode(RunContext& run, const Tokenizers& tokenizers,
                std::string_view prompt) const override {
    return {clip_.encodeWeighted(run, tokenizers.clipChunks(prompt, clip_.padToken()))};
  }

 private:
  ClipTextModel clip_;
  WeightGroup weights_;
};

}  // namespace gesso::sd
