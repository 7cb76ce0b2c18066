#pragma once

#include "engine/graph/imported.h"
#include "engine/graph/json_fields.h"

namespace gesso::test {

// Says where a file is published, as a ComfyUI workflow does in a loader's properties.
inline void linkModel(Graph& graph, const NodeId& loader, const Json& entry) {
  keepObject(graph.layout.nodes[loader].unknown, comfyField,
             {{"properties", {{"models", Json::array({entry})}}}});
}

inline Json checkpointLink(const std::string& name, const std::string& address) {
  return {{"name", name}, {"url", address}, {"directory", "checkpoints"}};
}

}  // namespace gesso::test
