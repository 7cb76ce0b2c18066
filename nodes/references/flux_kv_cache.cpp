#include "engine/models/patches/reference_cache.h"
#include "engine/node_api/add_patch.h"
#include "nodes/references/reference_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{
    .name = "model", .tooltip = "Klein 9B KV, which was trained with its references kept apart."};
constexpr Output<DiffusionModel> changed{.name = "MODEL",
                                         .tooltip = "The model, which reads its references once."};

void execute(RunContext& /*run*/, NodeCall& call) {
  DiffusionModel result = call.get(model);
  addPatch<ReferenceCache>(result, model);
  call.set(changed, std::move(result));
}

}  // namespace

NodeType fluxKvCache() {
  return {{.id = "FluxKVCache",
           .title = "FLUX KV Cache",
           .summary = "Takes the reference pictures through the model once, instead of at every "
                      "step. They then do not see the prompt or the picture.",
           .inputs = {model},
           .outputs = {changed}},
          execute};
}

}  // namespace gesso::nodes
