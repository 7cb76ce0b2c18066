#include "engine/models/encoders/clip_vision_model.h"
#include "nodes/control/control_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ModelName> file{.name = "clip_name",
                                .tooltip =
                                    "A file under clip_vision/ in a models folder. Revision takes "
                                    "CLIP-G's, and Redux SigLIP's.",
                                .folder = "clip_vision"};
constexpr Output<ClipVisionModel> loaded{.name = "CLIP_VISION",
                                         .tooltip = "The encoder of pictures."};

constexpr Input<ClipVisionModel> encoder{.name = "clip_vision",
                                         .tooltip = "The encoder of pictures."};
constexpr Input<Image> image{.name = "image", .tooltip = "The pictures to encode."};
constexpr Input<Choice> crop{
    .name = "crop",
    .tooltip = "The encoder sees a square: the picture's centre, or with none all of it, squeezed.",
    .among = "center|none"};
constexpr Output<EncodedPictures> encoded{
    .name = "CLIP_VISION_OUTPUT", .tooltip = "What each picture shows, for use as a prompt."};

void load(RunContext& /*run*/, NodeCall& call) {
  call.set(loaded, blaming(file, [&] { return ClipVisionModel::load(call.get(file)); }));
}

void encode(RunContext& run, NodeCall& call) {
  auto [embeddings, innerStates] =
      call.get(encoder).encode(run, call.get(image).rgb(), call.get(crop) == "center");
  call.set(encoded, {std::move(embeddings), std::move(innerStates)});
}

}  // namespace

NodeType clipVisionLoader() {
  return {{.id = "CLIPVisionLoader",
           .title = "Load CLIP Vision",
           .summary = "Loads CLIP's encoder of pictures.",
           .inputs = {file},
           .outputs = {loaded}},
          load};
}

NodeType clipVisionEncode() {
  return {{.id = "CLIPVisionEncode",
           .title = "CLIP Vision Encode",
           .summary = "Encodes pictures so that they can serve as a prompt.",
           .inputs = {encoder, image, crop},
           .outputs = {encoded}},
          encode};
}

}  // namespace gesso::nodes
