#include "engine/families/flux/style_reference.h"
#include "engine/node_api/add_patch.h"
#include "nodes/control/control_nodes.h"
#include "nodes/model_patches/model_patch_nodes.h"
#include "nodes/references/reference_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "FLUX.1 dev, with USO's LoRA."};
constexpr Input<ModelPatch> projector{.name = "model_patch", .tooltip = "USO's projector."};
constexpr Input<EncodedPictures> pictures{
    .name = "clip_vision_output", .tooltip = "The pictures of the style, as SigLIP encodes them."};
constexpr Output<DiffusionModel> changed{.name = "MODEL",
                                         .tooltip = "The model, which follows the style."};

void execute(RunContext& run, NodeCall& call) {
  const auto network = sharePatch<flux::StyleProjector>(call, projector, "USO's projector");
  const Tensor tokens =
      blaming(pictures, [&] { return network->tokensOf(run, call.get(pictures).innerStates); });
  DiffusionModel result = call.get(model);
  addPatch<flux::StyleReference>(result, model, tokens);
  call.set(changed, std::move(result));
}

}  // namespace

NodeType usoStyleReference() {
  return {{.id = "USOStyleReference",
           .title = "USO Style Reference",
           .summary = "Makes FLUX.1 draw in the style of a picture. Chain several to mix styles.",
           .inputs = {model, projector, pictures},
           .outputs = {changed}},
          execute};
}

}  // namespace gesso::nodes
