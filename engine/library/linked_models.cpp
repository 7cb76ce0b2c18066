#include "engine/library/linked_models.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <set>

#include "engine/core/text.h"
#include "engine/graph/imported.h"
#include "engine/graph/json_fields.h"
#include "engine/library/folder_layout.h"
#include "engine/os/files.h"

namespace gesso {
namespace {

std::string percentDecoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* digits = text.data() + i + 1;
    unsigned char byte = 0;
    const bool isEscape = text[i] == '%' && i + 2 < text.size() &&
                          std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += isEscape ? static_cast<char>(byte) : text[i];
    if (isEscape) i += 2;
  }
  return plain;
}

std::vector<std::string> pathStepsOf(std::string_view path) {
  std::vector<std::string> steps;
  for (const auto step : std::views::split(path, '/')) steps.emplace_back(step.begin(), step.end());
  return steps;
}

// No step climbs, is hidden, or holds a character that a message or a path would not show.
bool isPlainPath(std::string_view path) {
  constexpr std::size_t longestPath = 1000;
  const auto isOdd = [](unsigned char letter) { return letter < ' ' || letter == '\\'; };
  const auto isPlain = [](const std::string& step) { return !step.empty() && step[0] != '.'; };
  return !path.empty() && path.size() <= longestPath && isValidUtf8(path) &&
         std::ranges::none_of(path, isOdd) && std::ranges::all_of(pathStepsOf(path), isPlain);
}

// So that no repository can be dressed up as another with letters that look alike.
bool isHubName(std::string_view name) {
  return lowerAscii(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") ==
         std::string::npos;
}

bool namesSafeFormat(std::string_view path) {
  const std::string name = lowerAscii(path);
  return name.ends_with(".safetensors") || name.ends_with(".sft") || name.ends_with(".gguf");
}

// The address is https://huggingface.co/OWNER/REPOSITORY/resolve/REVISION/PATH.
std::optional<CatalogueModel> downloadOf(const LinkedModel& linked, const std::string& sha256) {
  constexpr std::string_view scheme = "https://";
  enum Step : std::uint8_t { Host, Owner, Name, Verb, Revision, File };
  const std::string address = linked.address.substr(0, linked.address.find_first_of("?#"));
  if (!address.starts_with(scheme)) return std::nullopt;
  std::vector<std::string> steps = pathStepsOf(std::string_view(address).substr(scheme.size()));
  for (std::string& step : steps) step = percentDecoded(step);
  if (steps.size() <= File || !isPlainPath(join(steps, "/"))) return std::nullopt;
  const std::string source = join(std::span(steps).subspan(File), "/");
  const bool isOnHub = (steps[Host] == "huggingface.co" || steps[Host] == "hf.co") &&
                       isHubName(steps[Owner]) && isHubName(steps[Name]) &&
                       (steps[Verb] == "resolve" || steps[Verb] == "blob");
  const bool hasPlace = std::ranges::count(modelKinds, linked.kind) > 0 && isPlainPath(linked.name);
  if (!isOnHub || !hasPlace || !namesSafeFormat(source) || !namesSafeFormat(linked.name))
    return std::nullopt;
  const std::string target = linked.kind + "/" + linked.name;
  return CatalogueModel{.name = target,
                        .title = linked.name,
                        .repository = steps[Owner] + "/" + steps[Name],
                        .revision = steps[Revision],
                        .kind = linked.kind,
                        .modelName = linked.name,
                        .files = {{.source = source, .target = target, .sha256 = sha256}}};
}

LinkedModel linkedModelIn(const Json& entry) {
  const std::string folder = textOf(memberOf(entry, "directory"));
  LinkedModel linked{.kind = folder == "unet"   ? "diffusion_models"
                             : folder == "clip" ? "text_encoders"
                                                : folder,
                     .name = replaceAll(textOf(memberOf(entry, "name")), "\\", "/"),
                     .address = textOf(memberOf(entry, "url"))};
  constexpr std::size_t sha256Digits = 64;
  const std::string hash = lowerAscii(textOf(memberOf(entry, "hash")));
  const bool isSha256 = lowerAscii(textOf(memberOf(entry, "hash_type"))) == "sha256" &&
                        hash.size() == sha256Digits &&
                        hash.find_first_not_of("0123456789abcdef") == std::string::npos;
  linked.download = downloadOf(linked, isSha256 ? hash : "");
  return linked;
}

}  // namespace

std::vector<LinkedModel> linkedModelsOf(const Graph& graph) {
  std::vector<LinkedModel> found;
  std::set<std::pair<std::string, std::string>> seen;
  const auto addListed = [&](const Json& holder) {
    for (const Json& entry : listOf(holder, "models")) {
      LinkedModel linked = linkedModelIn(entry);
      if (!linked.address.empty() && seen.emplace(linked.kind, lowerAscii(linked.name)).second)
        found.push_back(std::move(linked));
    }
  };
  const auto addBody = [&](const Graph& body) {
    for (const auto& [id, place] : body.layout.nodes)
      addListed(objectOf(keptObject(place.unknown, comfyField), "properties"));
    addListed(keptObject(body.unknown, comfyField));
  };
  addBody(graph);
  std::ranges::for_each(graph.subgraphs, addBody);
  return found;
}

ModelCatalogue withLinkedModels(const ModelCatalogue& catalogue, const Graph& graph) {
  std::vector<CatalogueModel> models = catalogue.models();
  for (LinkedModel& linked : linkedModelsOf(graph)) {
    if (linked.download && catalogue.providerOf(linked.kind, linked.name) == nullptr)
      models.push_back(std::move(*linked.download));
  }
  return ModelCatalogue(std::move(models));
}

}  // namespace gesso
