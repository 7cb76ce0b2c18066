#include "engine/formats/graph_file.h"

#include "engine/core/json.h"
#include "engine/formats/comfy_prompt.h"
#include "engine/formats/native_graph.h"
#include "engine/formats/node_catalogue_file.h"
#include "engine/formats/png_text.h"

namespace gesso {
namespace {

constexpr auto replaceBadBytes = Json::error_handler_t::replace;

// Asked only when it is needed: a Gesso graph mostly opens without one.
using CatalogueSource = std::function<const NodeCatalogue&()>;

const NodeCatalogue& builtinNodes() {
  static const NodeCatalogue catalogue = builtinNodeCatalogue();
  return catalogue;
}

OpenedGraph readAnyGraph(const Json& json, const CatalogueSource& /*catalogue*/) {
  if (isNativeGraph(json)) return {.graph = readNativeGraph(json)};
  if (isComfyPrompt(json))
    return {.graph = readComfyPrompt(json), .format = GraphFormat::ComfyPrompt};
  // The body of a request to ComfyUI's server, which scripts often keep whole.
  if (json.contains("prompt") && isComfyPrompt(json["prompt"]))
    return {.graph = readComfyPrompt(json["prompt"]), .format = GraphFormat::ComfyPrompt};
  if (json.contains("nodes") && json.contains("links")) {
    throw badInput(
        "it is in ComfyUI's editor format. In ComfyUI, choose Export (API) and open that file.");
  }
  throw badInput(
      "it is neither a Gesso graph nor a ComfyUI prompt. Choose a file saved by one of them.");
}

OpenedGraph openJson(std::string_view bytes, std::string_view source,
                     const CatalogueSource& catalogue) {
  const Json json = parseJson(bytes, source);
  try {
    return readAnyGraph(json, catalogue);
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    throw badInput("Cannot open {}: {}{}", source, reason,
                   reason.ends_with('.') ? "" : ". Correct the file, or save it again.");
  }
}

OpenedGraph openPicture(const std::map<std::string, std::string>& texts, std::string_view source,
                        const CatalogueSource& catalogue) {
  for (const char* key : {"gesso", "prompt"}) {
    if (const auto found = texts.find(key); found != texts.end())
      return openJson(found->second, source, catalogue);
  }
  throw badInput(
      "{} carries no graph. Use the picture as Gesso or ComfyUI saved it: editors and sharing "
      "sites often strip the graph.",
      source);
}

OpenedGraph openAny(std::string_view bytes, std::string_view source,
                    const CatalogueSource& catalogue) {
  if (isPng(bytes)) return openPicture(readPngText(bytes), source, catalogue);
  return openJson(bytes, source, catalogue);
}

}  // namespace

OpenedGraph openGraph(std::string_view bytes, std::string_view source,
                      const NodeCatalogue& catalogue) {
  return openAny(bytes, source, [&]() -> const NodeCatalogue& { return catalogue; });
}

OpenedGraph openGraphFile(const Path& path, const NodeCatalogue& catalogue) {
  return openGraph(readFile(path, largestGraphFileBytes), path.string(), catalogue);
}

Graph parseGraph(std::string_view bytes, std::string_view source) {
  return openAny(bytes, source, builtinNodes).graph;
}

Graph loadGraph(const Path& path) {
  return parseGraph(readFile(path, largestGraphFileBytes), path.string());
}

std::string serializeGraph(const Graph& graph) {
  return writeNativeGraph(graph).dump(2, ' ', false, replaceBadBytes) + "\n";
}

void saveGraph(const Graph& graph, const Path& path) {
  writeFileAtomically(path, serializeGraph(graph));
}

std::map<std::string, std::string> graphAsPngText(const Graph& graph, const Graph& flat) {
  constexpr bool asciiOnly = true;  // tEXt chunks are Latin-1.
  return {{"gesso", writeNativeGraph(graph).dump(-1, ' ', asciiOnly, replaceBadBytes)},
          {"prompt", writeComfyPrompt(flat).dump(-1, ' ', asciiOnly, replaceBadBytes)}};
}

}  // namespace gesso
