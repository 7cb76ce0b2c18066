#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/files.h"
#include "engine/formats/import_note.h"
#include "engine/graph/graph.h"
#include "engine/graph/prompt_choices.h"

namespace gesso {

inline constexpr std::uint64_t largestGraphFileBytes = 256ULL << 20;

enum class GraphFormat : std::uint8_t {
  Gesso,
  ComfyWorkflow,  // The editor's, with a layout.
  ComfyPrompt,    // The API's.
  Parameters,     // The settings of A1111 or another tool, which are only read.
};

struct OpenedGraph {
  Graph graph;
  std::vector<ImportNote> notes;
  GraphFormat format = GraphFormat::Gesso;  // Of a picture, that of the text which it carries.
};

// Reads a graph in any format, or a picture that carries one. Throws an Error that names `source`.
OpenedGraph openGraph(std::string_view bytes, std::string_view source,
                      const NodeCatalogue& catalogue);
OpenedGraph openGraphFile(const Path& path, const NodeCatalogue& catalogue);

// The same with the built-in nodes, and without the notes.
Graph parseGraph(std::string_view bytes, std::string_view source);
Graph loadGraph(const Path& path);

// The native format. Equal graphs give equal bytes.
std::string serializeGraph(const Graph& graph);
void saveGraph(const Graph& graph, const Path& path);

struct WrittenGraph {
  std::string text;
  std::vector<ImportNote> notes;  // What the format cannot hold.
};

// In any format but Parameters. A prompt has its choices made, which may need `wildcards`.
WrittenGraph writeGraph(const Graph& graph, GraphFormat format, const NodeCatalogue& catalogue,
                        const WildcardSource& wildcards = {});

// The text chunks by which a PNG carries `graph`: `gesso`, and for ComfyUI `workflow` and `prompt`.
// The prompt is made of `flat`.
std::map<std::string, std::string> graphAsPngText(const Graph& graph, const Graph& flat,
                                                  const WildcardSource& wildcards = {});

}  // namespace gesso
