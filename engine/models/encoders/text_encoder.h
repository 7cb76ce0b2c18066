#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string_view>

#include "engine/core/error.h"
#include "engine/memory/run_context.h"
#include "engine/sampling/conditioning.h"
#include "engine/text/tokenizers.h"

namespace gesso {

class LanguageEncoder;

// Where a picture stands in the text that one of Qwen's vision-language models reads.
inline constexpr const char* pictureMark = "<|vision_start|><|image_pad|><|vision_end|>";

// The text around a prompt, such as the turns of a chat.
struct PromptFrame {
  std::string before;
  std::string after;
};

struct TextOptions {
  std::string_view textFor(const std::string& encoder, std::string_view prompt) const {
    const auto own = texts.find(encoder);
    return own != texts.end() ? std::string_view(own->second) : prompt;
  }

  PromptSyntax syntax = PromptSyntax::Comfy;
  std::optional<int> lastLayer;
  // For encoders that have their own, by the names that their family gives them.
  std::map<std::string, std::string> texts;
  bool skipsEmptyTexts = false;  // Such a one is then not padded and encoded.
  // For a vision-language model: each is [1, height, width, channels] on the host, from 0 to 1, and
  // takes the place of the next `pictureMark`. Channels after the third are not read.
  std::vector<Tensor> pictures;
  std::optional<PromptFrame> frame;  // In place of the one that the family gives a language model.
  Attachments forFamily;             // Whatever else a family's own node tells its encoder.
  std::vector<Path> modelFolders;
  std::function<std::optional<Path>(const std::string& name)> findEmbedding =
      [](const std::string&) { return std::optional<Path>(); };
  std::vector<std::string> bareNames;  // Of the embeddings that A1111's syntax may find.
  std::function<void(const std::string& message)> warn = [](const std::string&) {};
};

// For an encoder that none of the options' `texts` is meant for.
inline Error textsForAnotherFamily() {
  return badInput(
      "This text encoder is not of the family that the node is for. Use CLIPTextEncode.");
}

class TextEncoder {
 public:
  TextEncoder() = default;
  TextEncoder(const TextEncoder&) = delete;
  TextEncoder& operator=(const TextEncoder&) = delete;
  virtual ~TextEncoder() = default;

  virtual const WeightGroup& weights() const = 0;

  virtual Prompt encode(RunContext& run, const Tokenizers& tokenizers, std::string_view prompt,
                        const TextOptions& options = {}) const = 0;

  // The language model among its encoders, which can also write text. Null if there is none.
  virtual const LanguageEncoder* languageEncoder() const { return nullptr; }
  // What the system says in the family's template, which ComfyUI also puts before a text that the
  // language model is asked to write. Empty if the template has no such turn.
  virtual std::string systemPrompt() const { return {}; }
};

// What a CLIP wire carries. It is only handles and settings, so a node changes a copy.
struct TextModel {
  std::shared_ptr<const TextEncoder> encoder;

  WeightPatches patches;

  std::optional<int> lastLayer;  // Counted from the end: −1 is the last. Else the family's own.
};

}  // namespace gesso
