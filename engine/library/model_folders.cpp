#include "engine/library/model_folders.h"

#include <algorithm>
#include <set>

#include "engine/core/locations.h"
#include "engine/core/text.h"
#include "engine/library/settings.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

bool isModel(std::string_view kind, const Path& path) {
  std::error_code unreadable;
  if (kind == "diffusers") return fs::exists(path / "model_index.json", unreadable);
  return fs::is_regular_file(path, unreadable);
}

bool hasModelExtension(const Path& path) {
  const std::string extension = lowerAscii(path.extension().string());
  return extension == ".safetensors" || extension == ".sft" || extension == ".ckpt";
}

// Follows links, but enters each real folder once, so that a loop of links ends.
class Scan {
 public:
  explicit Scan(std::string_view kind) : kind_(kind) {}

  void visit(const Path& folder, const std::string& prefix) {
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
    // Real folders first, so that a model is listed under its own name and not a link's.
    for (const bool links : {false, true}) {
      for (const Path& entry : entries) {
        if (fs::is_symlink(entry, failure) == links) visitEntry(entry, prefix);
      }
    }
  }

  ModelListing result() const { return {{names_.begin(), names_.end()}, warnings_}; }

 private:
  void visitEntry(const Path& path, const std::string& prefix) {
    const std::string name = path.filename().string();
    std::error_code failure;
    if (name.starts_with('.')) return;
    if (!fs::exists(path, failure)) {
      warnings_.push_back(
          formatted("{} is a link to nothing. Repair or remove it.", path.string()));
    } else if (isModel(kind_, path)) {
      if (kind_ == "diffusers" || hasModelExtension(path)) names_.insert(prefix + name);
    } else if (fs::is_directory(path, failure)) {
      visit(path, prefix + name + "/");
    }
  }

  std::string_view kind_;
  std::set<Path> entered_;
  std::set<std::string> names_;
  std::vector<std::string> warnings_;
};

}  // namespace

ModelFolders ModelFolders::standard(std::span<const Path> chosen) {
  std::vector<Path> roots;
  const auto add = [&](const Path& root) {
    const Path absolute = fs::absolute(root).lexically_normal();
    if (std::ranges::find(roots, absolute) == roots.end()) roots.push_back(absolute);
  };
  std::ranges::for_each(chosen, add);
  add(dataFolder() / "models");
  std::ranges::for_each(savedModelFolders(), add);
  add(resourceFolder() / "models");
  return ModelFolders(std::move(roots));
}

ModelListing ModelFolders::list(std::string_view kind) const {
  Scan scan(kind);
  for (const Path& root : roots_) scan.visit(root / kind, "");
  return scan.result();
}

std::optional<Path> ModelFolders::find(std::string_view kind, std::string_view name) const {
  const auto findExactly = [&](const Path& relative) -> std::optional<Path> {
    for (const Path& root : roots_) {
      if (isModel(kind, root / kind / relative)) return root / kind / relative;
    }
    return std::nullopt;
  };
  const auto relative = confinedPath(name);
  if (!relative) return std::nullopt;
  if (auto path = findExactly(*relative)) return path;
  for (const std::string& listed : list(kind).names) {
    if (lowerAscii(listed) == lowerAscii(relative->string())) return findExactly(listed);
  }
  return std::nullopt;
}

Path ModelFolders::require(std::string_view kind, std::string_view name) const {
  if (auto path = find(kind, name)) return *path;
  if (lowerAscii(name).ends_with(".ckpt")) {
    throw badInput(
        "The model {} is missing, and Gesso does not read .ckpt files. Choose the model's "
        ".safetensors file.",
        inQuotes(name));
  }
  throw badInput(
      "The model {} is missing.{} Put it in {}, choose another, or add its models folder with "
      "--models DIR.",
      inQuotes(name), didYouMean(name, list(kind).names),
      ((roots_.empty() ? Path("models") : firstRoot()) / kind).string());
}

}  // namespace gesso
