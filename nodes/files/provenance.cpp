#include "nodes/files/provenance.h"

#include <algorithm>

#include "engine/core/locations.h"
#include "engine/formats/a1111_trace.h"
#include "engine/formats/graph_file.h"
#include "engine/graph/prompt_choices.h"
#include "engine/library/wildcards.h"
#include "engine/sharing/model_hashes.h"
#include "nodes/registry.h"

namespace gesso::nodes {
namespace {

bool isLora(const Graph& graph, const std::string& name) {
  return std::ranges::any_of(graph.nodes, [&](const auto& entry) {
    const auto input = entry.second.inputs.find("lora_name");
    return input != entry.second.inputs.end() && input->second == Binding(name);
  });
}

}  // namespace

Provenance::Provenance(const RunContext& run, NodeCall& call)
    : job_(call.context()), isOnGpu_(run.device().kind == Device::Kind::Cuda) {
  if (!call.get(keepsMetadata)) return;
  const HashProgress progress = [&](std::uint64_t) { run.throwIfCancelled(); };
  for (const auto& [name, path] : job_.models) {
    try {
      records_.merge(recordModel(name, path, progress));
      if (isLora(job_.job.graph, name)) records_[name].shortHash = a1111LoraHash(path, progress);
    } catch (const Error& error) {
      call.warn("", formatted("The file is saved without its model's hash: {}", error.what()));
    }
  }
  const ModelFolders folders({job_.job.modelFolders.begin(), job_.job.modelFolders.end()});
  chosen_ = withChoicesMade(job_.job.graph,
                            [&](const std::string& name) { return readWildcard(folders, name); });
  CarriedTexts carried = textsCarriedBy(call, chosen_);
  texts_ = std::move(carried.texts);
  records_ = recordsUsedBy(carried.flat, records_);
  texts_["gesso_models"] = modelHashesText(records_);
  if (const Approximations taken = call.approximations(); !taken.empty())
    texts_["gesso_approximations"] = approximationsText(taken);
}

ImageTexts Provenance::textsOf(const Raster& picture, int batchIndex) const {
  static const NodeCatalogue catalogue = builtinRegistry().catalogue();
  ImageTexts texts = texts_;
  if (texts.empty()) return texts;
  if (auto parameters = traceA1111Parameters(chosen_, job_.current, catalogue, records_,
                                             {picture.width, picture.height, batchIndex})) {
    parameters->settings.emplace_back("Device", isOnGpu_ ? "GPU" : "CPU");
    parameters->settings.emplace_back("Version", "Gesso " + gessoVersion());
    texts["parameters"] = writeA1111Parameters(*parameters);
  }
  return texts;
}

}  // namespace gesso::nodes
