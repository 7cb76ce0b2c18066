#include <array>

#include "nodes/common_inputs/choice_index.h"
#include "nodes/image/batches.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/latent/latents.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> first{.name = "samples1", .tooltip = "The first latent."};
constexpr Input<Latent> second{.name = "samples2", .tooltip = "The latent to join to it."};
constexpr Input<Choice> axis{
    .name = "dim",
    .tooltip =
        "Which way samples2 goes: x to the right, y below, t after the frames of a latent that has "
        "a time axis, or else after the channels. A minus puts it first.",
    .among = "x|-x|y|-y|t|-t"};
constexpr Output<Latent> result{.name = "LATENT", .tooltip = "The two joined."};

// Each video of `latent`, with the next of `other` after it or before it.
Latent joinedInTime(const Latent& latent, const Latent& other, bool isOtherFirst) {
  const auto byVideo = [](const Latent& own) {
    const std::int64_t frames = own.frames > 0 ? framesOfEach(own.frames, own.samples) : 1;
    return ops::reshape(own.samples, {own.samples.size(0) / frames, frames, -1});
  };
  std::array parts{byVideo(latent), byVideo(other)};
  parts[1] = ops::cycle(parts[1], 0, parts[0].size(0));
  if (isOtherFirst) std::ranges::reverse(parts);
  const Tensor videos = ops::concat(parts, 1);
  Shape shape = latent.samples.shape();
  shape[0] = -1;
  Latent joined = withSamples(latent, ops::reshape(videos, shape));
  joined.frames = videos.size(1);
  return joined;
}

void execute(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(first);
  std::array parts{latent.samples, ops::cycle(call.get(second).samples, 0, latent.samples.size(0))};
  const int dimension = 3 - choiceIndex(call, axis) / 2;
  Shape shape = parts[0].shape();
  const bool joinsFrames = dimension == 1 && latent.frames > 0;
  if (!joinsFrames) shape[dimension] = parts[1].size(dimension);
  if (shape != parts[1].shape()) {
    throw InputError(second.name, badInput("This latent is {}×{} cells of {} channels, and the "
                                           "other {}×{} of {}. Make them agree in all but {}.",
                                           parts[1].size(3), parts[1].size(2), parts[1].size(1),
                                           parts[0].size(3), parts[0].size(2), parts[0].size(1),
                                           call.get(axis).back()));
  }
  if (joinsFrames)
    return call.set(result,
                    joinedInTime(latent, call.get(second), call.get(axis).starts_with('-')));
  shape[dimension] += parts[0].size(dimension);
  requireSize(1, shape[2], shape[3]);
  if (shape[1] > longestSide)
    throw badInput("The result would have {} channels. Join fewer latents.", shape[1]);
  if (call.get(axis).starts_with('-')) std::ranges::reverse(parts);
  call.set(result, withSamples(latent, ops::concat(parts, dimension)));
}

}  // namespace

NodeType latentConcat() {
  return {{.id = "LatentConcat",
           .title = "Latent Concat",
           .summary = "Joins two latents side by side, or one above the other.",
           .inputs = {first, second, axis},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
