#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to measure."};
constexpr Output<int> width{.name = "width", .tooltip = "Its width in pixels."};
constexpr Output<int> height{.name = "height", .tooltip = "Its height in pixels."};
constexpr Output<int> batchSize{.name = "batch_size",
                                .tooltip = "How many pictures are in its batch."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  call.set(width, pixels.size(2));
  call.set(height, pixels.size(1));
  call.set(batchSize, pixels.size(0));
}

}  // namespace

NodeType getImageSize() {
  return {{.id = "GetImageSize",
           .title = "Get Image Size",
           .summary = "Gives a picture's size as numbers.",
           .inputs = {image},
           .outputs = {width, height, batchSize}},
          execute};
}

}  // namespace gesso::nodes
