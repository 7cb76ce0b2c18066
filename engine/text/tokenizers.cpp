#include "engine/text/tokenizers.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <span>

#include "engine/text/clip_tokenizer.h"
#include "engine/text/prompt_syntax.h"

namespace gesso {
namespace {

class ChunkBuilder {
 public:
  explicit ChunkBuilder(std::int64_t padToken) : padToken_(padToken) { startChunk(); }

  void add(std::span<const std::int64_t> tokens, float weight) {
    // A short segment that would straddle two chunks moves whole to the next; a long one is cut.
    constexpr std::size_t shortestCutSegment = 8;
    if (tokens.size() > room() && tokens.size() < shortestCutSegment) nextChunk();
    for (const std::int64_t token : tokens) {
      if (room() == 0) nextChunk();
      push(token, weight);
    }
  }

  std::vector<TokenChunk> finish() {
    endChunk();
    return std::move(chunks_);
  }

 private:
  std::size_t room() const { return clipChunkLength - 1 - chunks_.back().ids.size(); }

  void push(std::int64_t token, float weight = 1) {
    chunks_.back().ids.push_back(token);
    chunks_.back().weights.push_back(weight);
  }

  void startChunk() {
    chunks_.emplace_back();
    push(clipStartToken);
  }

  void endChunk() {
    push(clipEndToken);
    while (std::ssize(chunks_.back().ids) < clipChunkLength) push(padToken_);
  }

  void nextChunk() {
    endChunk();
    startChunk();
  }

  std::int64_t padToken_;
  std::vector<TokenChunk> chunks_;
};

class BuiltinTokenizers final : public Tokenizers {
 public:
  std::vector<TokenChunk> clipChunks(std::string_view prompt,
                                     std::int64_t padToken) const override {
    std::call_once(clipMade_, [this] { clip_.emplace(); });
    ChunkBuilder chunks(padToken);
    for (const PromptSegment& segment : parsePrompt(prompt).segments) {
      chunks.add(clip_->encode(segment.text), static_cast<float>(segment.weight));
    }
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
