#include "engine/library/model_folders.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"
#include "engine/formats/tensors/shards.h"
#include "engine/library/diffusers_folder.h"
#include "engine/library/folder_layout.h"
#include "engine/library/folder_scan.h"
#include "engine/library/settings.h"
#include "engine/library/tiny_autoencoders.h"
#include "engine/library/wildcards.h"
#include "engine/os/locations.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

bool isModel(std::string_view kind, const Path& path) {
  std::error_code unreadable;
  if (kind == "diffusers") return pipelineIndexIn(path).has_value();
  return fs::is_regular_file(path, unreadable);
}

bool hasModelName(std::string_view kind, const Path& path) {
  const Path name = lowerAscii(path.filename().string());
  if (kind == wildcardsKind) return name.extension() == ".txt";
  // A1111 keeps a checkpoint's own VAE beside it, as NAME.vae.safetensors.
  if (kind == "checkpoints" && name.stem().extension() == ".vae") return false;
  // InvokeAI and SD.Next keep diffusers folders among their checkpoints.
  if (kind == "checkpoints" && pipelineIndexIn(path.parent_path().parent_path())) return false;
  if (kind == tokenizersKind) return name.extension() == ".json" || name.extension() == ".model";
  // A model in shards goes by its index.
  if (isShardIndex(path) || isShard(path)) return isShardIndex(path);
  constexpr std::array extensions{".safetensors", ".sft", ".gguf", ".ckpt", ".pt", ".pth", ".bin"};
  return std::ranges::find(extensions, name.extension().string()) != extensions.end();
}

void addVaesBesideCheckpoints(const FolderLayout& layout, FolderScan& vaes) {
  FolderScan beside([](const Path& path) {
    return lowerAscii(path.stem().extension().string()) == ".vae" && hasModelName("vae", path);
  });
  for (const Path& folder : layout.foldersOf("checkpoints")) beside.visit(folder);
  for (const auto& [name, path] : beside.found()) vaes.visitAs(path, name);
}

}  // namespace

ModelFolders ModelFolders::standard(std::span<const Path> chosen) {
  return standard(chosen, savedModelFolders());
}

ModelFolders ModelFolders::standard(std::span<const Path> chosen, std::span<const Path> saved) {
  std::vector<Path> roots;
  const auto add = [&](const Path& root) {
    const Path normal = normalFolder(root);
    if (std::ranges::find(roots, normal) == roots.end()) roots.push_back(normal);
  };
  std::ranges::for_each(chosen, add);
  add(dataFolder() / "models");
  std::ranges::for_each(saved, add);
  add(resourceFolder() / "models");
  return ModelFolders(std::move(roots));
}

Path ModelFolders::downloadFolder() const {
  for (const Path& root : roots_) {
    const FolderLayout layout(root);
    if (!layout.modelsFolder().empty() && layout.launcher().empty()) return layout.modelsFolder();
  }
  return dataFolder() / "models";
}

bool ModelFolders::isEmpty() const {
  const auto hasNone = [&](const char* kind) { return list(kind).names.empty(); };
  return std::ranges::all_of(modelKinds, hasNone) && hasNone(tokenizersKind) &&
         hasNone(wildcardsKind);
}

ModelListing ModelFolders::list(std::string_view kind) const {
  FolderScan scan([&](const Path& path) {
    return (kind == "diffusers" || hasModelName(kind, path)) && isModel(kind, path);
  });
  ModelListing listing;
  const auto warn = [&](const std::string& warning) { listing.warnings.push_back(warning); };
  for (const Path& root : roots_) {
    const FolderLayout layout(root);
    for (const Path& folder : layout.foldersOf(kind)) scan.visit(folder);
    std::ranges::for_each(layout.warningsAbout(kind), warn);
    if (kind == "vae") addVaesBesideCheckpoints(layout, scan);
    try {
      for (const InvokeModel& model : layout.registeredModelsOf(kind))
        scan.visitAs(model.path, isFile(model.path) ? model.path.filename().string() : model.name);
    } catch (const Error& error) {
      if (kind == "checkpoints") warn(error.what());
    }
  }
  std::ranges::for_each(scan.warnings(), warn);
  for (const auto& [name, path] : scan.found()) {
    listing.names.push_back(name);
    listing.paths.push_back(path);
  }
  if (kind == "vae") addTinyAutoencoders(*this, listing);
  return listing;
}

std::optional<Path> ModelFolders::find(std::string_view kind, std::string_view name) const {
  const auto relative = confinedPath(name);
  if (!relative) return std::nullopt;
  for (const Path& root : roots_) {
    for (const Path& folder : FolderLayout(root).foldersOf(kind)) {
      if (isModel(kind, folder / *relative)) return folder / *relative;
    }
  }
  const ModelListing listing = list(kind);
  for (std::size_t i = 0; i < listing.names.size(); ++i) {
    if (lowerAscii(listing.names[i]) == lowerAscii(relative->string())) return listing.paths[i];
  }
  return std::nullopt;
}

Path ModelFolders::require(std::string_view kind, std::string_view name) const {
  if (auto path = find(kind, name)) return *path;
  for (const Path& root : roots_) {
    if (const FolderLayout layout(root); !layout.fault().empty())
      throw badInput("The model {} is missing. {}", inQuotes(name), layout.fault());
  }
  throw badInput(
      "The model {} is missing.{} Put it in {}, choose another, or add its models folder with "
      "--models DIR.",
      inQuotes(name), didYouMean(name, list(kind).names), (downloadFolder() / kind).string());
}

}  // namespace gesso
