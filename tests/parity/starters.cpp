#include "tests/parity/starters.h"

#include <algorithm>

#include "engine/interop/graph_files/graph_file.h"

namespace gesso::test {

Graph graphOf(const Stand& stand, const Path& models, Contents contents) {
  for (const char* manifest : stand.manifests) writeSeededModel(manifest, models, contents);
  Graph graph = loadGraph(referenceFolder() / "../../resources/workflows" /
                          formatted("{}.gesso.json", stand.starter));
  std::erase_if(graph.nodes, [](const auto& entry) {
    return entry.second.type.starts_with("Save") || entry.second.type == "CreateVideo";
  });
  for (auto& [id, node] : graph.nodes) {
    if (node.type == "LoadImage")
      node = {.type = "EmptyImage", .inputs = {{"width", 64}, {"height", 48}, {"color", 0x3388CC}}};
    if (node.type == "CLIPTextEncode") node.inputs["text"] = Value(id == "2" ? "a fox" : "blurry");
    for (const auto& [input, file] : stand.files) {
      if (node.inputs.contains(input)) node.inputs[input] = Value(file + ".safetensors");
    }
  }
  return graph;
}

void setEverywhere(Graph& graph, const std::map<std::string, int>& values) {
  for (auto& [id, node] : graph.nodes) {
    for (const auto& [input, value] : values) {
      if (node.inputs.contains(input)) node.inputs[input] = value;
    }
  }
}

Stand hiDream(const std::string& size) {
  return {"hidream",
          size.empty() ? std::vector{"hidream", "encoders"}
                       : std::vector{"tiny-hidream", "tiny-encoders"},
          {{"unet_name", size + "hidream"},
           {"clip_name1", size + "clip_l_hidream"},
           {"clip_name2", size + "clip_g_hidream"},
           {"clip_name3", size + "t5xxl"},
           {"clip_name4", size + "llama"},
           {"vae_name", size + "ae"}}};
}

Stand flux2Klein(const std::string& size) {
  const bool isFull = size.empty();
  return {"flux2-klein",
          isFull ? std::vector{"flux2-klein-4b", "qwen3", "flux2-vae", "tiny-language"}
                 : std::vector{"tiny-flux2", "tiny-language-encoders", "tiny-flux2-vae"},
          {{"unet_name", isFull ? "flux2-klein-4b" : "tiny-flux2-klein"},
           {"clip_name", isFull ? "qwen3" : "tiny-qwen3-36"},
           {"vae_name", size + "flux2-vae"}}};
}

Stand flux3Klein(const std::string& size) {
  const bool isFull = size.empty();
  return {"flux3-klein",
          isFull ? std::vector{"flux3-int8", "qwen3-vl-4b-int8", "flux2-vae", "tiny-language"}
                 : std::vector{"tiny-flux3", "tiny-language-encoders", "tiny-flux2-vae"},
          {{"unet_name", size + "flux3-int8"},
           {"clip_name", isFull ? "qwen3-vl-4b-int8" : "tiny-qwen3-vl"},
           {"vae_name", size + "flux2-vae"}}};
}

Stand flux(const std::string& size) {
  return {"flux-dev",
          size.empty() ? std::vector{"flux-dev", "encoders"}
                       : std::vector{"tiny-flux", "tiny-encoders"},
          {{"unet_name", size.empty() ? "flux-dev" : "tiny-flux"},
           {"clip_name1", size + "clip_l"},
           {"clip_name2", size + "t5xxl"},
           {"vae_name", size + "ae"}}};
}

Stand qwenImage(const std::string& size) {
  return {
      "qwen-image",
      size.empty()
          ? std::vector{"qwen-image", "qwen25-vl-7b-scaled", "causal-vae", "tiny-language-encoders"}
          : std::vector{"tiny-qwen-image", "tiny-causal-vae", "tiny-language-encoders"},
      {{"unet_name", size + "qwen-image"},
       {"clip_name", size.empty() ? "qwen25-vl-7b-scaled" : "tiny-qwen25-vl"},
       {"vae_name", size + "causal-vae"}}};
}

Stand qwenImage21(const std::string& size) {
  return {"qwen-image-2.1-edit",
          size.empty() ? std::vector{"qwen-image-21", "qwen-image-21-vae", "qwen3-vl-8b-int8",
                                     "tiny-language"}
                       : std::vector{"tiny-qwen-image-21", "tiny-language-encoders"},
          {{"unet_name", size.empty() ? "qwen-image-21-int8" : "tiny-qwen-image-21"},
           {"clip_name", size.empty() ? "qwen3-vl-8b-int8" : "tiny-qwen3-vl"},
           {"vae_name", size + "qwen-image-21-vae"}}};
}

Stand zImage(const std::string& size) {
  return {
      "z-image-turbo",
      size.empty() ? std::vector{"z-image", "qwen3", "encoders", "tiny-language"}
                   : std::vector{"tiny-z-image", "tiny-encoders", "tiny-language"},
      {{"unet_name", size + "z-image"}, {"clip_name", size + "qwen3"}, {"vae_name", size + "ae"}}};
}

Stand krea2Turbo(const std::string& size) {
  const bool isFull = size.empty();
  return {"krea2-turbo",
          isFull ? std::vector{"krea2-fp8", "qwen3-vl-4b-fp8", "causal-vae", "tiny-language"}
                 : std::vector{"tiny-krea2", "tiny-language-encoders", "tiny-causal-vae"},
          {{"unet_name", isFull ? "krea2-fp8" : "tiny-krea2"},
           {"clip_name", isFull ? "qwen3-vl-4b-fp8" : "tiny-qwen3-vl"},
           {"vae_name", size + "causal-vae"}}};
}

Stand animaBase(const std::string& size) {
  const bool isFull = size.empty();
  return {"anima",
          isFull ? std::vector{"anima", "qwen3-06b", "causal-vae", "tiny-language"}
                 : std::vector{"tiny-anima", "tiny-language-encoders", "tiny-causal-vae"},
          {{"unet_name", size + "anima"},
           {"clip_name", isFull ? "qwen3-06b" : "tiny-qwen3-36"},
           {"vae_name", size + "causal-vae"}}};
}

Stand checkpoint(const char* starter, const char* manifest) {
  return {starter, {manifest}, {{"ckpt_name", manifest}}};
}

Graph tinyGraph(const Path& models, const Stand& stand) {
  Graph graph = graphOf(stand, models, Contents::Seeded);
  setEverywhere(graph, {{"width", 96}, {"height", 64}, {"steps", 3}, {"video_frames", 6}});
  return graph;
}

const Tokenizers& anyTokenizers() {
  TokenChunk chunk{std::vector<std::int64_t>(clipChunkLength, clipEndToken),
                   std::vector<float>(clipChunkLength, 1)};
  chunk.ids.front() = clipStartToken;
  TokenChunk fox = chunk;
  fox.ids[1] = 3240;
  static const RecordedTokenizers tokenizers(
      {.chunksByPrompt = {{"a fox", {fox}}, {"blurry", {chunk}}}});
  return tokenizers;
}

NodeForecast samplerIn(const Outcome& outcome) {
  const std::vector<NodeForecast> nodes = outcome.all<Forecast>().at(0).nodes;
  return *std::ranges::find(nodes, "5", &NodeForecast::node);
}

Graph largeSd35(const Path& models) {
  Graph graph = graphOf({"sd35", {"sd35-large", "encoders"}, {{"ckpt_name", "sd35-large"}}}, models,
                        Contents::HeadersOnly);
  graph.nodes["8"] = {.type = "TripleCLIPLoader",
                      .inputs = {{"clip_name1", Value("clip_l.safetensors")},
                                 {"clip_name2", Value("clip_g.safetensors")},
                                 {"clip_name3", Value("t5xxl.safetensors")}}};
  for (const char* prompt : {"2", "3"}) graph.nodes.at(prompt).inputs["clip"] = Link{"8"};
  return graph;
}

void changeModel(Graph& graph, Node change) {
  const NodeId id = change.type;
  change.inputs["model"] = std::exchange(graph.nodes.at("5").inputs.at("model"), Link{id});
  graph.nodes[id] = std::move(change);
}

}  // namespace gesso::test
