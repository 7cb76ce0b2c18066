#include "nodes/image/batches.h"
#include "nodes/mask/mask_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ImageMask> mask{.name = "mask", .tooltip = "The mask to cut from."};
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
constexpr Input<int> width{.name = "width",
                           .tooltip = "The width to keep, as far as the mask reaches.",
                           .initial = 512,
                           .range = {1, widestInput},
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The height to keep, as far as the mask reaches.",
                            .initial = 512,
                            .range = {1, widestInput},
                            .unit = "px"};
constexpr Output<ImageMask> result{.name = "MASK", .tooltip = "The part that was kept."};

void execute(RunContext& /*run*/, NodeCall& call) {
  const Tensor& values = call.get(mask).values;
  const auto cut = [&](const Tensor& x, int dimension, const Input<int>& start, int length) {
    if (call.get(start) < x.size(dimension)) return part(x, dimension, call.get(start), length);
    throw InputError(start.name,
                     badInput("{} is outside the mask, which is {}×{}. Use a value under {}.",
                              call.get(start), values.size(2), values.size(1), x.size(dimension)));
  };
  call.set(result, {cut(cut(values, 1, top, call.get(height)), 2, left, call.get(width))});
}

}  // namespace

NodeType cropMask() {
  return {{.id = "CropMask",
           .title = "Crop Mask",
           .summary = "Cuts a rectangle out of a mask.",
           .inputs = {mask, left, top, width, height},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
