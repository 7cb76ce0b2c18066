#pragma once

#include "engine/models/clip/clip_text_model.h"
#include "engine/models/model.h"

namespace gesso::sd {

class SdTextEncoder final : public TextEncoder {
 public:
  SdTextEncoder(const WeightSource& source, const ClipConfig& config) : clip_(source, config) {}

  const ClipTextModel& clip() const { return clip_; }

  Conditioning encode(RunContext& run, const Tokenizers& tokenizers,
                      std::string_view prompt) const override {
    return {clip_.encodeWeighted(run, tokenizers.clipChunks(prompt, clip_.padToken()))};
  }

 private:
  ClipTextModel clip_;
};

}  // namespace gesso::sd
