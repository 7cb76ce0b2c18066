#include "engine/ops/host_loops.h"
#include "nodes/image/batches.h"
#include "nodes/mask/mask_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<double> value{.name = "value",
                              .tooltip = "The value of every pixel.",
                              .initial = 1,
                              .range = {0, 1},
                              .step = 0.01};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The mask's width.",
                           .initial = 512,
                           .range = {1, widestInput},
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The mask's height.",
                            .initial = 512,
                            .range = {1, widestInput},
                            .unit = "px"};
constexpr Output<ImageMask> result{.name = "MASK", .tooltip = "A mask of one value."};

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(result, {ops::filled({1, call.get(height), call.get(width)},
                                static_cast<float>(call.get(value)))});
}

}  // namespace

NodeType solidMask() {
  return {{.id = "SolidMask",
           .title = "Solid Mask",
           .summary = "Makes a mask of one value.",
           .inputs = {value, width, height},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
