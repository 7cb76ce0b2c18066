#include "nodes/image/image_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> first{.name = "image1",
                             .tooltip = "The first pictures, which set the size."};
constexpr Input<Image> second{.name = "image2",
                              .tooltip = "The pictures to add, cropped and resized to fit."};
constexpr Input<Image> image{.name = "image", .tooltip = "The batch."};
constexpr Input<Image> images{.name = "images", .tooltip = "The batch."};
constexpr Input<int> amount{
    .name = "amount", .tooltip = "How many times over.", .initial = 1, .range = {1, 4096}};
constexpr Input<int> start{.name = "batch_index",
                           .tooltip = "The first picture to take, counting from 0.",
                           .initial = 0,
                           .range = {0, 4095}};
constexpr Input<int> length{
    .name = "length", .tooltip = "How many to take.", .initial = 1, .range = {1, 4096}};
constexpr Input<int> batchSize{.name = "batch_size",
                               .tooltip =
                                   "ComfyUI runs what follows once for each batch of this size. "
                                   "Gesso keeps one batch, and splits the work as memory needs.",
                               .initial = 1,
                               .range = {1, 4096}};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The new batch."};

void joined(RunContext& run, NodeCall& call) {
  const Tensor& one = call.get(first).pixels;
  const Tensor& two = call.get(second).pixels;
  requireSize(one.size(0) + two.size(0), one.size(1), one.size(2));
  const std::int64_t channels = std::max(one.size(3), two.size(3));
  const Tensor fitted =
      withChannels(resizeImage(run, two, {one.size(1), one.size(2), "bilinear", true}), channels);
  call.set(result, {ops::concat(withChannels(one, channels), fitted, 0)});
}

void repeated(RunContext& /*run*/, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  blaming(amount, [&] { requireSize(pixels.size(0) * call.get(amount), 1, 1); });
  call.set(result, {ops::repeat(pixels, 0, call.get(amount))});
}

void taken(RunContext& /*run*/, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const std::int64_t from = std::min<std::int64_t>(call.get(start), pixels.size(0) - 1);
  call.set(result, {part(pixels, 0, from, call.get(length))});
}

void rebatched(RunContext& /*run*/, NodeCall& call) { call.set(result, call.get(images)); }

}  // namespace

NodeType imageBatch() {
  return {{.id = "ImageBatch",
           .title = "Batch Images",
           .summary = "Joins two batches of pictures into one.",
           .inputs = {first, second},
           .outputs = {result}},
          joined};
}

NodeType repeatImageBatch() {
  return {{.id = "RepeatImageBatch",
           .title = "Repeat Image Batch",
           .summary = "Repeats a batch of pictures.",
           .inputs = {image, amount},
           .outputs = {result}},
          repeated};
}

NodeType imageFromBatch() {
  return {{.id = "ImageFromBatch",
           .title = "Image From Batch",
           .summary = "Takes some pictures out of a batch.",
           .inputs = {image, start, length},
           .outputs = {result}},
          taken};
}

NodeType rebatchImages() {
  return {{.id = "RebatchImages",
           .title = "Rebatch Images",
           .summary = "Passes a batch on whole, since the memory plan does the splitting.",
           .inputs = {images, batchSize},
           .outputs = {result}},
          rebatched};
}

}  // namespace gesso::nodes
