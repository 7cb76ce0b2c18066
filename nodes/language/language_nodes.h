#pragma once

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType textGenerate();

inline void addLanguageNodes(NodeRegistry& registry) { registry.add("strings", {textGenerate()}); }

}  // namespace gesso::nodes
