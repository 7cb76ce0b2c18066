#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gesso {

inline constexpr std::int64_t clipStartToken = 49406;
inline constexpr std::int64_t clipEndToken = 49407;
inline constexpr std::int64_t clipChunkLength = 77;

// Start, up to 75 tokens, end, padding; and a weight for each.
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

  // The names after `embedding:` in the prompt.
  virtual std::vector<std::string> embeddingNames(std::string_view prompt) const = 0;
};

std::unique_ptr<Tokenizers> builtinTokenizers();

}  // namespace gesso
