#include "nodes/image/upscale_model_socket.h"
#include "nodes/loaders/loader_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ModelName> file{
    .name = "model_name",
    .tooltip = "An ESRGAN, Real-ESRGAN or Compact model under upscale_models/ in a models folder.",
    .folder = "upscale_models"};
constexpr Output<Upscaler> model{.name = "UPSCALE_MODEL",
                                 .tooltip = "The model, for Upscale Image (using Model)."};

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(model, blaming(file, [&] { return loadUpscaler(call.get(file)); }));
}

}  // namespace

NodeType upscaleModelLoader() {
  return {{.id = "UpscaleModelLoader",
           .title = "Load Upscale Model",
           .summary = "Loads a model that enlarges pictures.",
           .inputs = {file},
           .outputs = {model}},
          execute};
}

}  // namespace gesso::nodes
