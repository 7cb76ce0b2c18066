#pragma once

#include <array>
#include <cstdint>

namespace gesso {

// The ways to make a node smaller, in the order in which they are tried. None may change a
// result by more than rounding.
enum class Split : std::uint8_t {
  Layers,     // A block's weights are held one layer at a time.
  Recompute,  // Training computes a block again in place of keeping its activations,
  State,   // and keeps on the host: with 2 the optimiser's moments, 3 gradients too, 4 weights too.
  Tokens,  // Cross-attention and feed-forward layers take some tokens at a time.
  Batch,   // The model takes some of the pictures at a time,
  Guidance,  // and one prompt at a time.
  Keys,   // Keys and values that no step changes are on the host, or with 3 computed at each step.
  Bands,  // A VAE or an upscaler takes each layer some rows at a time, with its maps on the host,
  Disk,   // or with 2 in scratch files.
};

inline constexpr std::array allSplits{Split::Layers, Split::Recompute, Split::State,
                                      Split::Tokens, Split::Batch,     Split::Guidance,
                                      Split::Keys,   Split::Bands,     Split::Disk};

// How many parts each kind of work is cut into.
class Splits {
 public:
  Splits() { parts_.fill(1); }

  std::int64_t& operator[](Split split) { return parts_[static_cast<std::size_t>(split)]; }
  std::int64_t operator[](Split split) const { return parts_[static_cast<std::size_t>(split)]; }
  auto operator<=>(const Splits&) const = default;

 private:
  std::array<std::int64_t, allSplits.size()> parts_{};
};

}  // namespace gesso
