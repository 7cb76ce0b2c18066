#include "tests/parity/family_templates.h"

#include "engine/graph/flatten.h"
#include "engine/interop/graph_files/graph_file.h"
#include "nodes/registry.h"
#include "tests/parity/seeded_models.h"
#include "tests/parity/workbench.h"

namespace gesso::test {

const std::vector<FamilyTemplate>& familyTemplates() {
  static const std::vector<FamilyTemplate> all{
      {"image_qwen_image_2_1_image_edit",
       {{"diffusion_models/qwen_image_2.1_int8_convrot", "qwen-image-21"},
        {"text_encoders/qwen3vl_8b_int8_convrot", "qwen3-vl-8b-int8"},
        {"vae/qwen_image_2.1_vae_bf16", "qwen-image-21-vae"}},
       6},
      {"image_qwen_image_2_1_t2i",
       {{"diffusion_models/qwen_image_2.1_int8_convrot", "qwen-image-21"},
        {"text_encoders/qwen3vl_8b_int8_convrot", "qwen3-vl-8b-int8"},
        {rewriterFile, "qwen35-9b-int8"},
        {"vae/qwen_image_2.1_vae_bf16", "qwen-image-21-vae"}},
       6},
      {"image_qwen_image_edit_2509",
       {{"diffusion_models/qwen_image_edit_2509_fp8_e4m3fn", "qwen-image"},
        {"loras/Qwen-Image-Edit-2509-Lightning-4steps-V1.0-bf16", "qwen-image-lightning"},
        {"text_encoders/qwen_2.5_vl_7b_fp8_scaled", "qwen25-vl-7b-scaled"},
        {"vae/qwen_image_vae", "causal-vae"}},
       6},
      {"image_qwen_image_edit_2511_int8",
       {{"diffusion_models/qwen_image_edit_2511_int8_convrot", "qwen-image-edit-int8"},
        {"text_encoders/qwen_2.5_vl_7b_fp8_scaled", "qwen25-vl-7b-scaled"},
        {"vae/qwen_image_vae", "causal-vae"}},
       6},
      {"image_krea2_turbo_t2i",
       {{"diffusion_models/krea2_turbo_fp8_scaled", "krea2-fp8"},
        {"text_encoders/qwen3vl_4b_fp8_scaled", "qwen3-vl-4b-fp8"},
        {"vae/qwen_image_vae", "causal-vae"}},
       6},
      {"image_flux2",
       {{"diffusion_models/flux2_dev_fp8mixed", "flux2-dev-fp8"},
        {"text_encoders/mistral_3_small_flux2_bf16", "mistral-small"},
        {"vae/full_encoder_small_decoder", "flux2-small-decoder"}},
       8},
      {"image_flux2_klein_9b_kv_image_edit",
       {{"diffusion_models/flux-2-klein-9b-kv-fp8", "flux2-klein-9b-fp8"},
        {"text_encoders/qwen_3_8b_fp8mixed", "qwen3-8b-fp8"},
        {"vae/flux2-vae", "flux2-vae"}},
       6},
      {"image_flux3_klein_t2i",
       {{"diffusion_models/flux3-image-klein-base-int8-convrot", "flux3-base-int8"},
        {"text_encoders/qwen3vl_4b_int8_convrot", "qwen3-vl-4b-int8"},
        {"text_encoders/qwen3.5_9b_flux3_prompt_upsampler_w4a8", "qwen35-9b-w4a8"},
        {"vae/flux2-vae", "flux2-vae"}},
       6},
      {"image_anima_base_v1",
       {{"diffusion_models/anima-base-v1.0", "anima"},
        {"text_encoders/qwen_3_06b_base", "qwen3-06b"},
        {"vae/qwen_image_vae", "causal-vae"}},
       6}};
  return all;
}

std::optional<Graph> prepareTemplate(const FamilyTemplate& which, const Path& modelsFolder) {
  const Path source = referenceFolder().parent_path().parent_path().parent_path() /
                      formatted("shared/templates/{}.json", which.name);
  if (!std::filesystem::exists(source)) return std::nullopt;
  writeSeededModel("tiny-language-encoders", modelsFolder, Contents::HeadersOnly);
  for (const auto& [name, manifest] : which.files) {
    std::filesystem::rename(writeSeededModel(manifest, modelsFolder, Contents::HeadersOnly),
                            modelsFolder / (name + ".safetensors"));
  }
  const NodeCatalogue catalogue = nodes::builtinRegistry().catalogue();
  Graph opened = openGraph(readFile(source, 4 << 20), source.string(), catalogue).graph;
  for (auto& [id, node] : opened.nodes) {
    if (which.files.contains(rewriterFile) && node.inputs.contains("switch"))
      node.inputs["switch"] = Value(true);
  }
  Graph graph = flatten(opened, catalogue).graph;
  for (auto& [id, node] : graph.nodes) {
    if (node.type == "LoadImage")
      node = {.type = "EmptyImage", .inputs = {{"width", 1024}, {"height", 1024}}};
  }
  graph.nodes["shown"] = {.type = "PreviewImage",
                          .inputs = {{"images", Link{firstNodeOfType(graph, "VAEDecode")}}}};
  return neededPart(graph, catalogue, std::vector<NodeId>{"shown"});
}

}  // namespace gesso::test
