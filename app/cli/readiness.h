#pragma once

#include <set>
#include <span>
#include <stop_token>

#include "app/cli/options.h"
#include "engine/library/catalogue.h"

// What `render` settles before its first job, in a batch or not.
namespace gesso::cli {

class Report;

bool awaitsDownload(const Problem& problem);

// Whether the options ask for the download that it awaits.
bool willBeDownloaded(const Problem& problem, const Options& options);

// Fetches the models that the problems ask for, and says whether there was any that is not in
// `fetched`, to which it adds them. Gigabytes are fetched only if nothing else is wrong. The graphs
// should then be checked again: a text encoder may turn out to need a vocabulary.
bool downloadMissing(std::span<const Problem> problems, const ModelCatalogue& downloads,
                     const ModelFolders& folders, const Options& options,
                     std::set<std::string>& fetched, const std::stop_token& stop);

// Fails the report if it cannot be written to.
void checkOutputFolder(const Options& options, Report& report);

}  // namespace gesso::cli
