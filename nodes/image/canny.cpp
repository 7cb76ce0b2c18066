#include "engine/ops/image_filters.h"
#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to find edges in."};
constexpr Input<double> low{.name = "low_threshold",
                            .tooltip = "Fainter edges than this are dropped.",
                            .initial = 0.4,
                            .range = {0.01, 0.99},
                            .step = 0.01};
constexpr Input<double> high{
    .name = "high_threshold",
    .tooltip = "Fainter edges than this are kept only where they continue a stronger one.",
    .initial = 0.8,
    .range = {0.01, 0.99},
    .step = 0.01};
constexpr Output<Image> result{
    .name = "IMAGE", .tooltip = "White edges on black, as a Canny ControlNet takes them."};

void execute(RunContext& run, NodeCall& call) {
  if (call.get(low) > call.get(high)) {
    throw InputError(low.name,
                     badInput("{} is above high_threshold, which is {}. Lower it, or raise that.",
                              call.get(low), call.get(high)));
  }
  call.set(result, {eachPicture(run, call.get(image).pixels, [&](const Tensor& picture) {
             const Tensor edges = ops::cannyEdges(picture, static_cast<float>(call.get(low)),
                                                  static_cast<float>(call.get(high)));
             return ops::repeat(edges, 3, 3);
           })});
}

}  // namespace

NodeType canny() {
  return {{.id = "Canny",
           .title = "Canny",
           .summary = "Finds the edges in a picture.",
           .inputs = {image, low, high},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
