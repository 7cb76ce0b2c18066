#pragma once

#include <array>

#include "engine/ops/attention.h"
#include "engine/sampling/denoiser.h"

namespace gesso::qwen_image_21 {

// Attached to a prompt: for each reference, the token of the text before which it stands. Any
// further ones follow the text.
struct ReferenceSlots {
  std::vector<std::int64_t> tokens;
};

// The order and the places of a pass's tokens. First comes the prefix, which is the text with the
// references in their slots, and then the picture that is being made. A latent cell is one token.
class Sequence {
 public:
  // A run of the prefix. Each of its tokens sees all of the earlier runs. Within its own, text sees
  // only what comes before it, and a reference sees everything.
  struct Segment {
    bool isText = false;
    std::int64_t source = 0;  // Its first token in the text, or the reference's index.
    std::int64_t start = 0;
    std::int64_t length = 0;
    bool operator==(const Segment&) const = default;
  };
  // How many of a head's numbers tell the place in the text, the row and the column.
  using Axes = std::array<std::int64_t, 3>;

  Sequence(const Prompt& prompt, const Window& picture);

  const std::vector<Segment>& segments() const { return segments_; }
  std::int64_t prefixTokens() const { return prefixTokens_; }

  ops::Rotation prefixRotation(RunContext& run, const Axes& axes) const;
  ops::Rotation pictureRotation(RunContext& run, const Axes& axes) const;

 private:
  using Position = std::array<double, 3>;

  void addText(std::int64_t first, std::int64_t end);
  void addGrid(std::int64_t rows, std::int64_t columns, const Window& picture);
  static ops::Rotation rotationAt(RunContext& run, std::span<const Position> positions,
                                  const Axes& axes);

  std::vector<Segment> segments_;
  std::int64_t prefixTokens_ = 0;
  std::vector<Position> positions_;
  double nextPlace_ = 0;
};

}  // namespace gesso::qwen_image_21
