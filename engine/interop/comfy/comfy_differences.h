#pragma once

#include <span>
#include <string_view>

#include "engine/interop/comfy/comfy_editing.h"

// The nodes and inputs that only Gesso has. A new one must be listed here, or it would take a value
// that an add-on or a later ComfyUI saved in its place.
namespace gesso {

bool isGessoOnly(std::string_view type, std::string_view input);

// A view that ComfyUI's editor draws on a node and saves after its values. It changes no result.
struct EditorWidget {
  std::string_view type;
  const char* name;
  bool isRequired;  // ComfyUI refuses a prompt that lacks it.
};

std::span<const EditorWidget> editorWidgetsOf(std::string_view type);

// A note for each thing in `body` that ComfyUI would not run as Gesso does.
void noteWhatComfyLacks(const Graph& body, const std::string& prefix,
                        const NodeCatalogue& catalogue, ImportNotes& notes);

// Gesso also takes "7,5" and "Euler", and ComfyUI does not.
Value asComfyValue(const InputSpec& input, const Value& value);

}  // namespace gesso
