#include "engine/ops/arranging.h"
#include "nodes/image/image_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to fit."};
constexpr Input<int> width{.name = "target_width",
                           .tooltip = "The result's width.",
                           .initial = 512,
                           .range = {1, widestInput},
                           .unit = "px"};
constexpr Input<int> height{.name = "target_height",
                            .tooltip = "The result's height.",
                            .initial = 512,
                            .range = {1, widestInput},
                            .unit = "px"};
constexpr Input<Choice> colour{
    .name = "padding_color", .tooltip = "The colour of the bars.", .among = "white|black"};
constexpr Input<Choice> method{.name = "interpolation",
                               .tooltip = "How to resize.",
                               .among = "area|bicubic|nearest-exact|bilinear|lanczos"};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The picture, centred between bars."};

void execute(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const Shape shape{pixels.size(0), call.get(height), call.get(width), pixels.size(3)};
  const auto had = [&](int dimension) { return static_cast<double>(pixels.size(dimension)); };
  const double factor = std::min(call.get(height) / had(1), call.get(width) / had(2));
  const auto side = [&](int dimension) {
    return std::max<std::int64_t>(static_cast<std::int64_t>(had(dimension) * factor), 1);
  };
  call.set(result, {ops::padded(resizeImage(run, pixels, {side(1), side(2), call.get(method)}),
                                shape, {0, (shape[1] - side(1)) / 2, (shape[2] - side(2)) / 2},
                                call.get(colour) == "white" ? 1 : 0)});
}

}  // namespace

NodeType resizeAndPadImage() {
  return {{.id = "ResizeAndPadImage",
           .title = "Resize and Pad Image",
           .summary = "Fits a picture into a size, with bars where the proportions differ.",
           .inputs = {image, width, height, colour, method},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
