#pragma once

#include "engine/core/json.h"
#include "engine/graph/graph.h"

// ComfyUI's prompt (API) format: {id: {class_type, inputs, _meta: {title}}}.
namespace gesso {

bool isComfyPrompt(const Json& json);
Graph readComfyPrompt(const Json& json);
Json writeComfyPrompt(const Graph& graph);

}  // namespace gesso
