#include "nodes/files/file_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to show."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const Image& batch = call.get(images);
  for (int i = 0; i < batch.pixels.size(0); ++i) {
    if (!call.wasDelivered(i)) call.showResult(batch.picture(i), i);
  }
}

}  // namespace

NodeType previewImage() {
  return {{.id = "PreviewImage",
           .title = "Preview Image",
           .summary = "Shows pictures in the studio without saving them.",
           .inputs = {images},
           .isOutput = true},
          execute,
          [](NodeCall& call) {
            const Tensor& pixels = call.get(images).pixels;
            return NodeCall::shownBytes(pixels.size(2), pixels.size(1));
          }};
}

}  // namespace gesso::nodes
