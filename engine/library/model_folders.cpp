#include "engine/library/model_folders.h"

#include <algorithm>

#include "engine/core/locations.h"
#include "engine/core/text.h"
#include "engine/library/folder_scan.h"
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
  FolderScan scan([&](const Path& path) {
    return isModel(kind, path) && (kind == "diffusers" || hasModelExtension(path));
  });
  for (const Path& root : roots_) scan.visit(root / kind);
  return {scan.names(), scan.warnings()};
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
