#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gesso {

inline constexpr std::int64_t clipStartToken = 49406;
inline constexpr std::int64_t clipEndToken = 49407;
inline constexpr std::int64_t clipChunkLength = 77;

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
  std::vector<std::string> bareNames;  // Of the embeddings that A1111's syntax finds in the text.
  std::int64_t chunkLength = clipChunkLength;  // Long-CLIP's are longer.
};

inline constexpr std::int64_t t5EndToken = 1;
inline constexpr std::int64_t t5PadToken = 0;

// Llama 3's tokens start with its beginning of text, and its end of turn pads them.
struct LlamaTokens {
  TokenChunk tokens;
  std::int64_t padToken = 0;
};

// An interface, so that models build and run with no tokenizer library.
class Tokenizers {
 public:
  Tokenizers() = default;
  Tokenizers(const Tokenizers&) = delete;
  Tokenizers& operator=(const Tokenizers&) = delete;
  virtual ~Tokenizers() = default;

  // At least one chunk.
  virtual std::vector<TokenChunk> clipChunks(std::string_view prompt, std::int64_t padToken,
                                             const PromptReading& reading = {}) const = 0;

  // These two have no padding, and leave embeddings out. This one ends with its end token, within
  // `mostTokens`.
  virtual TokenChunk t5Tokens(std::string_view prompt, PromptSyntax syntax,
                              std::size_t mostTokens) const = 0;
  // `vocabulary` is a tokenizer.json, Meta's tokenizer.model or a GGUF file.
  virtual LlamaTokens llamaTokens(std::string_view prompt, PromptSyntax syntax,
                                  const std::filesystem::path& vocabulary) const = 0;
  // The names after `embedding:` in the prompt.
  virtual std::vector<std::string> embeddingNames(std::string_view prompt) const = 0;
};

std::unique_ptr<Tokenizers> builtinTokenizers();

}  // namespace gesso
