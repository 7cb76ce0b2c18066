#include "engine/recognition/tower_files.h"

#include <algorithm>
#include <cctype>

#include "engine/core/text.h"

namespace gesso {
namespace {

bool isGgufModel(const TensorFileHeader& model) {
  return model.metadata.contains("general.architecture");
}

// Less an ending such as -Q4_K_M, -UD-IQ3_XXS or -BF16.
std::string nameWithoutStoredType(const Path& file) {
  std::string name = file.stem().string();
  const std::string lower = lowerAscii(name);
  for (std::size_t end = 1; end < lower.size(); ++end) {
    if (lower[end] != '-' && lower[end] != '_' && lower[end] != '.') continue;
    std::string_view type = std::string_view(lower).substr(end + 1);
    for (const std::string_view start : {"ud-", "i"}) {
      if (type.starts_with(start)) type.remove_prefix(start.size());
    }
    const bool isQuantised = type.size() > 3 && type[0] == 'q' &&
                             std::isdigit(static_cast<unsigned char>(type[1])) != 0 &&
                             type[2] == '_';
    if (isQuantised || type == "f16" || type == "bf16") return name.substr(0, end);
  }
  return name;
}

}  // namespace

bool comesWithVisionTower(EncoderKind kind) {
  return kind == EncoderKind::Qwen2 || kind == EncoderKind::Qwen3Vl || kind == EncoderKind::Qwen35;
}

std::optional<Path> findTowerFile(EncoderKind kind, const TensorFileHeader& model) {
  if (!comesWithVisionTower(kind) || !isGgufModel(model)) return std::nullopt;
  const std::string own = lowerAscii(nameWithoutStoredType(model.path));
  std::vector<Path> found;
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(model.path.parent_path(), unreadable)) {
    const std::string name = lowerAscii(entry.path().filename().string());
    if (name.ends_with(".gguf") && name.find("mmproj") != std::string::npos &&
        name.find(own) != std::string::npos)
      found.push_back(entry.path());
  }
  return found.empty() ? std::nullopt : std::optional(std::ranges::min(found));
}

Error missingVisionTower(const TensorFileHeader& model) {
  const std::string remedy = isGgufModel(model)
                                 ? formatted("Put its mmproj file beside it, as {}-mmproj.gguf.",
                                             nameWithoutStoredType(model.path))
                                 : "Choose a file that has one.";
  return badInput("{} has no vision tower, so it cannot read pictures. {}", model.path.string(),
                  remedy);
}

}  // namespace gesso
