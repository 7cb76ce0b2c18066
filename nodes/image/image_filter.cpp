#include "engine/ops/host_loops.h"
#include "engine/ops/image_filters.h"
#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to filter."};
constexpr Input<int> blurRadius{.name = "blur_radius",
                                .tooltip = "How far the blur reaches.",
                                .initial = 1,
                                .range = {1, 31},
                                .unit = "px"};
constexpr Input<double> blurSigma{.name = "sigma",
                                  .tooltip = "The Gaussian's width, as a share of the radius.",
                                  .initial = 1,
                                  .range = {0.1, 10},
                                  .step = 0.1};
constexpr Input<int> sharpenRadius{.name = "sharpen_radius",
                                   .tooltip = "The size of the detail to bring out.",
                                   .initial = 1,
                                   .range = {1, 31},
                                   .unit = "px"};
constexpr Input<double> sharpenSigma{.name = "sigma",
                                     .tooltip = "The Gaussian's width, as a share of the radius.",
                                     .initial = 1,
                                     .range = {0.1, 10},
                                     .step = 0.01};
constexpr Input<double> strength{.name = "alpha",
                                 .tooltip = "The strength. At 0.1 the detail is doubled.",
                                 .initial = 1,
                                 .range = {0, 5},
                                 .step = 0.01};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The filtered picture."};

void blur(RunContext& run, NodeCall& call) {
  const int radius = call.get(blurRadius);
  call.set(result, {eachPicture(run, call.get(image).pixels, [&](const Tensor& picture) {
             return ops::gaussianBlur(picture, radius, radius * call.get(blurSigma));
           })});
}

void sharpen(RunContext& run, NodeCall& call) {
  const int radius = call.get(sharpenRadius);
  const auto gain = static_cast<float>(10 * call.get(strength));
  const auto unsharpMask = [&](float sharp, float soft) {
    return std::clamp(sharp + gain * (sharp - soft), 0.0F, 1.0F);
  };
  call.set(result, {eachPicture(run, call.get(image).pixels, [&](const Tensor& picture) {
             const Tensor soft =
                 ops::gaussianBlur(picture, radius, radius * call.get(sharpenSigma));
             return ops::mapped(picture, soft, unsharpMask);
           })});
}

}  // namespace

NodeType imageBlur() {
  return {{.id = "ImageBlur",
           .title = "Image Blur",
           .summary = "Blurs a picture.",
           .inputs = {image, blurRadius, blurSigma},
           .outputs = {result}},
          blur};
}

NodeType imageSharpen() {
  return {{.id = "ImageSharpen",
           .title = "Image Sharpen",
           .summary = "Sharpens a picture with an unsharp mask.",
           .inputs = {image, sharpenRadius, sharpenSigma, strength},
           .outputs = {result}},
          sharpen};
}

}  // namespace gesso::nodes
