#include <array>

#include "engine/imaging/linear_light.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/host_loops.h"
#include "engine/ops/reduction.h"
#include "nodes/image/image_nodes.h"

// Nodes that change or part a picture's values, pixel by pixel.
namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to change."};
constexpr Input<double> factor{.name = "factor",
                               .tooltip = "1 changes nothing. Less lowers it, and more raises it.",
                               .initial = 1,
                               .range = {0, 2},
                               .step = 0.01};
constexpr Input<double> middle{.name = "mean",
                               .tooltip = "The value that becomes 0.",
                               .initial = 0.5,
                               .range = {0, 1},
                               .step = 0.01};
constexpr Input<double> spread{.name = "std",
                               .tooltip = "The distance from it that becomes 1.",
                               .initial = 0.5,
                               .range = {0.001, 1},
                               .step = 0.01};
constexpr Output<Image> changed{.name = "images", .tooltip = "The changed pictures."};

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to read."};
constexpr std::array colours{Output<Image>{"red", "Its red, as a grey picture."},
                             Output<Image>{"green", "Its green, as a grey picture."},
                             Output<Image>{"blue", "Its blue, as a grey picture."}};
constexpr Output<ImageMask> transparency{.name = "alpha", .tooltip = "1 where it is transparent."};

constexpr Input<Choice> estimate{.name = "prediction",
                                 .tooltip = "What the model has estimated.",
                                 .among = "depth|normals|albedo"};
constexpr Output<Image> viewable{
    .name = "IMAGE", .tooltip = "Depth with the nearest white, unit normals, or albedo in sRGB."};

void brighten(RunContext& /*run*/, NodeCall& call) {
  call.set(changed, {ops::clamp(call.get(images).pixels * call.get(factor), 0, 1)});
}

void stretchContrast(RunContext& /*run*/, NodeCall& call) {
  call.set(changed, {ops::clamp((call.get(images).pixels + -0.5) * call.get(factor) + 0.5, 0, 1)});
}

void normalize(RunContext& /*run*/, NodeCall& call) {
  call.set(changed, {(call.get(images).pixels + -call.get(middle)) / call.get(spread)});
}

void splitChannels(RunContext& /*run*/, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  for (int channel = 0; channel < 3; ++channel)
    call.set(colours.at(channel), {ops::repeat(ops::slice(pixels, 3, channel, 1), 3, 3)});
  const Shape plane{pixels.size(0), pixels.size(1), pixels.size(2)};
  call.set(transparency,
           {pixels.size(3) == 4 ? ops::reshape(ops::complement(ops::slice(pixels, 3, 3, 1)), plane)
                                : ops::zeros(plane)});
}

Tensor viewableEstimate(const Tensor& rgb, std::string_view kind) {
  if (kind == "albedo") return ops::mapped(rgb, srgbFromLinear);
  if (kind == "normals") {
    const Tensor direction = rgb * 2 + -1.0;
    const Tensor length = ops::power(ops::sum(direction * direction, {3}), 0.5);
    return (direction / ops::clamp(length, 1e-12, 1e30) + 1.0) * 0.5;
  }
  const Tensor depth = ops::mean(rgb, {3});
  const Tensor farthest = ops::largest(depth, {1, 2, 3});
  const Tensor range = ops::clamp(farthest - ops::smallest(depth, {1, 2, 3}), 1e-6, 1e30);
  return ops::repeat((farthest - depth) / range, 3, 3);
}

void showEstimate(RunContext& /*run*/, NodeCall& call) {
  call.set(viewable, {viewableEstimate(call.get(image).rgb(), call.get(estimate))});
}

}  // namespace

NodeType adjustBrightness() {
  return {{.id = "AdjustBrightness",
           .title = "Adjust Brightness",
           .summary = "Multiplies every value of a picture.",
           .inputs = {images, factor},
           .outputs = {changed}},
          brighten};
}

NodeType adjustContrast() {
  return {{.id = "AdjustContrast",
           .title = "Adjust Contrast",
           .summary = "Moves every value away from middle grey, or towards it.",
           .inputs = {images, factor},
           .outputs = {changed}},
          stretchContrast};
}

NodeType normalizeImages() {
  return {{.id = "NormalizeImages",
           .title = "Normalize Image Colors",
           .summary = "Shifts and scales every value, also beyond 0 and 1.",
           .inputs = {images, middle, spread},
           .outputs = {changed}},
          normalize};
}

NodeType splitImageChannels() {
  return {{.id = "SplitImageChannels",
           .title = "Split Image Channels",
           .summary = "Gives each colour as a grey picture, and alpha as a mask.",
           .inputs = {image},
           .outputs = {colours[0], colours[1], colours[2], transparency}},
          splitChannels};
}

NodeType marigoldPostProcess() {
  return {{.id = "MarigoldV2PostProcess",
           .title = "Marigold V2 Post-Process",
           .summary = "Turns a decoded estimate of depth, normals or albedo into a picture.",
           .inputs = {image, estimate},
           .outputs = {viewable}},
          showEstimate};
}

}  // namespace gesso::nodes
