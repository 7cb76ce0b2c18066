#include "engine/check/check.h"

#include <algorithm>
#include <map>

#include "engine/check/ineffective_nodes.h"
#include "engine/check/model_fit.h"
#include "engine/check/model_support.h"
#include "engine/core/text.h"
#include "engine/formats/metadata/image_file.h"
#include "engine/graph/coerce.h"
#include "engine/graph/demand.h"
#include "engine/graph/flatten.h"
#include "engine/graph/prompt_choices.h"
#include "engine/graph/traversal.h"
#include "engine/graph/validate.h"
#include "engine/library/input_folder.h"
#include "engine/library/linked_models.h"
#include "engine/library/wildcards.h"
#include "engine/recognition/language_models.h"
#include "engine/recognition/vocabularies.h"

namespace gesso {
namespace {

class ModelCheck {
 public:
  ModelCheck(const Graph& graph, const ModelFolders& folders, const ModelCatalogue& downloads)
      : graph_(graph), folders_(folders), downloads_(downloads) {}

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
    // These go first: they are small and may be gated, and the studio offers downloads in order.
    for (const CatalogueModel* need : finding.needs) {
      problems_.insert(
          problems_.begin(),
          {.node = id,
           .input = input.name,
           .message = formatted("{} also needs {} ({}). Get it with `gesso models get {}`.",
                                inQuotes(name), need->title, need->terms(), need->name),
           .download = need->name});
    }
    if (!finding.summary) return;
    for (const std::string& warning : finding.summary->warnings)
      problems_.push_back({Severity::Warning, id, input.name, warning});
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
    std::vector<const CatalogueModel*> needs;  // What else the download would lack.
  };
  struct Loaded {
    std::string name;
    const ModelSummary* summary = nullptr;
  };

  std::vector<const CatalogueModel*> missingNeedsOf(const CatalogueModel& offer) const {
    std::vector<const CatalogueModel*> missing;
    for (const std::string& name : offer.needs) {
      const CatalogueModel* need = downloads_.find(name);
      if (need == nullptr || folders_.find(need->kind, need->modelName)) continue;
      const VocabularyNeed* vocabulary = vocabularyNeedServedBy(need->name);
      if (vocabulary == nullptr || findVocabulary(*vocabulary, folders_).empty())
        missing.push_back(need);
    }
    return missing;
  }

  void checkVocabularies(Finding& finding) const {
    for (const HeaderPtr& header : finding.headers) {
      const std::optional<StoredLanguageModel> model = findLanguageModel(*header);
      if (!model) continue;
      const VocabularyNeed& need = *vocabularyNeedOf(model->kind);
      if (!findVocabulary(need, *header, folders_).empty()) continue;
      finding.fault = missingVocabulary(need, *header).what();
      if (const CatalogueModel* offer = downloads_.find(need.download))
        finding.download = offer->name;
    }
  }

  // Nothing if neither the catalogue nor the graph says where the model is published.
  std::optional<Finding> sourceOf(const std::string& kind, const std::string& name) {
    if (const CatalogueModel* offer = downloads_.providerOf(kind, name)) {
      return Finding{
          .fault = formatted("The model {} is not downloaded yet ({}). Get it with `gesso "
                             "models get {}`, or choose another.",
                             inQuotes(name), offer->terms(), offer->name),
          .download = offer->name,
          .needs = missingNeedsOf(*offer)};
    }
    if (!linked_) linked_ = linkedModelsOf(graph_);
    const auto linked = std::ranges::find_if(*linked_, [&](const LinkedModel& model) {
      return model.kind == kind &&
             lowerAscii(model.name) == replaceAll(lowerAscii(name), "\\", "/");
    });
    if (linked == linked_->end()) return std::nullopt;
    if (!linked->download) {
      return Finding{
          .fault = formatted("The model {} is missing. The graph links it to {}, but Gesso fetches "
                             "only safetensors and GGUF files from huggingface.co. Put it in {} "
                             "yourself, or choose another.",
                             inQuotes(name), inQuotes(linked->address),
                             (folders_.downloadFolder() / kind).string())};
    }
    return Finding{
        .fault = formatted("The model {} is not downloaded yet. The graph links it to {} on "
                           "Hugging Face. Get it with --download-linked, or choose another.",
                           inQuotes(name), linked->download->repository),
        .download = linked->download->name};
  }

  Finding inspect(const std::string& kind, const std::string& name) {
    if (!folders_.find(kind, name)) {
      if (std::optional<Finding> source = sourceOf(kind, name)) return std::move(*source);
    }
    try {
      const ModelFiles files = readModelFiles(folders_.require(kind, name));
      Finding finding{.summary = requireSupported(files, kind), .headers = files.headers()};
      if (givesTextEncoders(kind)) checkVocabularies(finding);
      return finding;
    } catch (const Error& error) {
      return {.fault = error.what()};
    }
  }

  const Graph& graph_;
  const ModelFolders& folders_;
  const ModelCatalogue& downloads_;
  std::optional<std::vector<LinkedModel>> linked_;  // Read once a model is found missing.
  std::map<std::pair<std::string, std::string>, Finding> findings_;
  std::map<NodeId, Loaded> loaded_;
  NodeHeaders headers_;
  std::vector<Problem> problems_;
};

// Nothing if the value is not a usable name, which validate() reports.
std::optional<std::string> fileNameOf(const Node& node, const InputSpec& input, InputKind kind) {
  if (input.kind != kind || node.link(input.name) != nullptr) return std::nullopt;
  try {
    std::string name = coerce(input, node.value(input)).asText();
    if (name.empty()) return std::nullopt;
    return name;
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
        if (input.role != Role::LatentFile) imageFormatOf(path);
      }
    } catch (const Error& error) {
      problems.push_back({.node = id, .input = input.name, .message = error.what()});
    }
  });
}

// Choices that cannot be made, as for want of a wildcard file. `known` are validate()'s problems.
void checkChoices(const Graph& graph, const ModelFolders& folders, std::span<const Problem> known,
                  std::vector<Problem>& problems) {
  for (const auto& [id, node] : graph.nodes) {
    const auto isItsError = [&id](const Problem& problem) {
      return problem.node == id && problem.severity == Severity::Error;
    };
    if (node.type != promptChoicesType || std::ranges::any_of(known, isItsError)) continue;
    try {
      chosenTextOf(node, [&](const std::string& name) { return readWildcard(folders, name); });
    } catch (const Error& error) {
      problems.push_back({.node = id, .input = "text", .message = error.what()});
    }
  }
}

// Gigabytes are not offered for a graph that would still not run.
void withdrawUselessOffers(const FlatGraph& flat, const NodeCatalogue& nodes,
                           const ModelFolders& folders, std::vector<Problem>& problems) {
  const auto isOffer = [](const Problem& problem) { return !problem.download.empty(); };
  if (std::ranges::none_of(problems, isOffer)) return;
  const std::vector<NodeId> targets =
      flat.targets.empty() ? expectedOutputs(flat.graph, nodes) : flat.targets;
  Graph needed;
  for (const NodeId& id : neededNodes(flat.graph, nodes, targets).order) {
    if (const Node* node = flat.graph.find(id)) needed.nodes[id] = *node;
  }
  // With no known output, an add-on's saver may need any of it.
  if (targets.empty()) needed = flat.graph;
  const bool lacksNodes = std::ranges::any_of(
      needed.nodes, [&](const auto& entry) { return nodes.find(entry.second.type) == nullptr; });
  const bool isAnotherFamily = unsupportedIn(needed, nodes, &folders).isAnotherFamily;
  if (!lacksNodes && !isAnotherFamily) return;
  for (Problem& problem : problems) {
    if (!isOffer(problem)) continue;
    problem.download.clear();
    problem.message = formatted(
        "A file that it needs is missing. Getting it would not help, since Gesso {}.",
        isAnotherFamily ? "cannot run this graph's model" : "lacks some of this graph's nodes");
  }
}

}  // namespace

std::vector<Problem> checkGraph(const Graph& graph, const NodeCatalogue& nodes,
                                const ModelFolders& folders, const ModelCatalogue& downloads,
                                std::span<const NodeId> targets, const Path& inputFolder) {
  const FlatGraph flat = flatten(graph, nodes, targets);
  ModelCheck models(graph, folders, downloads);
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
  checkModelPatches(origins, problems);
  checkControlNets(origins, problems);
  checkIneffectiveNodes(origins, problems);
  for (const auto& [id, node] : flat.graph.nodes) {
    if (auto problem = foreignEncoderType(flat.graph, id, nodes, &folders))
      problems.push_back(std::move(*problem));
  }
  withdrawUselessOffers(flat, nodes, folders, problems);
  if (!inputFolder.empty()) checkImages(flat.graph, nodes, inputFolder, problems);
  const std::vector<Problem> invalid = validate(graph, nodes, targets);
  checkChoices(flat.graph, folders, invalid, problems);
  excuseUnneededNodes(problems, flat.graph, nodes, flat.targets);
  problems.insert(problems.end(), invalid.begin(), invalid.end());
  return problems;
}

}  // namespace gesso
