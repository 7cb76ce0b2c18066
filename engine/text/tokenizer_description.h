#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/core/json.h"
#include "engine/os/files.h"

namespace gesso {

using TokenIds = std::unordered_map<std::string, std::int64_t>;

// What a tokenizer.json says, whichever files it was read from.
struct TokenizerDescription {
  Path file;  // For messages.
  TokenIds vocabulary;
  std::vector<std::pair<std::string, std::string>> merges;  // By rank.
  // As in tiktoken: there is no list, and any two tokens that make a third merge, at its id's rank.
  bool mergesByIds = false;
  Json settings;  // The rest, in the form of a tokenizer.json.
};

// From a tokenizer.json, a GGUF file, a vocab.json with the merges.txt and tokenizer_config.json
// beside it, or Mistral's tekken.json, alone or in a safetensors file. Throws an Error that names
// the file.
TokenizerDescription readTokenizer(const Path& file);

// Llama 3's, with the ordinary tokens of a tokenizer.json, a GGUF file or Meta's tokenizer.model.
// Of its markers it knows the five that a chat uses, which all three forms number alike.
TokenizerDescription readLlama3Tokenizer(const Path& file);

}  // namespace gesso
