#pragma once

#include "engine/devices/cuda/precision.h"
#include "engine/planning/cards.h"
#include "tests/engine/support/edited_graphs.h"
#include "tests/parity/starters.h"

namespace gesso::test {

// A starter on tiny models that are written once. Its loader is node 1, its prompt 2, its sampler
// 5, its text encoder 8 and its VAE 9.
class StarterRig : public ModelsFolder {
 public:
  // `manifests` must have the stand's.
  StarterRig(Stand stand, std::initializer_list<const char*> manifests)
      : ModelsFolder(manifests), stand_(std::move(stand)) {
    stand_.manifests.clear();
  }

  Graph starter() const { return tinyGraph(path(), stand_); }

  Graph withLora(const std::string& name) const {
    Graph graph = starter();
    changeModel(graph, {.type = "LoraLoaderModelOnly",
                        .inputs = {{"lora_name", Value(name + ".safetensors")}}});
    return graph;
  }

  Tensor latentOf(const Graph& graph) const { return result(graph, "5"); }
  std::string messagesOf(const Graph& graph) const {
    return run(graph, {Link{"5"}}).outcome.messages();
  }

  std::string refusalOf(const Graph& graph, const NodeId& node = "5") const {
    const Outcome outcome = run(graph, {Link{node}}).outcome;
    const bool isRefused =
        outcome.report.status == JobStatus::BadInput && outcome.all<Forecast>().empty();
    return isRefused ? outcome.messages() : "(not refused before any work)";
  }

  // The sampler's run on the simulated device, within the least memory that it can do with.
  Testimony inLeastMemory(const Graph& graph) const {
    const std::uint64_t least = run(graph, {Link{"5"}}, {.vram = 1}).outcome.report.neededBytes;
    return run(graph, {Link{"5"}}, {.vram = least});
  }

  // The latent as a card without bf16 computes it.
  Tensor latentInFp16(const Graph& graph) const {
    const std::unique_ptr<Backend> device = sim::openBackend();
    AdjustedBackend older(*device);
    older.types = cuda::computeFor(cardNamed("RTX 2080"));
    older.types.device = device->compute().device;
    return witness(older, path(), graph, {Link{"5"}}).real.at(0).tensors.at(0);
  }

  // Saves the sampler's model among the diffusion models, and gives the graph that loads it.
  Graph withSavedModel(Graph graph) const {
    graph.nodes["save"] = {.type = "ModelSave",
                           .inputs = {{"model", graph.nodes.at("5").inputs.at("model")}}};
    const Outcome saving = run(graph).outcome;
    if (saving.report.status != JobStatus::Done) throw runFailed("{}", saving.messages());
    std::filesystem::rename(saving.report.outputs.at(0), file("diffusion_models/saved"));
    graph.nodes.erase("save");
    graph.nodes["saved"] = {.type = "UNETLoader",
                            .inputs = {{"unet_name", Value("saved.safetensors")}}};
    graph.nodes.at("5").inputs["model"] = Link{"saved"};
    return graph;
  }

 private:
  Stand stand_;
};

}  // namespace gesso::test
