#include "engine/text/tokenizers.h"

#include <mutex>
#include <optional>
#include <span>

#include "engine/text/a1111_syntax.h"
#include "engine/text/prompt_syntax.h"

namespace gesso {
namespace {

void addComfyPrompt(std::string_view prompt, const ClipTokenizer& tokenizer,
                    const PromptReading& reading, ChunkBuilder& chunks) {
  // A short segment that would straddle two chunks moves whole to the next; a long one is cut.
  constexpr std::size_t shortestCutSegment = 8;
  for (const PromptSegment& segment : parsePrompt(prompt).segments) {
    const auto add = [&](std::span<const std::int64_t> tokens) {
      if (tokens.size() > chunks.room() && tokens.size() < shortestCutSegment) chunks.nextChunk();
      chunks.add(tokens, segment.weight);
    };
    if (!segment.embedding.empty() && reading.embeddingIds)
      add(reading.embeddingIds(segment.embedding));
    add(tokenizer.encode(segment.text));
  }
}

class BuiltinTokenizers final : public Tokenizers {
 public:
  std::vector<TokenChunk> clipChunks(std::string_view prompt, std::int64_t padToken,
                                     const PromptReading& reading) const override {
    std::call_once(clipMade_, [this] { clip_.emplace(); });
    ChunkBuilder chunks(padToken);
    const auto add = reading.syntax == PromptSyntax::A1111 ? addA1111Prompt : addComfyPrompt;
    add(prompt, *clip_, reading, chunks);
    return chunks.finish();
  }

  std::vector<std::string> embeddingNames(std::string_view prompt) const override {
    return parsePrompt(prompt).embeddings;
  }

 private:
  mutable std::once_flag clipMade_;
  mutable std::optional<ClipTokenizer> clip_;
};

}  // namespace

std::unique_ptr<Tokenizers> builtinTokenizers() { return std::make_unique<BuiltinTokenizers>(); }

}  // namespace gesso
