#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/text/pattern.h"

namespace gesso {

// CLIP's byte-pair encoding, as transformers' CLIPTokenizer does it without ftfy, which is how
// ComfyUI runs it.
class ClipTokenizer {
 public:
  ClipTokenizer();

  // Without the start and end tokens.
  std::vector<std::int64_t> encode(std::string_view text) const;

 private:
  void encodePlain(std::string_view text, std::vector<std::int64_t>& ids) const;
  void encodeWord(std::string_view word, std::vector<std::int64_t>& ids) const;

  Pattern markers_;
  Pattern words_;
  std::array<std::int64_t, 256> idOfByte_{};
  // A pair of ids to the id of their merge, which is also its rank.
  std::unordered_map<std::int64_t, std::int64_t> merges_;
};

}  // namespace gesso
