#include "engine/text/tokenizers.h"

#include <map>
#include <mutex>
#include <span>

#include "engine/text/a1111_syntax.h"
#include "engine/text/byte_pair_tokenizer.h"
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

std::vector<PromptSegment> segmentsOf(std::string_view prompt, const PromptReading& reading) {
  if (!reading.readsWeights) return parseUnweightedPrompt(prompt).segments;
  return reading.syntax == PromptSyntax::A1111 ? a1111Segments(prompt)
                                               : parsePrompt(prompt).segments;
}

// The one chunk of an encoder that has no others.
template <typename Words>
TokenChunk wholePrompt(std::string_view prompt, const PromptReading& reading, const Words& words,
                       std::size_t mostTokens) {
  TokenChunk chunk;
  const auto addIfRoom = [&](std::vector<std::int64_t> ids, double weight) {
    const std::size_t room = mostTokens - chunk.ids.size();
    const bool fits = ids.size() <= room;
    if (!fits) ids.resize(ids.size() < shortestCutSegment ? 0 : room);
    chunk.ids.insert(chunk.ids.end(), ids.begin(), ids.end());
    chunk.weights.resize(chunk.ids.size(), static_cast<float>(weight));
    return fits;
  };
  for (const PromptSegment& segment : segmentsOf(prompt, reading)) {
    const bool hasEmbedding = !segment.embedding.empty() && reading.embeddingIds;
    if (hasEmbedding && !addIfRoom(reading.embeddingIds(segment.embedding), segment.weight)) break;
    if (!addIfRoom(words.encode(segment.text), segment.weight)) break;
  }
  return chunk;
}

class ClipPrompts final : public Tokenizer {
 public:
  std::vector<TokenChunk> tokenize(std::string_view prompt,
                                   const PromptReading& reading) const override {
    ChunkBuilder chunks(reading.padToken, reading.chunkLength);
    const auto add = reading.syntax == PromptSyntax::A1111 ? addA1111Prompt : addComfyPrompt;
    add(prompt, words_, reading, chunks);
    return chunks.finish();
  }

 private:
  ClipTokenizer words_;
};

class T5Prompts final : public Tokenizer {
 public:
  std::vector<TokenChunk> tokenize(std::string_view prompt,
                                   const PromptReading& reading) const override {
    TokenChunk chunk = wholePrompt(prompt, reading, words_, reading.mostTokens - 1);
    chunk.ids.push_back(t5EndToken);
    chunk.weights.push_back(1);
    return {std::move(chunk)};
  }

 private:
  T5Tokenizer words_;
};

class LanguagePrompts final : public Tokenizer {
 public:
  explicit LanguagePrompts(TokenizerDescription description) : words_(std::move(description)) {}

  std::vector<TokenChunk> tokenize(std::string_view prompt,
                                   const PromptReading& reading) const override {
    return {wholePrompt(prompt, reading, words_, reading.mostTokens)};
  }

  std::optional<std::int64_t> idOf(std::string_view token) const override {
    return words_.idOf(token);
  }

  std::vector<std::int64_t> encode(std::string_view text) const override {
    return words_.encode(text);
  }

  std::string decode(std::span<const std::int64_t> ids, bool keepsSpecials) const override {
    using enum BytePairTokenizer::Specials;
    return words_.decode(ids, keepsSpecials ? Kept : Skipped);
  }

 private:
  BytePairTokenizer words_;
};

class BuiltinTokenizers final : public Tokenizers {
 public:
  std::shared_ptr<const Tokenizer> open(const Vocabulary& vocabulary) const override {
    std::string stamps;
    for (const Path& file : vocabulary.files) stamps += fileStamp(file) + '\0';
    const std::scoped_lock lock(mutex_);
    // A graph may have one model rewrite the prompt that another encodes. More than two are not
    // kept, since a large vocabulary takes tens of megabytes.
    auto& [latest, earlier] = latest_[vocabulary.kind];
    if (latest.tokenizer && latest.stamps == stamps) return latest.tokenizer;
    std::swap(latest, earlier);
    if (latest.tokenizer && latest.stamps == stamps) return latest.tokenizer;
    latest = {};  // The old one is freed before the new one is read.
    latest = {make(vocabulary), std::move(stamps)};
    return latest.tokenizer;
  }

  std::vector<std::string> embeddingNames(std::string_view prompt) const override {
    return parsePrompt(prompt).embeddings;
  }

 private:
  struct Opened {
    std::shared_ptr<const Tokenizer> tokenizer;
    std::string stamps;
  };

  static std::shared_ptr<const Tokenizer> make(const Vocabulary& vocabulary) {
    using enum Vocabulary::Kind;
    if (vocabulary.kind == Clip) return std::make_shared<const ClipPrompts>();
    if (vocabulary.kind == T5) return std::make_shared<const T5Prompts>();
    const auto read = vocabulary.kind == Llama3 ? readLlama3Tokenizer : readTokenizer;
    return std::make_shared<const LanguagePrompts>(read(vocabulary.files.at(0)));
  }

  mutable std::mutex mutex_;
  mutable std::map<Vocabulary::Kind, std::pair<Opened, Opened>> latest_;
};

}  // namespace

std::unique_ptr<Tokenizers> builtinTokenizers() { return std::make_unique<BuiltinTokenizers>(); }

}  // namespace gesso
