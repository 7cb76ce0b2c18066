#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/text/pattern.h"

namespace gesso {

// SentencePiece with T5's vocabulary, which is built in. Spaces and markers are treated as
// transformers' fast tokenizer treats them, which is the one that ComfyUI and diffusers run.
class T5Tokenizer {
 public:
  T5Tokenizer();

  // Without the end token.
  std::vector<std::int64_t> encode(std::string_view text) const;

 private:
  struct Library;

  std::string normalised(std::string_view text) const;
  void encodePlain(std::string_view text, bool isFirst, std::vector<std::int64_t>& ids) const;

  std::shared_ptr<Library> library_;
  Pattern markers_;
  Pattern graphemes_;
  Pattern characters_;
};

}  // namespace gesso
