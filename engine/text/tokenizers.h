#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gesso {

inline constexpr std::int64_t clipStartToken = 49406;
inline constexpr std::int64_t clipEndToken = 49407;
inline constexpr std::int64_t clipChunkLength = 77;

inline constexpr std::int64_t t5EndToken = 1;
inline constexpr std::int64_t t5PadToken = 0;

// Tokens, and a weight for each. CLIP's are a start, up to 75 tokens, an end, and padding.
struct TokenChunk {
  std::vector<std::int64_t> ids;
  std::vector<float> weights;
};

enum class PromptSyntax : std::uint8_t { Comfy, A1111 };

struct PromptReading {
  PromptSyntax syntax = PromptSyntax::Comfy;
  // The ids that stand for an embedding's vectors, all negative. None if it cannot be used.
  std::function<std::vector<std::int64_t>(const std::string& name)> embeddingIds;

  // For CLIP, which reads in chunks.
  std::vector<std::string> bareNames;  // Of the embeddings that A1111's syntax finds in the text.
  std::int64_t chunkLength = clipChunkLength;  // Long-CLIP's are longer.
  std::int64_t padToken = clipEndToken;

  // For the others.
  std::size_t mostTokens = SIZE_MAX;
  bool readsWeights = true;  // Otherwise brackets are text.
};

// Which tokenizer an encoder needs.
struct Vocabulary {
  enum class Kind : std::uint8_t {
    Clip,  // Built in.
    T5,    // Built in.
    // Only the tokens are taken from the file, since its publishers differ in the rest.
    Llama3,
    Described,  // The files say everything.
  };

  Kind kind = Kind::Clip;
  // A tokenizer.json, a GGUF file, Meta's tokenizer.model, or a vocab.json followed by the
  // merges.txt and tokenizer_config.json beside it.
  std::vector<std::filesystem::path> files;
};

class Tokenizer {
 public:
  Tokenizer() = default;
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;
  virtual ~Tokenizer() = default;

  // CLIP gives at least one chunk, each framed and padded. The others give exactly one, which has
  // no padding, and no markers but T5's end.
  virtual std::vector<TokenChunk> tokenize(std::string_view prompt,
                                           const PromptReading& reading) const = 0;

  // Of a token that a vocabulary's file lists, such as <|endoftext|>.
  virtual std::optional<std::int64_t> idOf(std::string_view /*token*/) const {
    return std::nullopt;
  }

  // These two are for a language model's vocabulary, and others give nothing. No prompt syntax is
  // read, and no marker is added.
  virtual std::vector<std::int64_t> encode(std::string_view /*text*/) const { return {}; }
  // Leaves out an id that has no token.
  virtual std::string decode(std::span<const std::int64_t> /*ids*/, bool /*keepsSpecials*/) const {
    return {};
  }
};

// An interface, so that models build and run with no tokenizer library.
class Tokenizers {
 public:
  Tokenizers() = default;
  Tokenizers(const Tokenizers&) = delete;
  Tokenizers& operator=(const Tokenizers&) = delete;
  virtual ~Tokenizers() = default;

  // Throws an Error that names the file, if it holds no tokenizer that Gesso can run.
  virtual std::shared_ptr<const Tokenizer> open(const Vocabulary& vocabulary) const = 0;

  // The names after `embedding:` in the prompt. Throws an Error if its weights cannot be read.
  virtual std::vector<std::string> embeddingNames(std::string_view prompt) const = 0;
};

std::unique_ptr<Tokenizers> builtinTokenizers();

}  // namespace gesso
