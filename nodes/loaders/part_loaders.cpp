#include "nodes/loaders/part_loaders.h"

#include "engine/core/text.h"
#include "nodes/loaders/model_outputs.h"

// Their choices are ComfyUI's, so that its graphs keep their values.
namespace gesso::nodes {
namespace {

constexpr Input<ModelName> unetFile{
    .name = "unet_name",
    .tooltip = "A file under diffusion_models/ or unet/ in a models folder.",
    .folder = "diffusion_models"};
constexpr Input<Choice> weightType{
    .name = "weight_dtype",
    .tooltip = "Gesso always uses the weights as they are stored, and streams what does not fit.",
    .among = "default|fp8_e4m3fn|fp8_e4m3fn_fast|fp8_e5m2"};

constexpr Input<ModelName> encoderFile(const char* name) {
  return {.name = name,
          .tooltip = "A file under text_encoders/ or clip/ in a models folder.",
          .folder = "text_encoders"};
}

constexpr Input<Choice> singleType{
    .name = "type",
    .tooltip = "The family of model that it is for. Gesso runs stable_diffusion.",
    .among =
        "stable_diffusion|stable_cascade|sd3|stable_audio|mochi|ltxv|pixart|cosmos|lumina2|wan|"
        "hidream|chroma|ace|omnigen2|qwen_image|hunyuan_image"};
constexpr Input<Choice> dualType{
    .name = "type",
    .tooltip = "The family of model that they are for. Gesso runs sdxl.",
    .among = "sdxl|sd3|flux|hunyuan_video|hidream|hunyuan_image"};
constexpr Input<Choice> device{
    .name = "device",
    .tooltip = "Changes nothing: the memory plan decides where the weights go.",
    .among = "default|cpu"};

void loadUNet(RunContext& /*run*/, NodeCall& call) {
  if (call.get(weightType) != "default") {
    call.warn(weightType.name,
              "Gesso does not round the weights to fp8, so the picture differs a little from "
              "ComfyUI's. Choose default.");
  }
  call.set(modelOutput, blaming(unetFile, [&] { return loadModel(call.get(unetFile)); }).diffusion);
}

void requireType(const NodeCall& call, const Input<Choice>& type, std::string_view supported) {
  if (call.get(type) == supported) return;
  throw InputError(type.name, badInput("Gesso cannot run the text encoders of {}. Choose {}.",
                                       inQuotes(call.get(type)), supported));
}

void loadOneEncoder(RunContext& /*run*/, NodeCall& call) {
  requireType(call, singleType, "stable_diffusion");
  const auto file = encoderFile("clip_name");
  call.set(clipOutput, blaming(file, [&] { return loadTextModel({call.get(file)}); }));
}

void loadTwoEncoders(RunContext& /*run*/, NodeCall& call) {
  requireType(call, dualType, "sdxl");
  call.set(clipOutput, loadTextModel({call.get(encoderFile("clip_name1")),
                                      call.get(encoderFile("clip_name2"))}));
}

NodeType unetLoader() {
  return {{.id = "UNETLoader",
           .title = "Load Diffusion Model",
           .summary = "Loads a model that has no text encoder or VAE in its file.",
           .inputs = {unetFile, weightType},
           .outputs = {modelOutput}},
          loadUNet};
}

NodeType clipLoader() {
  return {{.id = "CLIPLoader",
           .title = "Load CLIP",
           .summary = "Loads a text encoder from its own file: CLIP-L, CLIP-H or CLIP-G.",
           .inputs = {encoderFile("clip_name"), singleType, device},
           .outputs = {clipOutput}},
          loadOneEncoder};
}

NodeType dualClipLoader() {
  return {{.id = "DualCLIPLoader",
           .title = "Load Two CLIPs",
           .summary = "Loads SDXL's CLIP-L and CLIP-G from their own files, in either order.",
           .inputs = {encoderFile("clip_name1"), encoderFile("clip_name2"), dualType, device},
           .outputs = {clipOutput}},
          loadTwoEncoders};
}

}  // namespace

std::vector<NodeType> partLoaderNodes() { return {unetLoader(), clipLoader(), dualClipLoader()}; }

}  // namespace gesso::nodes
