#include "engine/library/folder_scan.h"

namespace gesso {

namespace fs = std::filesystem;

void FolderScan::visit(const Path& folder, const std::string& prefix) {
  std::error_code failure;
  const Path real = fs::canonical(folder, failure);
  if (failure || !entered_.insert(real).second) return;
  std::set<Path> entries;
  for (fs::directory_iterator it(folder, failure), end; !failure && it != end;
       it.increment(failure)) {
    entries.insert(it->path());
  }
  if (failure)
    warnings_.push_back(formatted("Cannot list {}: {}.", folder.string(), failure.message()));
  // Real folders first, so that a file is listed under its own name and not a link's.
  for (const bool links : {false, true}) {
    for (const Path& entry : entries) {
      if (fs::is_symlink(entry, failure) == links) visitEntry(entry, prefix);
    }
  }
}

void FolderScan::visitAs(const Path& path, const std::string& name) {
  std::error_code gone;
  if (fs::exists(path, gone) && isWanted_(path)) {
    found_.try_emplace(name, path);
  } else if (fs::is_directory(path, gone)) {
    visit(path, name + "/");
  }
}

std::vector<std::string> FolderScan::names() const {
  std::vector<std::string> names;
  names.reserve(found_.size());
  for (const auto& [name, path] : found_) names.push_back(name);
  return names;
}

void FolderScan::visitEntry(const Path& path, const std::string& prefix) {
  const std::string name = path.filename().string();
  std::error_code failure;
  if (name.starts_with('.')) return;
  if (!fs::exists(path, failure)) {
    warnings_.push_back(formatted("{} is a link to nothing. Repair or remove it.", path.string()));
  } else if (isWanted_(path)) {
    found_.try_emplace(prefix + name, path);
  } else if (fs::is_directory(path, failure)) {
    visit(path, prefix + name + "/");
  }
}

}  // namespace gesso
