#include "engine/families/qwen_image_21/sequence.h"

#include <algorithm>

#include "engine/models/layers/rotation.h"

namespace gesso::qwen_image_21 {

Sequence::Sequence(const Prompt& prompt, const Window& picture) {
  const std::vector<std::int64_t> slots = prompt.attachments.orDefault<ReferenceSlots>().tokens;
  const std::int64_t textTokens = prompt.hidden.size(1);
  std::int64_t done = 0;
  for (std::int64_t i = 0; i < std::ssize(prompt.references); ++i) {
    // A node may have shortened the text since it was encoded.
    const std::int64_t slot =
        i < std::ssize(slots) ? std::clamp(slots[i], done, textTokens) : textTokens;
    addText(done, slot);
    done = slot;
    const Tensor& reference = prompt.references[i];
    segments_.push_back({false, i, std::ssize(positions_), reference.size(2) * reference.size(3)});
    addGrid(reference.size(2), reference.size(3), picture);
  }
  addText(done, textTokens);
  prefixTokens_ = std::ssize(positions_);
  addGrid(picture.height, picture.width, picture);
}

void Sequence::addText(std::int64_t first, std::int64_t end) {
  if (end > first) segments_.push_back({true, first, std::ssize(positions_), end - first});
  for (std::int64_t token = first; token < end; ++token, nextPlace_ += 1)
    positions_.push_back({nextPlace_, nextPlace_, nextPlace_});
}

// A grid has one place in the text, and its middle is at row 0 and column 0. As in ComfyUI, it
// moves by half a cell where only one of it and the picture has an odd side, so that their middles
// meet.
void Sequence::addGrid(std::int64_t rows, std::int64_t columns, const Window& picture) {
  const auto edge = [](std::int64_t cells, std::int64_t pictureCells) {
    return -0.5 * static_cast<double>(cells + pictureCells % 2);
  };
  const double top = edge(rows, picture.height);
  const double left = edge(columns, picture.width);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      positions_.push_back(
          {nextPlace_, top + static_cast<double>(row), left + static_cast<double>(column)});
    }
  }
  nextPlace_ += static_cast<double>(std::max(rows, columns));
}

ops::Rotation Sequence::prefixRotation(RunContext& run, const Axes& axes) const {
  return rotationAt(run, std::span(positions_).first(prefixTokens_), axes);
}

ops::Rotation Sequence::pictureRotation(RunContext& run, const Axes& axes) const {
  return rotationAt(run, std::span(positions_).subspan(prefixTokens_), axes);
}

ops::Rotation Sequence::rotationAt(RunContext& run, std::span<const Position> positions,
                                   const Axes& axes) {
  std::vector<double> frequencies;
  std::vector<std::size_t> axisOfPair;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    std::ranges::copy(rotaryFrequencies(axes.at(axis), 10000), std::back_inserter(frequencies));
    axisOfPair.resize(frequencies.size(), axis);
  }
  return rotationOf(run, std::ssize(positions), std::ssize(frequencies),
                    [&](std::int64_t token, std::int64_t pair) {
                      return positions[token].at(axisOfPair[pair]) * frequencies[pair];
                    });
}

}  // namespace gesso::qwen_image_21
