#include "nodes/loaders/loader_nodes.h"
#include "nodes/loaders/model_outputs.h"

namespace gesso::nodes {
namespace {

constexpr Input<ModelName> folder{
    .name = "model_path",
    .tooltip = "A folder with a model_index.json, under diffusers/ in a models folder.",
    .folder = "diffusers"};

void execute(RunContext& /*run*/, NodeCall& call) { loadWholeModel(call, folder); }

}  // namespace

NodeType diffusersLoader() {
  return {{.id = "DiffusersLoader",
           .title = "Load Diffusers Model",
           .summary = "Loads a model, its text encoder and its VAE from a diffusers folder.",
           .inputs = {folder},
           .outputs = {modelOutput, clipOutput, vaeOutput}},
          execute};
}

}  // namespace gesso::nodes
