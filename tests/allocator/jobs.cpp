#include "tests/allocator/jobs.h"

#include <array>

#include "engine/interop/graph_files/graph_file.h"
#include "tests/parity/seeded_models.h"

namespace gesso::test {
namespace {

Path startersFolder() { return referenceFolder() / "../../resources/workflows"; }

template <typename T>
T oneOf(std::mt19937& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

void addLora(Graph& graph, const std::string& name) {
  const NodeId id = std::to_string(100 + graph.nodes.size());
  graph.nodes[id] = {
      .type = "LoraLoaderModelOnly",
      .inputs = {{"lora_name", Value(name + ".safetensors")},
                 {"model", std::exchange(graph.nodes.at("5").inputs.at("model"), Link{id})}}};
}

}  // namespace

std::vector<std::string> starterNames() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(startersFolder()))
    names.push_back(file.path().stem().stem());
  std::ranges::sort(names);
  return names;
}

Graph starter(const std::string& name) {
  static const std::map<std::string, std::string> choices{{"ckpt_name", "other-sd15.safetensors"},
                                                          {"image", "photo.png"},
                                                          {"lora_name", "sd15-64.safetensors"}};
  Graph graph = loadGraph(startersFolder() / (name + ".gesso.json"));
  for (auto& [id, node] : graph.nodes) {
    for (auto& [input, binding] : node.inputs) {
      if (choices.contains(input) && binding == Binding(Value("")))
        binding = Value(choices.at(input));
    }
  }
  return graph;
}

Graph textToImage(Model model) {
  if (model == Model::FluxFp8 || model == Model::FluxBf16) {
    Graph graph = starter("flux-dev");
    if (model == Model::FluxFp8)
      graph.nodes.at("1").inputs["unet_name"] = Value("flux1-dev-fp8.safetensors");
    return graph;
  }
  Graph graph = starter("checkpoint");
  if (model == Model::Sdxl) {
    graph.nodes.at("1").inputs["ckpt_name"] = Value("sd_xl_base_1.0.safetensors");
    graph.nodes.at("4").inputs = {{"width", 1024}, {"height", 1024}};
  }
  return graph;
}

Graph withSecondPass(Graph graph, double scale) {
  graph.nodes["50"] = {.type = "LatentUpscaleBy",
                       .inputs = {{"samples", Link{"5"}}, {"scale_by", scale}}};
  Node& second = graph.nodes["51"] = graph.nodes.at("5");
  second.inputs["latent_image"] = Link{"50"};
  second.inputs["denoise"] = 0.5;
  graph.nodes.at("6").inputs["samples"] = Link{"51"};
  return graph;
}

NamedJob randomJob(std::mt19937& random) {
  using enum Model;
  const std::string family =
      oneOf<const char*>(random, {"sd15", "sd15", "sd15", "sdxl", "sdxl", "sdxl", "sdxl", "flux",
                                  "flux", "flux", "sd35", "hidream"});
  NamedJob job{family};
  Graph& graph = job.graph;
  graph = family == "sd15"   ? textToImage(Sd15)
          : family == "sdxl" ? textToImage(Sdxl)
          : family == "flux" ? textToImage(oneOf(random, {FluxFp8, FluxFp8, FluxBf16}))
                             : starter(family);
  const int usual = family == "sd15" ? 512 : 1024;
  const int width = usual / 64 * static_cast<int>(40 + random() % 57);
  const int height = usual / 64 * static_cast<int>(40 + random() % 57);
  const int batch = oneOf(random, {1, 1, 1, 2, 4});
  graph.nodes.at("4").inputs = {{"width", width}, {"height", height}, {"batch_size", batch}};
  graph.nodes.at("5").inputs["seed"] = static_cast<int>(random() % 100'000);
  graph.nodes.at("2").inputs["text"] = Value(formatted("{} foxes", random() % 3));
  job.name += formatted(" {}×{}×{}", width, height, batch);
  const bool hasLoras = family != "sd35" && family != "hidream";
  for (const char* kind : {"8", "64", "loha"}) {
    if (random() % 4 != 0 || !hasLoras || (family == "flux" && kind[0] == 'l')) continue;
    addLora(graph, formatted("{}-{}", family, kind));
    job.name += formatted(", LoRA {}", kind);
  }
  if (random() % 5 == 0) {
    graph = withSecondPass(std::move(graph), 1.5);
    job.name += ", two passes";
  }
  return job;
}

}  // namespace gesso::test
