#include "nodes/strings/string_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Datum> source{
    .name = "source", .tooltip = "Any wire. Of a picture, a mask or a latent, the shape is shown."};

std::string described(const Datum& datum) {
  if (datum.literal) return datum.literal->toString();
  if (datum.tensors.empty()) return "a model or a setting, which has nothing to show";
  return "a tensor of the shape " + formatShape(datum.tensors.front().shape());
}

void execute(RunContext& /*run*/, NodeCall& call) {
  call.note("It carries: " + described(call.get(source)));
}

}  // namespace

NodeType previewAny() {
  return {{.id = "PreviewAny",
           .title = "Preview Any",
           .summary = "Shows what a wire carries, as a note on the node after a run.",
           .inputs = {source},
           .isOutput = true},
          execute};
}

}  // namespace gesso::nodes
