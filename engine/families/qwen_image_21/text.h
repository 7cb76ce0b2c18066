#pragma once

#include "engine/models/encoders/encoder_set.h"

namespace gesso::qwen_image_21 {

// For TextOptions::forFamily. The pictures will have no latents to take their tokens' places, so
// those stay in the prompt.
struct KeepsPictures {};

// Qwen3-VL reads the pictures and then the prompt, as a user's turn in a chat.
class QwenImage21Text final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

  std::string systemPrompt() const override;

 private:
  Prompt combine(const Request& request) const override;
};

}  // namespace gesso::qwen_image_21
