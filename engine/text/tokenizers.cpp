#include "engine/text/tokenizers.h"

#include <mutex>
#include <optional>
#include <span>

#include "engine/text/a1111_syntax.h"
#include "engine/text/llama_tokenizer.h"
#include "engine/text/prompt_syntax.h"
#include "engine/text/t5_tokenizer.h"

namespace gesso {
namespace {

// A short segment that would straddle two chunks moves whole to the next; a long one is cut.
constexpr std::size_t shortestCutSegment = 8;

void addComfyPrompt(std::string_view prompt, const ClipTokenizer& tokenizer,
                    const PromptReading& reading, ChunkBuilder& chunks) {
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

// The one chunk of an encoder that has no others.
template <typename Tokenizer>
void addSegments(std::string_view prompt, PromptSyntax syntax, const Tokenizer& tokenizer,
                 std::size_t mostTokens, TokenChunk& chunk) {
  for (const PromptSegment& segment :
       syntax == PromptSyntax::A1111 ? a1111Segments(prompt) : parsePrompt(prompt).segments) {
    std::vector<std::int64_t> ids = tokenizer.encode(segment.text);
    const std::size_t room = mostTokens - chunk.ids.size();
    const bool overflows = ids.size() > room;
    if (overflows) ids.resize(ids.size() < shortestCutSegment ? 0 : room);
    chunk.ids.insert(chunk.ids.end(), ids.begin(), ids.end());
    chunk.weights.resize(chunk.ids.size(), static_cast<float>(segment.weight));
    if (overflows) return;
  }
}

class BuiltinTokenizers final : public Tokenizers {
 public:
  std::vector<TokenChunk> clipChunks(std::string_view prompt, std::int64_t padToken,
                                     const PromptReading& reading) const override {
    std::call_once(clipMade_, [this] { clip_.emplace(); });
    ChunkBuilder chunks(padToken, reading.chunkLength);
    const auto add = reading.syntax == PromptSyntax::A1111 ? addA1111Prompt : addComfyPrompt;
    add(prompt, *clip_, reading, chunks);
    return chunks.finish();
  }

  TokenChunk t5Tokens(std::string_view prompt, PromptSyntax syntax,
                      std::size_t mostTokens) const override {
    std::call_once(t5Made_, [this] { t5_.emplace(); });
    TokenChunk chunk;
    addSegments(prompt, syntax, *t5_, mostTokens - 1, chunk);
    chunk.ids.push_back(t5EndToken);
    chunk.weights.push_back(1);
    return chunk;
  }

  LlamaTokens llamaTokens(std::string_view prompt, PromptSyntax syntax,
                          const Path& vocabulary) const override {
    const std::scoped_lock lock(llamaMutex_);
    if (std::string stamp = fileStamp(vocabulary); !llama_ || stamp != llamaStamp_) {
      llama_.emplace(vocabulary);
      llamaStamp_ = std::move(stamp);
    }
    LlamaTokens result{{{llama_->startToken()}, {1}}, llama_->endOfTurnToken()};
    addSegments(prompt, syntax, *llama_, SIZE_MAX, result.tokens);
    return result;
  }

  std::vector<std::string> embeddingNames(std::string_view prompt) const override {
    return parsePrompt(prompt).embeddings;
  }

 private:
  mutable std::once_flag clipMade_;
  mutable std::optional<ClipTokenizer> clip_;
  mutable std::once_flag t5Made_;
  mutable std::optional<T5Tokenizer> t5_;
  mutable std::mutex llamaMutex_;
  mutable std::string llamaStamp_;
  mutable std::optional<LlamaTokenizer> llama_;
};

}  // namespace

std::unique_ptr<Tokenizers> builtinTokenizers() { return std::make_unique<BuiltinTokenizers>(); }

}  // namespace gesso
