#include "engine/ops/morphology.h"
#include "nodes/image/batches.h"
#include "nodes/mask/mask_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ImageMask> mask{.name = "mask", .tooltip = "The mask to grow."};
constexpr Input<int> expand{.name = "expand",
                            .tooltip = "How far it grows. A negative number shrinks it.",
                            .initial = 0,
                            .range = {-widestInput, widestInput},
                            .unit = "px"};
constexpr Input<bool> tapered{
    .name = "tapered_corners",
    .tooltip = "Cuts corners off diagonally, where they would otherwise stay square.",
    .initial = true};
constexpr Output<ImageMask> result{.name = "MASK", .tooltip = "The grown mask."};

void execute(RunContext& run, NodeCall& call) {
  const bool grows = call.get(expand) > 0;
  const std::int64_t radius = std::abs(call.get(expand));
  call.set(result, {eachPicture(run, call.get(mask).values, [&](const Tensor& one) {
             if (call.get(tapered))
               return grows ? ops::dilateByDiamond(one, radius) : ops::erodeByDiamond(one, radius);
             return grows ? ops::dilate(one, 2 * radius + 1) : ops::erode(one, 2 * radius + 1);
           })});
}

}  // namespace

NodeType growMask() {
  return {{.id = "GrowMask",
           .title = "Grow Mask",
           .summary = "Grows or shrinks a mask.",
           .inputs = {mask, expand, tapered},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
