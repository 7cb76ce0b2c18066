#include "engine/check/check.h"

#include <map>

#include "engine/check/file_kinds.h"
#include "engine/check/model_fit.h"
#include "engine/core/text.h"
#include "engine/formats/image_file.h"
#include "engine/graph/coerce.h"
#include "engine/graph/flatten.h"
#include "engine/graph/validate.h"
#include "engine/library/input_folder.h"
#include "engine/library/llama_vocabulary.h"
#include "engine/models/recognition.h"
#include "engine/models/upscaler/recognise.h"

namespace gesso {
namespace {

class ModelCheck {
 public:
  ModelCheck(const ModelFolders& folders, const ModelCatalogue& downloads)
      : folders_(folders), downloads_(downloads) {}

  void checkLoader(const NodeId& id, const InputSpec& input, const std::string& name) {
    const auto [known, isNew] = findings_.try_emplace({input.modelFolder, name});
    if (isNew) known->second = inspect(input.modelFolder, name);
    const Finding& finding = known->second;
    if (finding.summary) loaded_[id] = {name, &*finding.summary};
    headers_[id].insert(headers_[id].end(), finding.headers.begin(), finding.headers.end());
    if (!finding.fault.empty()) {
      problems_.push_back({.node = id,
                           .input = input.name,
                           .message = finding.fault,
                           .download = finding.download});
    }
  }

  void checkUse(const NodeId& id, const InputSpec& input, const Link& link) {
    const auto loader = loaded_.find(link.node);
    if (loader == loaded_.end()) return;
    if (auto lack = missingPart(*loader->second.summary, loader->second.name, input.type)) {
      problems_.push_back({.node = id, .input = input.name, .message = std::move(*lack)});
    }
  }

  const NodeHeaders& headers() const { return headers_; }
  const std::vector<Problem>& problems() const { return problems_; }

 private:
  struct Finding {
    std::optional<ModelSummary> summary;
    std::string fault;
    std::string download;
    std::vector<HeaderPtr> headers;
  };
  struct Loaded {
    std::string name;
    const ModelSummary* summary = nullptr;
  };

  Finding inspect(const std::string& kind, const std::string& name) const {
    const CatalogueModel* offer = downloads_.providerOf(kind, name);
    if (offer != nullptr && !folders_.find(kind, name)) {
      return {.fault = formatted("The model {} is not downloaded yet ({}, {}). Get it with `gesso "
                                 "models get {}`, or choose another.",
                                 inQuotes(name), formatBytes(offer->bytes()), offer->licence,
                                 offer->name),
              .download = offer->name};
    }
    try {
      const ModelFiles files = readModelFiles(folders_.require(kind, name));
      Finding finding;
      if (files.checkpoint) requireKind(*finding.headers.emplace_back(files.checkpoint), kind);
      for (const auto& [component, header] : files.components) finding.headers.push_back(header);
      if (kind == "checkpoints" || kind == "diffusers" || kind == "diffusion_models")
        finding.summary = recogniseModel(files);
      if (kind == "upscale_models" && files.checkpoint) recogniseUpscaler(*files.checkpoint);
      for (const HeaderPtr& header : finding.headers) {
        if (!isLlama(*header) || findLlamaVocabulary(*header, folders_)) continue;
        finding.fault = missingLlamaVocabulary(*header).what();
        const CatalogueModel* vocabulary =
            downloads_.providerOf(tokenizersKind, llamaVocabularyName);
        if (vocabulary != nullptr) finding.download = vocabulary->name;
      }
      return finding;
    } catch (const Error& error) {
      return {.fault = error.what()};
    }
  }

  const ModelFolders& folders_;
  const ModelCatalogue& downloads_;
  std::map<std::pair<std::string, std::string>, Finding> findings_;
  std::map<NodeId, Loaded> loaded_;
  NodeHeaders headers_;
  std::vector<Problem> problems_;
};

// Nothing if the value is not a usable name, which validate() reports.
std::optional<std::string> fileNameOf(const Node& node, const InputSpec& input, InputKind kind) {
  if (input.kind != kind || node.link(input.name) != nullptr) return std::nullopt;
  try {
    return coerce(input, node.value(input)).asText();
  } catch (const Error&) {
    return std::nullopt;
  }
}

template <typename Visitor>
void forEachInput(const Graph& graph, const NodeCatalogue& nodes, const Visitor& visit) {
  for (const auto& [id, node] : graph.nodes) {
    if (const NodeSpec* spec = nodes.find(node.type)) {
      for (const InputSpec& input : spec->inputs) visit(id, node, input);
    }
  }
}

void checkImages(const Graph& graph, const NodeCatalogue& nodes, const Path& inputFolder,
                 std::vector<Problem>& problems) {
  forEachInput(graph, nodes, [&](const NodeId& id, const Node& node, const InputSpec& input) {
    try {
      if (const auto name = fileNameOf(node, input, InputKind::ImageName)) {
        const Path path = requireImage(inputFolder, *name);
        if (!takesLatentFile(input.name)) imageFormatOf(path);
      }
    } catch (const Error& error) {
      problems.push_back({.node = id, .input = input.name, .message = error.what()});
    }
  });
}

}  // namespace

std::vector<Problem> checkGraph(const Graph& graph, const NodeCatalogue& nodes,
                                const ModelFolders& folders, const ModelCatalogue& downloads,
                                std::span<const NodeId> targets, const Path& inputFolder) {
  const FlatGraph flat = flatten(graph, nodes, targets);
  ModelCheck models(folders, downloads);
  forEachInput(flat.graph, nodes, [&](const NodeId& id, const Node& node, const InputSpec& input) {
    if (const auto name = fileNameOf(node, input, InputKind::ModelName))
      models.checkLoader(id, input, *name);
  });
  forEachInput(flat.graph, nodes, [&](const NodeId& id, const Node& node, const InputSpec& input) {
    if (const Link* link = node.link(input.name)) models.checkUse(id, input, *link);
  });
  std::vector<Problem> problems = models.problems();
  ModelOrigins origins(flat.graph, nodes, models.headers());
  checkLoras(origins, problems);
  checkControlNets(origins, problems);
  if (!inputFolder.empty()) checkImages(flat.graph, nodes, inputFolder, problems);
  excuseUnneededNodes(problems, flat.graph, nodes, flat.targets);
  for (Problem& problem : validate(graph, nodes, targets)) problems.push_back(std::move(problem));
  return problems;
}

}  // namespace gesso
