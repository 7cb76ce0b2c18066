#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/models/encoders/language_config.h"
#include "engine/text/tokenizers.h"

// One question to a language model, and its answer.
namespace gesso {

struct ChatQuestion {
  std::string system;  // If empty, there is no such turn.
  std::string user;
  std::size_t pictures = 0;  // They come before the user's words.
  bool asksForThought = false;
};

// Whether it has been trained to reason between <think> and </think> before it answers.
bool canThink(LanguageVariant variant);

// The question up to where the answer starts, in ChatML or in Llama 3's or Mistral's layout,
// whichever the vocabulary has the markers for. With none of them, it is the bare texts.
std::string chatTextOf(const ChatQuestion& question, LanguageVariant variant,
                       const Tokenizer& tokenizer);
// With the marker that the model expects at the start of any text, if it has one.
std::string withStartMarker(const std::string& text, const Tokenizer& tokenizer);

// The markers that end a turn or a text.
std::vector<std::int64_t> stopTokensOf(const Tokenizer& tokenizer);

struct ChatAnswer {
  // `written` is what the model wrote after `chatText`, which may have opened its reasoning.
  static ChatAnswer of(std::string_view written, std::string_view chatText);

  std::string text;
  std::string thought;
};

}  // namespace gesso
