#include <array>

#include "engine/ops/arranging.h"
#include "engine/ops/host_loops.h"
#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to extend."};
constexpr Input<int> left{.name = "left",
                          .tooltip = "How much to add on the left.",
                          .initial = 0,
                          .range = {0, widestInput},
                          .step = 8,
                          .unit = "px"};
constexpr Input<int> top{.name = "top",
                         .tooltip = "How much to add above.",
                         .initial = 0,
                         .range = {0, widestInput},
                         .step = 8,
                         .unit = "px"};
constexpr Input<int> right{.name = "right",
                           .tooltip = "How much to add on the right.",
                           .initial = 0,
                           .range = {0, widestInput},
                           .step = 8,
                           .unit = "px"};
constexpr Input<int> bottom{.name = "bottom",
                            .tooltip = "How much to add below.",
                            .initial = 0,
                            .range = {0, widestInput},
                            .step = 8,
                            .unit = "px"};
constexpr Input<int> feathering{.name = "feathering",
                                .tooltip =
                                    "How far the mask fades into the picture. It is ignored unless "
                                    "it is under half of each side.",
                                .initial = 40,
                                .range = {0, widestInput},
                                .unit = "px"};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The picture, with grey borders."};
constexpr Output<ImageMask> mask{.name = "MASK",
                                 .tooltip = "1 over the borders, fading to 0 inside the picture."};

// [1, height, width]: the mask over the picture itself.
Tensor fadeOf(const NodeCall& call, std::int64_t height, std::int64_t width) {
  const std::int64_t reach = call.get(feathering);
  if (reach == 0 || 2 * reach >= std::min(height, width)) return ops::zeros({1, height, width});
  // A side with no border is as good as out of reach.
  const auto beyond = [&](const Input<int>& side) { return call.get(side) > 0 ? 0 : reach; };
  const std::array offsets{beyond(top), beyond(bottom), beyond(left), beyond(right)};
  return ops::computed({1, height, width}, {}, [&](ops::Results out, const auto&) {
    for (std::int64_t y = 0; y < height; ++y) {
      for (std::int64_t x = 0; x < width; ++x) {
        const std::int64_t inside = std::min({y + offsets[0], height - y + offsets[1],
                                              x + offsets[2], width - x + offsets[3], reach});
        const double nearness = static_cast<double>(reach - inside) / static_cast<double>(reach);
        out[y * width + x] = static_cast<float>(nearness * nearness);
      }
    }
  });
}

void execute(RunContext& /*run*/, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const std::int64_t height = pixels.size(1) + call.get(top) + call.get(bottom);
  const std::int64_t width = pixels.size(2) + call.get(left) + call.get(right);
  requireSize(1, height, width);
  const Shape corner{0, call.get(top), call.get(left)};
  call.set(mask, {ops::padded(fadeOf(call, pixels.size(1), pixels.size(2)), {1, height, width},
                              corner, 1)});
  call.set(result,
           {ops::padded(pixels, {pixels.size(0), height, width, pixels.size(3)}, corner, 0.5)});
}

}  // namespace

NodeType imagePadForOutpaint() {
  return {{.id = "ImagePadForOutpaint",
           .title = "Pad Image for Outpainting",
           .summary = "Adds borders to a picture, and a mask for a sampler to paint them.",
           .inputs = {image, left, top, right, bottom, feathering},
           .outputs = {result, mask}},
          execute};
}

}  // namespace gesso::nodes
