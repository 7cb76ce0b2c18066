#pragma once

#include "engine/models/encoders/text_encoder.h"

namespace gesso {

// The chat in which Qwen's vision-language models were given a picture and what to change in it.
inline PromptFrame editingFrame() {
  return {
      "<|im_start|>system\nDescribe the key features of the input image (color, shape, size, "
      "texture, objects, background), then explain how the user's text instruction should alter or "
      "modify the image. Generate a new image that meets the user's requirements while maintaining "
      "consistency with the original input where appropriate.<|im_end|>\n<|im_start|>user\n",
      "<|im_end|>\n<|im_start|>assistant\n"};
}

}  // namespace gesso
