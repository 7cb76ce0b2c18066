#include "engine/families/model.h"
#include "engine/family_registry/model_patches.h"
#include "engine/recognition/unsupported.h"
#include "nodes/model_patches/model_patch_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ModelName> file{.name = "name",
                                .tooltip = "A file under model_patches/ in a models folder.",
                                .folder = "model_patches"};
constexpr Output<ModelPatch> loaded{.name = "MODEL_PATCH",
                                    .tooltip = "The patch, for the node that applies its kind."};

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(loaded, blaming(file, [&] { return loadModelPatch(call.get(file)); }));
}

}  // namespace

InputError wrongPatch(const ModelPatch& patch, const Input<ModelPatch>& input,
                      std::string_view wanted) {
  const TensorFileHeader& header = patch.weights().front()->file->header();
  const ModelPatchKind& kind = recogniseModelPatch(header).kind;
  return {input.name,
          badInput("{} is {}, and this node takes {}. Apply it with {}.",
                   header.path.filename().string(), withArticle(kind.name), wanted, kind.node)};
}

NodeType modelPatchLoader() {
  return {{.id = "ModelPatchLoader",
           .title = "Load Model Patch",
           .summary = "Loads a control or an adapter that acts inside a model.",
           .inputs = {file},
           .outputs = {loaded}},
          execute};
}

}  // namespace gesso::nodes
