#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/text/tokenizers.h"

namespace gesso {

// Fills chunks with tokens, and frames and pads each.
class ChunkBuilder {
 public:
  ChunkBuilder(std::int64_t padToken, std::size_t length) : padToken_(padToken), length_(length) {}

  // Of the chunk being filled.
  std::span<const std::int64_t> ids() const { return open_.ids; }
  std::size_t room() const { return length_ - 2 - open_.ids.size(); }

  // Goes on in the next chunk when this one is full.
  void add(std::span<const std::int64_t> tokens, double weight) {
    for (const std::int64_t token : tokens) {
      if (room() == 0) nextChunk();
      open_.ids.push_back(token);
      open_.weights.push_back(static_cast<float>(weight));
    }
  }

  // The last `carried` tokens move to the new chunk.
  void nextChunk(std::size_t carried = 0) {
    const std::size_t kept = open_.ids.size() - carried;
    TokenChunk& done = chunks_.emplace_back();
    done.ids.assign(length_, padToken_);
    done.ids.front() = clipStartToken;
    done.ids[kept + 1] = clipEndToken;
    done.weights.assign(length_, 1);
    std::copy_n(open_.ids.begin(), kept, done.ids.begin() + 1);
    std::copy_n(open_.weights.begin(), kept, done.weights.begin() + 1);
    open_.ids.erase(open_.ids.begin(), open_.ids.begin() + kept);
    open_.weights.erase(open_.weights.begin(), open_.weights.begin() + kept);
  }

  std::vector<TokenChunk> finish() {
    if (chunks_.empty() || !open_.ids.empty()) nextChunk();
    return std::move(chunks_);
  }

 private:
  std::int64_t padToken_;
  std::size_t length_;
  TokenChunk open_;
  std::vector<TokenChunk> chunks_;
};

}  // namespace gesso
