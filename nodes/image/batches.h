#pragma once

#include <functional>

#include "engine/memory/run_context.h"

// What the nodes that work on images, masks and latents share. The batch is always dimension 0.
namespace gesso::nodes {

// The most that an input for a width, a height or a place takes, as in ComfyUI.
inline constexpr int widestInput = 16384;

// What a node may make. Within these, the memory budget decides.
inline constexpr std::int64_t longestSide = 65536;
inline constexpr std::int64_t largestBatch = 4096;

// Throws an Error for a result that would be empty or over those limits.
void requireSize(std::int64_t batch, std::int64_t height, std::int64_t width);

// What `work` makes of each item, as a batch. Only one item's temporaries are held at a time, and a
// cancel takes effect between items.
Tensor eachPicture(RunContext& run, const Tensor& batch,
                   const std::function<Tensor(const Tensor& one)>& work);

// The nearest item to `index`, which counts back from the end if it is negative.
std::int64_t placeInBatch(std::int64_t index, std::int64_t batch);

// Up to `length` items from `start` along `dimension`, as a tensor of its own.
Tensor part(const Tensor& x, int dimension, std::int64_t start, std::int64_t length);

// An image without its alpha, or with an opaque one added, to have 3 or 4 channels.
Tensor withChannels(const Tensor& pixels, std::int64_t channels);

// `pixels` with the alpha of `original`, if that has one. They have the same shape.
Tensor withAlphaOf(const Tensor& original, const Tensor& pixels);

}  // namespace gesso::nodes
