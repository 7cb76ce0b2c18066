#include "tests/engine/support/node_cases.h"

#include "engine/formats/graph/graph_json.h"
#include "engine/formats/graph/legacy_nodes.h"
#include "engine/interop/comfy/comfy_prompt.h"
#include "engine/ops/dry_run.h"
#include "nodes/registry.h"
#include "tests/parity/seeded_models.h"
#include "tests/parity/toy_model.h"

namespace gesso::test {
namespace {

constexpr Input<int> width{.name = "width", .tooltip = "", .initial = 1, .range = {1, 4096}};
constexpr Input<int> height{.name = "height", .tooltip = "", .initial = 1, .range = {1, 4096}};
constexpr Input<int> batch{.name = "batch", .tooltip = "", .initial = 1, .range = {1, 64}};
constexpr Input<Text> name{.name = "name", .tooltip = ""};

Tensor seeded(const NodeCall& call, const Shape& shape, float scale, float offset) {
  std::size_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  std::vector<float> values = seededValues(call.get(name), count);
  for (float& value : values) value = offset + scale * value;
  return ops::fromValues(values, shape);
}

Image seededImage(const NodeCall& call) {
  return {seeded(call, {call.get(batch), call.get(height), call.get(width), 3}, 0.5, 0.5)};
}

ImageMask seededMask(const NodeCall& call) {
  return {seeded(call, {call.get(batch), call.get(height), call.get(width)}, 0.5, 0.5)};
}

Latent seededLatent(const NodeCall& call) {
  return {seeded(call, {call.get(batch), 4, call.get(height), call.get(width)}, 4, 0)};
}

template <typename T, T (*make)(const NodeCall&)>
NodeType source(const char* id) {
  static constexpr Output<T> output{.name = "out", .tooltip = ""};
  return {{.id = id, .inputs = {name, width, height, batch}, .outputs = {output}},
          [](RunContext&, NodeCall& call) { call.set(output, make(call)); }};
}

constexpr Input<Datum> watched{.name = "in", .tooltip = ""};
constexpr Input<int> place{.name = "place", .tooltip = "", .initial = 0, .range = {0, 1000}};

// A node is a plain function, so this is where a witness leaves what it saw.
thread_local Testimony* testimony = nullptr;

// Not an output node, so that the dry run reaches it too.
void testify(RunContext& /*run*/, NodeCall& call) {
  if (!DryRun::isActive()) {
    testimony->real.at(call.get(place)) = call.get(watched);
    return;
  }
  std::vector<Shape>& shapes = testimony->dryShapes.at(call.get(place)) = {};
  for (const Tensor& tensor : call.get(watched).tensors) shapes.push_back(tensor.shape());
}

NodeCase readCase(const std::string& file, const Json& json, const GoldenTensors& tensors) {
  NodeCase result{.name = file + "/" + json.at("name").get<std::string>(),
                  .manifests = json.at("models"),
                  .graph = readComfyPrompt(json.at("prompt")),
                  .tolerance = json.at("tolerance")};
  // These have ComfyUI 0.3.64's results, which graphs of format version 1 must keep.
  constexpr auto earlier = std::to_array<std::string_view>({"files", "image", "latent"});
  if (std::ranges::count(earlier, file) > 0) turnOnLegacyInputs(result.graph);
  for (const Json& recorded : json.at("wires")) {
    NodeCase::Wire& wire = result.wires.emplace_back();
    wire.source = {recorded.at("node"), recorded.at("output")};
    if (recorded.contains("value")) {
      wire.expected.literal = valueFromJson(recorded["value"]);
    } else {
      wire.expected.tensors = {tensors[recorded.at("tensor")]};
    }
    if (recorded.contains("control")) wire.control = tensors[recorded["control"]];
  }
  return result;
}

}  // namespace

std::vector<NodeCase> nodeCases() {
  const std::set<Path> files(
      std::filesystem::directory_iterator(referenceFolder() / "golden/nodes"), {});
  std::vector<NodeCase> cases;
  for (const Path& file : files) {
    if (file.extension() != ".json") continue;
    const GoldenTensors tensors("nodes/" + file.stem().string());
    const Json json = parseJson(readFile(file, 16 << 20), file.string());
    for (const Json& entry : json.at("cases"))
      cases.push_back(readCase(file.stem().string(), entry, tensors));
  }
  return cases;
}

NodeRegistry witnessedRegistry() {
  NodeRegistry registry = nodes::builtinRegistry();
  registry.add("tests", {source<Image, seededImage>("SeededImage"),
                         source<ImageMask, seededMask>("SeededMask"),
                         source<Latent, seededLatent>("SeededLatent"),
                         {{.id = "Witness", .inputs = {watched, place}}, testify}});
  registry.add("tests", toyNodes());
  return registry;
}

Testimony witness(Backend& backend, const Path& models, const Graph& graph,
                  const std::vector<Link>& wires, MemoryCaps caps) {
  static const NodeRegistry registry = witnessedRegistry();
  static const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
  Job job{.graph = graph,
          .modelFolders = {models},
          .inputFolder = referenceFolder() / "golden/images",
          .outputFolder = models / "output",
          .caps = caps};
  for (const auto& [id, node] : graph.nodes) {
    const NodeSpec* spec = registry.catalogue().find(node.type);
    if (spec != nullptr && spec->isOutput) job.targets.push_back(id);
  }
  for (int i = 0; i < std::ssize(wires); ++i) {
    job.graph.nodes[job.targets.emplace_back(formatted("witness {}", i))] = {
        .type = "Witness", .inputs = {{"in", wires[i]}, {"place", Value(i)}}};
  }
  Testimony result;
  result.real.resize(wires.size());
  result.dryShapes.resize(wires.size());
  testimony = &result;
  result.outcome.report =
      Executor(registry, *tokenizers, backend, models / "timings")
          .run(job, [&](const Event& event) { result.outcome.events.push_back(event); }, {});
  testimony = nullptr;
  return result;
}

}  // namespace gesso::test
