#include "engine/ops/morphology.h"
#include "engine/ops/arithmetic.h"
#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image",
                             .tooltip = "The picture. Each channel is taken by itself."};
constexpr Input<Choice> operation{
    .name = "operation",
    .tooltip =
        "Erode spreads the dark and dilate the light. Open removes light specks and close dark "
        "ones; top_hat and bottom_hat keep only those. Gradient gives outlines.",
    .among = "erode|dilate|open|close|gradient|bottom_hat|top_hat"};
constexpr Input<int> side{.name = "kernel_size",
                          .tooltip = "The side of the square that each pixel looks at.",
                          .initial = 3,
                          .range = {3, 999},
                          .unit = "px"};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The changed picture."};

Tensor applied(std::string_view name, const Tensor& x, std::int64_t size) {
  if (name == "erode") return ops::erode(x, size);
  if (name == "dilate") return ops::dilateBack(x, size);
  if (name == "open") return ops::dilateBack(ops::erode(x, size), size);
  if (name == "close") return ops::erode(ops::dilateBack(x, size), size);
  if (name == "gradient") return ops::dilateBack(x, size) - ops::erode(x, size);
  return name == "top_hat" ? x - applied("open", x, size) : applied("close", x, size) - x;
}

void execute(RunContext& run, NodeCall& call) {
  call.set(result, {eachPicture(run, call.get(image).pixels, [&](const Tensor& picture) {
             return applied(call.get(operation), picture, call.get(side));
           })});
}

}  // namespace

NodeType morphology() {
  return {{.id = "Morphology",
           .title = "Image Morphology",
           .summary = "Spreads or shrinks the light and dark parts of a picture.",
           .inputs = {image, operation, side},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
