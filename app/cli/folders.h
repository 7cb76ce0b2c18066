#pragma once

#include <optional>
#include <string>

#include "app/cli/options.h"

namespace gesso::cli {

class Report;

// The folders to search. Warns of any --models folder that cannot hold what the user expects.
ModelFolders modelFoldersOf(const Options& options, Report& report);

// Why no file could be made in `folder`, which need not exist yet.
std::optional<std::string> whyUnwritable(const Path& folder);

std::optional<std::uint64_t> freeBytes(const Path& folder);

}  // namespace gesso::cli
