#pragma once

#include <stop_token>

#include "engine/library/catalogue.h"
#include "engine/os/files.h"

// What the hub tells of a model without its weights. Both block, and throw Error or Cancelled.
namespace gesso {

// The model, with the sizes and the licence that it lacked, as far as the hub gives them.
CatalogueModel lookUp(const CatalogueModel& model, const std::stop_token& stop);

// Writes the model's files under `modelsFolder` with holes in place of their weights. They are good
// for a check or a plan, and must never be run. Gives the model with its exact sizes.
CatalogueModel fetchHeaders(const CatalogueModel& model, const Path& modelsFolder,
                            const std::stop_token& stop);

}  // namespace gesso
