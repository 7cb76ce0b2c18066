#pragma once

#include <stop_token>

#include "engine/core/files.h"
#include "engine/library/catalogue.h"

namespace gesso::cli {

// downloadModel, with its progress on standard error.
void fetchModel(const CatalogueModel& model, const Path& modelsFolder, const std::stop_token& stop);

}  // namespace gesso::cli
