#include "nodes/loaders/loader_nodes.h"
#include "nodes/loaders/model_outputs.h"

namespace gesso::nodes {
namespace {

constexpr Input<ModelName> checkpoint{
    .name = "ckpt_name",
    .tooltip = "A .safetensors or .ckpt file under checkpoints/ in a models folder.",
    .folder = "checkpoints"};

void execute(RunContext& /*run*/, NodeCall& call) { loadWholeModel(call, checkpoint); }

}  // namespace

NodeType checkpointLoaderSimple() {
  return {{.id = "CheckpointLoaderSimple",
           .title = "Load Checkpoint",
           .summary = "Loads a model, its text encoder and its VAE from one file.",
           .inputs = {checkpoint},
           .outputs = {modelOutput, clipOutput, vaeOutput}},
          execute};
}

}  // namespace gesso::nodes
