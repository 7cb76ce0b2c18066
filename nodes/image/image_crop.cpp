#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to cut from."};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The width to keep, as far as the picture reaches.",
                           .initial = 512,
                           .range = {1, widestInput},
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The height to keep, as far as the picture reaches.",
                            .initial = 512,
                            .range = {1, widestInput},
                            .unit = "px"};
constexpr Input<int> left{.name = "x",
                          .tooltip = "The first column to keep.",
                          .initial = 0,
                          .range = {0, widestInput},
                          .unit = "px"};
constexpr Input<int> top{.name = "y",
                         .tooltip = "The first row to keep.",
                         .initial = 0,
                         .range = {0, widestInput},
                         .unit = "px"};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The part that was kept."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const auto cut = [](const Tensor& x, int dimension, std::int64_t start, std::int64_t length) {
    return part(x, dimension, std::min(start, x.size(dimension) - 1), length);
  };
  const Tensor rows = cut(call.get(image).pixels, 1, call.get(top), call.get(height));
  call.set(result, {cut(rows, 2, call.get(left), call.get(width))});
}

}  // namespace

NodeType imageCrop() {
  return {{.id = "ImageCrop",
           .title = "Image Crop",
           .summary = "Cuts a rectangle out of a picture.",
           .inputs = {image, width, height, left, top},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
