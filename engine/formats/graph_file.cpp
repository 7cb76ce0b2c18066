#include "engine/formats/graph_file.h"

#include "engine/core/json.h"
#include "engine/formats/comfy_prompt.h"
#include "engine/formats/native_graph.h"
#include "engine/formats/png_text.h"

namespace gesso {
namespace {

constexpr auto replaceBadBytes = Json::error_handler_t::replace;

Graph readAnyGraph(const Json& json) {
  if (isNativeGraph(json)) return readNativeGraph(json);
  if (isComfyPrompt(json)) return readComfyPrompt(json);
  // The body of a request to ComfyUI's server, which scripts often keep whole.
  if (json.contains("prompt") && isComfyPrompt(json["prompt"]))
    return readComfyPrompt(json["prompt"]);
  if (json.contains("nodes") && json.contains("links")) {
    throw badInput(
        "it is in ComfyUI's editor format. In ComfyUI, choose Export (API) and open that file.");
  }
  throw badInput(
      "it is neither a Gesso graph nor a ComfyUI prompt. Choose a file saved by one of them.");
}

Graph parseGraphText(std::string_view bytes, std::string_view source) {
  const Json json = parseJson(bytes, source);
  try {
    return readAnyGraph(json);
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    throw badInput("Cannot open {}: {}{}", source, reason,
                   reason.ends_with('.') ? "" : ". Correct the file, or save it again.");
  }
}

}  // namespace

Graph parseGraph(std::string_view bytes, std::string_view source) {
  if (!isPng(bytes)) return parseGraphText(bytes, source);
  const auto texts = readPngText(bytes);
  for (const char* key : {"gesso", "prompt"}) {
    if (const auto found = texts.find(key); found != texts.end()) {
      return parseGraphText(found->second, source);
    }
  }
  throw badInput(
      "{} carries no graph. Use the picture as Gesso or ComfyUI saved it: editors and sharing "
      "sites often strip the graph.",
      source);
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
