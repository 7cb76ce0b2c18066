#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/core/files.h"
#include "engine/graph/graph.h"

namespace gesso {

inline constexpr std::uint64_t largestGraphFileBytes = 256ULL << 20;

// Reads a Gesso graph, a ComfyUI prompt, or a PNG that carries either. Throws an Error that names
// `source`.
Graph parseGraph(std::string_view bytes, std::string_view source);
Graph loadGraph(const Path& path);

// The native format. Equal graphs give equal bytes.
std::string serializeGraph(const Graph& graph);
void saveGraph(const Graph& graph, const Path& path);

// The text chunks by which a PNG carries `graph`: `gesso`, and for ComfyUI `prompt`, which is flat.
std::map<std::string, std::string> graphAsPngText(const Graph& graph, const Graph& flat);

}  // namespace gesso
