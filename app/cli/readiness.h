#pragma once

#include <span>
#include <stop_token>

#include "app/cli/options.h"

// What `render` settles before its first job, in a batch or not.
namespace gesso::cli {

class Report;

bool awaitsDownload(const Problem& problem);

// With --download, fetches the models that the problems ask for, and says whether it did.
// Gigabytes are fetched only if nothing else is wrong.
bool downloadMissing(std::span<const Problem> problems, const ModelFolders& folders,
                     const Options& options, const std::stop_token& stop);

// Fails the report if it cannot be written to.
void checkOutputFolder(const Options& options, Report& report);

}  // namespace gesso::cli
