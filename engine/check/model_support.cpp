#include "engine/check/model_support.h"

#include <algorithm>

#include "engine/check/file_kinds.h"
#include "engine/core/text.h"
#include "engine/family_registry/encoder_choice.h"
#include "engine/family_registry/model_patches.h"
#include "engine/graph/coerce.h"
#include "engine/recognition/upscalers.h"

namespace gesso {
namespace {

// Nothing if it comes by a wire or is unusable, which validate() reports.
std::optional<std::string> typedText(const Node& node, const InputSpec& input) {
  if (node.link(input.name) != nullptr) return std::nullopt;
  try {
    return coerce(input, node.value(input)).asText();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Empty also for a file that is missing or damaged, which another copy would mend.
std::string refusalOfModel(const ModelFolders& folders, const std::string& folder,
                           const std::string& name) {
  try {
    if (const std::optional<Path> path = folders.find(folder, name))
      requireSupported(readModelFiles(*path), folder);
  } catch (const UnsupportedModel& error) {
    return error.what();
  } catch (const Error&) {
    // checkGraph reports it.
  }
  return "";
}

// Whether all that is made with a loader's model is text, for which it needs no family.
bool onlyWritesText(const Graph& graph, const NodeId& loader, const NodeCatalogue& nodes) {
  bool isUsed = false;
  for (const auto& [id, node] : graph.nodes) {
    const NodeSpec* spec = nodes.find(node.type);
    if (spec == nullptr || std::ranges::none_of(spec->inputs, [&](const InputSpec& input) {
          const Link* link = node.link(input.name);
          return link != nullptr && link->node == loader;
        }))
      continue;
    const auto strings = std::ranges::count(spec->outputs, "STRING", &OutputSpec::type);
    if (strings == 0 || strings < std::ssize(spec->outputs)) return false;
    isUsed = true;
  }
  return isUsed;
}

// The chosen type, unless the loader's one file is there and overrules it.
std::string typeForFile(const Node& node, const NodeSpec& spec, const ModelFolders& folders,
                        const std::string& chosen) {
  const InputSpec* file = spec.input("clip_name");
  const std::optional<std::string> name = file != nullptr ? typedText(node, *file) : std::nullopt;
  try {
    if (const auto path = name ? folders.find(file->modelFolder, *name) : std::nullopt)
      return typeInEffect(readTensorFileHeader(*path), chosen);
  } catch (const Error&) {
    // checkGraph reports it.
  }
  return chosen;
}

}  // namespace

bool holdsDenoisers(std::string_view folder) {
  return folder == "checkpoints" || folder == "diffusers" || folder == "diffusion_models";
}

std::optional<ModelSummary> requireSupported(const ModelFiles& files, std::string_view folder) {
  if (files.checkpoint) requireKind(*files.checkpoint, folder);
  if (holdsDenoisers(folder)) return recogniseModel(files);
  for (const HeaderPtr& header : files.headers()) {
    // The VAE of a checkpoint is read without the rest of it.
    if (folder != "vae" || vaePrefix(*header) == "") refuseUnreadableType(*header);
    if (folder == "upscale_models") recogniseUpscaler(*header);
    if (folder == "model_patches") recogniseModelPatch(*header);
    if (const char* family = folder == "controlnet" ? foreignFamilyOf(*header) : nullptr) {
      throw UnsupportedModel(
          formatted("{} is a control for {}, which Gesso cannot run yet. Choose one for {}.",
                    header->path.string(), family, familiesWith(Feature::Controls, "or")));
    }
  }
  return std::nullopt;
}

std::optional<Problem> foreignEncoderType(const Graph& graph, const NodeId& id,
                                          const NodeCatalogue& nodes, const ModelFolders* folders) {
  const Node& node = graph.nodes.at(id);
  const NodeSpec* spec = nodes.find(node.type);
  const InputSpec* input = spec != nullptr ? spec->input("type") : nullptr;
  if (input == nullptr ||
      std::ranges::count(spec->inputs, "text_encoders", &InputSpec::modelFolder) == 0)
    return std::nullopt;
  const auto runs = [](const std::string& name) {
    return std::ranges::count(encoderTypesFor(), name, &EncoderType::name) > 0;
  };
  const std::optional<std::string> type = typedText(node, *input);
  if (!type || runs(*type) || onlyWritesText(graph, id, nodes) ||
      (folders != nullptr && runs(typeForFile(node, *spec, *folders, *type))))
    return std::nullopt;
  return Problem{.node = id,
                 .input = input->name,
                 .message = formatted("Gesso cannot run the family {} yet. It runs {} models.",
                                      inQuotes(*type), familiesThatRun())};
}

Unsupported unsupportedIn(const Graph& graph, const NodeCatalogue& nodes,
                          const ModelFolders* folders) {
  Unsupported found;
  for (const auto& [id, node] : graph.nodes) {
    const NodeSpec* spec = nodes.find(node.type);
    if (spec == nullptr) {
      found.isAnotherFamily = found.isAnotherFamily || isOfAnotherFamily(node.type);
      continue;
    }
    if (std::optional<Problem> problem = foreignEncoderType(graph, id, nodes, folders)) {
      found.problems.push_back(std::move(*problem));
      found.isAnotherFamily = true;
    }
    for (const InputSpec& input : spec->inputs) {
      if (folders == nullptr || input.kind != InputKind::ModelName) continue;
      const std::optional<std::string> name = typedText(node, input);
      const std::string refusal = name ? refusalOfModel(*folders, input.modelFolder, *name) : "";
      if (refusal.empty()) continue;
      found.problems.push_back({.node = id, .input = input.name, .message = refusal});
      found.isAnotherFamily = found.isAnotherFamily || holdsDenoisers(input.modelFolder);
    }
  }
  return found;
}

}  // namespace gesso
