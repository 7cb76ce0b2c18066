#pragma once

#include "engine/core/json.h"
#include "engine/formats/comfy_editing.h"
#include "engine/graph/prompt_choices.h"

// ComfyUI's prompt (API) format: {id: {class_type, inputs, _meta: {title}}}.
namespace gesso {

bool isComfyPrompt(const Json& json);
Graph readComfyPrompt(const Json& json);
Json writeComfyPrompt(const Graph& flat);

// `graph` as ComfyUI's editor would send it: flat, with its choices made and every value given.
Graph asComfyPrompt(const Graph& graph, const NodeCatalogue& catalogue,
                    const WildcardSource& wildcards, ImportNotes& notes);
// ComfyUI refuses a prompt that leaves a value out.
void addDefaults(Graph& flat, const NodeCatalogue& catalogue);

}  // namespace gesso
