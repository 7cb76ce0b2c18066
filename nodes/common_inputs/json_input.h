#pragma once

#include "engine/core/json.h"
#include "engine/node_api/node_call.h"

namespace gesso::nodes {

// A list or an object, for which ComfyUI's editor has a widget of its own. It is edited as JSON.
struct JsonInput {
  const char* name;
  const char* tooltip;
  const char* type;  // ComfyUI's, such as BOUNDING_BOXES.
  const char* initial = "[]";
  bool optional = false;

  operator InputSpec() const {
    return {.name = name,
            .kind = InputKind::Text,
            .type = type,
            .tooltip = tooltip,
            .initial = RawJson{Json::parse(initial).dump()},
            .optional = optional};
  }

  Json get(const NodeCall& call) const { return Json::parse(call.value(name).toString()); }
};

}  // namespace gesso::nodes
