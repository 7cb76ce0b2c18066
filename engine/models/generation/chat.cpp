#include "engine/models/generation/chat.h"

#include <array>

#include "engine/core/text.h"
#include "engine/models/encoders/text_encoder.h"

namespace gesso {
namespace {

constexpr std::string_view thoughtStart = "<think>";
constexpr std::string_view thoughtEnd = "</think>";

// Qwen's vocabulary has </s> too, as an ordinary word. Only a marker decodes to nothing.
std::optional<std::int64_t> markerIdOf(const Tokenizer& tokenizer, std::string_view marker) {
  const std::optional<std::int64_t> id = tokenizer.idOf(marker);
  return id && tokenizer.decode(std::array{*id}, /*keepsSpecials=*/false).empty() ? id
                                                                                  : std::nullopt;
}

std::string asChatMl(const ChatQuestion& question, LanguageVariant variant) {
  std::string text;
  if (!question.system.empty()) text = "<|im_start|>system\n" + question.system + "<|im_end|>\n";
  text += "<|im_start|>user\n";
  for (std::size_t i = 0; i < question.pictures; ++i) text += pictureMark;
  text += question.user + "<|im_end|>\n<|im_start|>assistant\n";
  if (!canThink(variant)) return text;
  // Reasoning that is over before it began. Only Qwen3.5 does not open its own.
  if (!question.asksForThought) return text + "<think>\n\n</think>\n\n";
  return variant == LanguageVariant::Qwen35 ? text + "<think>\n" : text;
}

std::string asLlama3Chat(const ChatQuestion& question) {
  const auto heading = [](const std::string& role) {
    return "<|start_header_id|>" + role + "<|end_header_id|>\n\n";
  };
  const std::string system =
      question.system.empty() ? "" : heading("system") + question.system + "<|eot_id|>";
  return system + heading("user") + question.user + "<|eot_id|>" + heading("assistant");
}

std::string asMistralChat(const ChatQuestion& question) {
  const std::string system =
      question.system.empty() ? "" : "[SYSTEM_PROMPT]" + question.system + "[/SYSTEM_PROMPT]";
  return system + "[INST]" + question.user + "[/INST]";
}

}  // namespace

bool canThink(LanguageVariant variant) {
  using enum LanguageVariant;
  return variant == Qwen3 || variant == Qwen3Vl || variant == Qwen35;
}

std::string chatTextOf(const ChatQuestion& question, LanguageVariant variant,
                       const Tokenizer& tokenizer) {
  if (tokenizer.idOf("<|im_start|>")) return asChatMl(question, variant);
  if (tokenizer.idOf("<|start_header_id|>"))
    return withStartMarker(asLlama3Chat(question), tokenizer);
  if (tokenizer.idOf("[INST]")) return withStartMarker(asMistralChat(question), tokenizer);
  return withStartMarker(
      question.system.empty() ? question.user : question.system + "\n\n" + question.user,
      tokenizer);
}

std::string withStartMarker(const std::string& text, const Tokenizer& tokenizer) {
  for (const char* marker : {"<|begin_of_text|>", "<s>"}) {
    if (markerIdOf(tokenizer, marker)) return text.starts_with(marker) ? text : marker + text;
  }
  return text;
}

std::vector<std::int64_t> stopTokensOf(const Tokenizer& tokenizer) {
  std::vector<std::int64_t> ids;
  for (const char* marker :
       {"<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "</s>"}) {
    if (const std::optional<std::int64_t> id = markerIdOf(tokenizer, marker)) ids.push_back(*id);
  }
  return ids;
}

ChatAnswer ChatAnswer::of(std::string_view written, std::string_view chatText) {
  written = trimmed(written);
  const bool opensThought = written.starts_with(thoughtStart);
  if (opensThought) written.remove_prefix(thoughtStart.size());
  if (const std::size_t end = written.find(thoughtEnd); end != std::string_view::npos) {
    return {std::string(trimmed(written.substr(end + thoughtEnd.size()))),
            std::string(trimmed(written.substr(0, end)))};
  }
  if (opensThought || trimmed(chatText).ends_with(thoughtStart))
    return {.thought = std::string(trimmed(written))};
  return {.text = std::string(written)};
}

}  // namespace gesso
