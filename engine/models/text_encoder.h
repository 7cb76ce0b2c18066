#pragma once

#include <optional>
#include <string_view>

#include "engine/memory/run_context.h"
#include "engine/sampling/conditioning.h"
#include "engine/text/tokenizers.h"

namespace gesso {

class TextEncoder {
 public:
  TextEncoder() = default;
  TextEncoder(const TextEncoder&) = delete;
  TextEncoder& operator=(const TextEncoder&) = delete;
  virtual ~TextEncoder() = default;

  virtual const WeightGroup& weights() const = 0;

  virtual Prompt encode(RunContext& run, const Tokenizers& tokenizers,
                        std::string_view prompt) const = 0;
};

// What a CLIP wire carries. It is only handles and settings, so a node changes a copy.
struct TextModel {
  std::shared_ptr<const TextEncoder> encoder;

  WeightPatches patches;
};

}  // namespace gesso
