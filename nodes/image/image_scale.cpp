#include <cmath>

#include "nodes/common_inputs/legacy_input.h"
#include "nodes/image/image_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to resize."};
constexpr const char* methodTooltip =
    "Lanczos is the sharpest, and works in 8 bits. Area suits shrinking.";
constexpr Input<Choice> method{.name = "upscale_method",
                               .tooltip = methodTooltip,
                               .among = "nearest-exact|bilinear|area|bicubic|lanczos"};
constexpr Input<Choice> fittingMethod{.name = "upscale_method",
                                      .tooltip = methodTooltip,
                                      .among = "area|lanczos|bilinear|nearest-exact|bicubic"};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The new width. 0 keeps the proportions.",
                           .initial = 512,
                           .range = {0, widestInput},
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The new height. 0 keeps the proportions.",
                            .initial = 512,
                            .range = {0, widestInput},
                            .unit = "px"};
constexpr Input<Choice> crop{.name = "crop",
                             .tooltip = "When the proportions change: stretch, or keep the centre.",
                             .among = "disabled|center"};
constexpr Input<double> factor{.name = "scale_by",
                               .tooltip = "What to multiply each side by.",
                               .initial = 1,
                               .range = {0.01, 8},
                               .step = 0.01};
constexpr Input<double> megapixels{.name = "megapixels",
                                   .tooltip = "The new area, in units of 1024×1024.",
                                   .initial = 1,
                                   .range = {0.01, 16},
                                   .step = 0.01};
constexpr Input<int> multiple{.name = "resolution_steps",
                              .tooltip = "Each side is rounded to a multiple of this.",
                              .initial = 1,
                              .range = {1, 256}};
constexpr Input<bool> legacy = legacyInput(
    "As in ComfyUI 0.3.64: the area is rounded down first, which rarely takes a pixel off a side.");
constexpr Input<int> largest{.name = "largest_size",
                             .tooltip = "The new length of the longer side.",
                             .initial = 512,
                             .range = {0, widestInput},
                             .unit = "px"};
constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to resize."};
constexpr Input<int> shorterEdge{.name = "shorter_edge",
                                 .tooltip = "The new length of the shorter side.",
                                 .initial = 512,
                                 .range = {1, 8192},
                                 .unit = "px"};
constexpr Input<int> longerEdge{.name = "longer_edge",
                                .tooltip = largest.tooltip,
                                .initial = 1024,
                                .range = {1, 8192},
                                .unit = "px"};
constexpr Output<Image> results{.name = "images", .tooltip = "The resized pictures, in 8 bits."};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The resized picture."};

void toSize(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  Resize to{call.get(height), call.get(width), call.get(method), call.get(crop) == "center"};
  if (to.width == 0 && to.height == 0) return call.set(result, {pixels});
  if (to.width == 0)
    to.width = std::max<std::int64_t>(scaledSide(pixels.size(2), to.height, pixels.size(1)), 1);
  if (to.height == 0)
    to.height = std::max<std::int64_t>(scaledSide(pixels.size(1), to.width, pixels.size(2)), 1);
  call.set(result, {resizeImage(run, pixels, to)});
}

void byFactor(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const double by = call.get(factor);
  const Resize to{scaledSide(pixels.size(1), by), scaledSide(pixels.size(2), by), call.get(method)};
  call.set(result, {blaming(factor, [&] { return resizeImage(run, pixels, to); })});
}

void toArea(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const double area = call.get(megapixels) * 1024 * 1024;
  const double by = std::sqrt((call.get(legacy) ? std::floor(area) : area) /
                              static_cast<double>(pixels.size(1) * pixels.size(2)));
  const auto side = [&](int dimension) -> std::int64_t {
    const double exact = static_cast<double>(pixels.size(dimension)) * by;
    return std::llrint(exact / call.get(multiple)) * call.get(multiple);
  };
  const Resize to{side(1), side(2), call.get(method)};
  call.set(result, {blaming(megapixels, [&] { return resizeImage(run, pixels, to); })});
}

void toLongerSide(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const auto longer = static_cast<double>(std::max(pixels.size(1), pixels.size(2)));
  const auto side = [&](int dimension) {
    return scaledSide(call.get(largest), static_cast<double>(pixels.size(dimension)) / longer);
  };
  const Resize to{side(1), side(2), call.get(fittingMethod)};
  call.set(result, {blaming(largest, [&] { return resizeImage(run, pixels, to); })});
}

// The side along `dimension` gets the length at `edge`, and the other is rounded down.
void toEdge(RunContext& run, NodeCall& call, const Input<int>& edge, int dimension) {
  const Tensor& pixels = call.get(images).pixels;
  const double by = call.get(edge) / static_cast<double>(pixels.size(dimension));
  const auto side = [&](int along) -> std::int64_t {
    return along == dimension
               ? call.get(edge)
               : static_cast<std::int64_t>(static_cast<double>(pixels.size(along)) * by);
  };
  const Resize to{side(1), side(2), "lanczos"};
  call.set(results, {blaming(edge, [&] { return resizeImage(run, pixels, to); })});
}

void toShorterEdge(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(images).pixels;
  toEdge(run, call, shorterEdge, pixels.size(2) < pixels.size(1) ? 2 : 1);
}

void toLongerEdge(RunContext& run, NodeCall& call) {
  const Tensor& pixels = call.get(images).pixels;
  toEdge(run, call, longerEdge, pixels.size(2) > pixels.size(1) ? 2 : 1);
}

}  // namespace

NodeType imageScale() {
  return {{.id = "ImageScale",
           .title = "Upscale Image",
           .summary = "Resizes a picture to a width and a height.",
           .inputs = {image, method, width, height, crop},
           .outputs = {result}},
          toSize};
}

NodeType imageScaleBy() {
  return {{.id = "ImageScaleBy",
           .title = "Upscale Image By",
           .summary = "Resizes a picture by a factor.",
           .inputs = {image, method, factor},
           .outputs = {result}},
          byFactor};
}

NodeType imageScaleToTotalPixels() {
  return {{.id = "ImageScaleToTotalPixels",
           .title = "Scale Image to Total Pixels",
           .summary = "Resizes a picture to an area, keeping its proportions.",
           .inputs = {image, method, megapixels, multiple, gessoOnly(legacy)},
           .outputs = {result}},
          toArea};
}

NodeType imageScaleToMaxDimension() {
  return {{.id = "ImageScaleToMaxDimension",
           .title = "Scale Image to Max Dimension",
           .summary = "Resizes a picture by its longer side, keeping its proportions.",
           .inputs = {image, fittingMethod, largest},
           .outputs = {result}},
          toLongerSide};
}

NodeType resizeByShorterEdge() {
  return {{.id = "ResizeImagesByShorterEdge",
           .title = "Resize Images by Shorter Edge",
           .summary = "Resizes pictures by their shorter side, with Lanczos.",
           .inputs = {images, shorterEdge},
           .outputs = {results}},
          toShorterEdge};
}

NodeType resizeByLongerEdge() {
  return {{.id = "ResizeImagesByLongerEdge",
           .title = "Resize Images by Longer Edge",
           .summary = "Resizes pictures by their longer side, with Lanczos.",
           .inputs = {images, longerEdge},
           .outputs = {results}},
          toLongerEdge};
}

}  // namespace gesso::nodes
