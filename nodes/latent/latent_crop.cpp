#include <algorithm>

#include "engine/ops/host_loops.h"
#include "nodes/common_inputs/choice_index.h"
#include "nodes/image/batches.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/latent/latents.h"

namespace gesso::nodes {
namespace {

constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to cut from."};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The width to keep, as far as the latent reaches.",
                           .initial = 512,
                           .range = {64, widestInput},
                           .step = 8,
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The height to keep, as far as the latent reaches.",
                            .initial = 512,
                            .range = {64, widestInput},
                            .step = 8,
                            .unit = "px"};
constexpr Input<int> left{
    .name = "x",
    .tooltip = "Where to start from the left. At least 64 pixels are left after it.",
    .initial = 0,
    .range = {0, widestInput},
    .step = 8,
    .unit = "px"};
constexpr Input<int> top{
    .name = "y",
    .tooltip = "Where to start from the top. At least 64 pixels are left after it.",
    .initial = 0,
    .range = {0, widestInput},
    .step = 8,
    .unit = "px"};
constexpr Input<Choice> axis{.name = "dim",
                             .tooltip =
                                 "What to cut along. t is the frames of a latent that has a time "
                                 "axis, and else the channels.",
                             .among = "x|y|t"};
constexpr Input<int> start{.name = "index",
                           .tooltip = "The first cell to keep. A negative one counts from the end.",
                           .initial = 0,
                           .range = {-widestInput, widestInput}};
constexpr Input<int> amount{.name = "amount",
                            .tooltip = "How many cells to keep.",
                            .initial = 1,
                            .range = {1, widestInput}};
constexpr Input<Choice> sliceAxis{
    .name = "dim",
    .tooltip = "What to cut along: the frames or layers, the columns, or the rows.",
    .among = "t|x|y"};
constexpr Input<int> sliceLength{
    .name = "slice_size",
    .tooltip = "How many cells or frames each slice has. A rest is dropped.",
    .initial = 1,
    .range = {1, widestInput}};
constexpr Output<Latent> slices{.name = "LATENT", .tooltip = "The slices of each latent in turn."};
constexpr Output<Latent> result{.name = "LATENT", .tooltip = "The part that was kept."};

void crop(RunContext& /*run*/, NodeCall& call) {
  const auto cut = [](const Tensor& x, int dimension, std::int64_t from, std::int64_t length) {
    constexpr std::int64_t fewestCells = 8;
    const std::int64_t latest = std::max<std::int64_t>(x.size(dimension) - fewestCells, 0);
    return part(x, dimension, std::min<std::int64_t>(toCells(from), latest), toCells(length));
  };
  const Latent& latent = call.get(samples);
  const Tensor rows = cut(latent.samples, 2, call.get(top), call.get(height));
  call.set(result, withSamples(latent, cut(rows, 3, call.get(left), call.get(width))));
}

void cutAlong(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(samples);
  const int dimension = 3 - choiceIndex(call, axis);
  const bool cutsFrames = dimension == 1 && latent.frames > 0;
  const std::int64_t cells =
      cutsFrames ? framesOfEach(latent.frames, latent.samples) : latent.samples.size(dimension);
  const std::int64_t from =
      std::clamp<std::int64_t>(call.get(start) + (call.get(start) < 0 ? cells : 0), 0, cells - 1);
  if (!cutsFrames)
    return call.set(result,
                    withSamples(latent, part(latent.samples, dimension, from, call.get(amount))));
  Shape shape = latent.samples.shape();
  const Tensor kept =
      part(ops::reshape(latent.samples, {shape[0] / cells, cells, -1}), 1, from, call.get(amount));
  shape[0] = -1;
  Latent shorter = withSamples(latent, ops::reshape(kept, shape));
  shorter.frames = kept.size(1);
  call.set(result, std::move(shorter));
}

void cutToBatch(RunContext& /*run*/, NodeCall& call) {
  const Latent& latent = call.get(samples);
  const bool cutsTime = call.get(sliceAxis) == "t";
  if (cutsTime && latent.frames == 0) return call.set(slices, latent);
  const Tensor& x = latent.samples;
  const std::int64_t frames = latent.frames > 0 ? framesOfEach(latent.frames, x) : 1;
  Shape shape{x.size(0) / frames, frames, x.size(1), x.size(2), x.size(3)};
  const int dimension = cutsTime ? 1 : call.get(sliceAxis) == "y" ? 3 : 4;
  const std::int64_t length = std::min<std::int64_t>(call.get(sliceLength), shape[dimension]);
  const std::int64_t count = shape[dimension] / length;
  blaming(sliceLength, [&] { requireSize(shape[0] * count, 1, 1); });
  const Tensor kept = part(ops::reshape(x, shape), dimension, 0, count * length);
  shape[dimension] = length;
  // The slices' dimension moves to just after the batch's.
  const std::int64_t inner = length * ops::strideOf(shape, dimension);
  const Tensor ordered =
      ops::copy(ops::permute(ops::reshape(kept, {shape[0], -1, count, inner}), {0, 2, 1, 3}));
  Latent cut = withSamples(latent, ops::reshape(ordered, {-1, shape[2], shape[3], shape[4]}));
  if (latent.frames > 0) cut.frames = shape[1];
  call.set(slices, std::move(cut));
}

}  // namespace

NodeType latentCrop() {
  return {{.id = "LatentCrop",
           .title = "Crop Latent",
           .summary = "Cuts a rectangle out of a latent.",
           .inputs = {samples, width, height, left, top},
           .outputs = {result}},
          crop};
}

NodeType latentCut() {
  return {{.id = "LatentCut",
           .title = "Latent Cut",
           .summary = "Keeps a run of cells along one side of a latent.",
           .inputs = {samples, axis, start, amount},
           .outputs = {result}},
          cutAlong};
}

NodeType latentCutToBatch() {
  return {{.id = "LatentCutToBatch",
           .title = "Latent Cut To Batch",
           .summary = "Cuts a latent into slices, and makes a batch of them.",
           .inputs = {samples, sliceAxis, sliceLength},
           .outputs = {slices}},
          cutToBatch};
}

}  // namespace gesso::nodes
