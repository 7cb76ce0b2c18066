#include "engine/ops/arithmetic.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture. Its alpha is inverted too."};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "Its negative."};

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(result, {ops::complement(call.get(image).pixels)});
}

}  // namespace

NodeType imageInvert() {
  return {{.id = "ImageInvert",
           .title = "Invert Image",
           .summary = "Makes the negative of a picture.",
           .inputs = {image},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
