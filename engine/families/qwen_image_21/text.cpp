#include "engine/families/qwen_image_21/text.h"

#include "engine/families/qwen_image_21/describe/family.h"
#include "engine/families/qwen_image_21/sequence.h"

namespace gesso::qwen_image_21 {

std::string QwenImage21Text::systemPrompt() const {
  return "Comprehend and analyze the provided prompt.";
}

// The denoiser was trained on the last layer's state, without the norm that follows it.
Prompt QwenImage21Text::combine(const Request& request) const {
  std::string before =
      formatted("<|im_start|>system\n{}<|im_end|>\n<|im_start|>user\n", systemPrompt());
  for (std::size_t i = 0; i < request.options.pictures.size(); ++i)
    before += formatted("{}<image{}>{}", i > 0 ? " " : "", i + 1, pictureMark);
  const LanguageOutput output = encodeLanguage(request, encoderSlot,
                                               {.before = std::move(before),
                                                .after = "<|im_end|>\n<|im_start|>assistant\n",
                                                .takesWholeChats = true,
                                                .padToken = "<|endoftext|>",
                                                .readsEmbeddings = true,
                                                .states = {-1},
                                                .dropped = DroppedOpening::SystemTurn});
  if (request.options.forFamily.find<KeepsPictures>() != nullptr) return {.hidden = output.states};
  const LanguageOutput text = output.withoutPictures();
  ReferenceSlots slots;
  slots.tokens.reserve(text.pictures.size());
  for (const PictureSpan& picture : text.pictures) slots.tokens.push_back(picture.start);
  Prompt prompt{.hidden = text.states};
  prompt.attachments.set(std::move(slots));
  return prompt;
}

}  // namespace gesso::qwen_image_21
