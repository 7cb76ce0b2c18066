#pragma once

#include "engine/core/json.h"
#include "engine/graph/node_spec.h"

namespace gesso::server {

// Takes out of a prompt's `extra_data`, at any depth, what may be a credential. No node here uses
// one, and the rest is stored and shown to every client.
void removeCredentials(Json& extraData, const NodeCatalogue& catalogue);

}  // namespace gesso::server
