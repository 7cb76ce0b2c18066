#pragma once

#include "engine/core/json.h"
#include "engine/graph/node_spec.h"

// ComfyUI passes a prompt's values through Python's int(), float(), str() and bool().
namespace gesso::server {

bool isTruthy(const Json& value);

// Converts the values of a prompt in the API format. One that cannot be converted is left for
// validation to report.
void convertValues(Json& prompt, const NodeCatalogue& catalogue);

}  // namespace gesso::server
