#include "engine/library/swarm_folders.h"

#include <map>
#include <ranges>
#include <string>

#include "engine/core/text.h"
#include "engine/library/folder_scan.h"
#include "engine/library/tables.h"

namespace gesso {
namespace {

struct SwarmFolder {
  std::string_view kind;
  const char* setting;  // Empty if none moves it.
  const char* usual;    // The setting's default.
  const char* always;   // Searched too, whatever the setting is.
};

// Each is a list with semicolons, of folders under every one of ModelRoot's.
std::vector<SwarmFolder> swarmFolders() {
  return {
      {"checkpoints", "sdmodelfolder", otherToolsWord("folders", "swarm").c_str(), ""},
      {"loras", "sdlorafolder", "Lora", "Lora;LyCORIS"},
      {"vae", "sdvaefolder", "VAE", "VAE"},
      {"embeddings", "sdembeddingfolder", "Embeddings", "embeddings"},
      {"controlnet", "sdcontrolnetsfolder", "controlnet", "ControlNet"},
      {"text_encoders", "sdclipfolder", "text_encoders", "clip;CLIP"},
      {"clip_vision", "sdclipvisionfolder", "clip_vision", "clip_vision"},
      {"diffusion_models", "", "", "diffusion_models;unet"},
      {"upscale_models", "", "", "ESRGAN;RealESRGAN;SwinIR;upscale-models;upscale_models"},
      {"style_models", "", "", "style_models"},
      {"model_patches", "", "", "model_patches"},
      {"vae_approx", "", "", "vae_approx"},
  };
}

// A backslash is written as \s, or as \\ by older versions, and \x stands for nothing.
std::string unescapedFdsValue(std::string_view value) {
  std::string text;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const char next = value[at] == '\\' && at + 1 < value.size() ? value[at + 1] : '\0';
    const bool isEscape = next == 's' || next == '\\' || next == 'x';
    if (next != 'x') text += value[at];
    if (isEscape) ++at;
  }
  return text;
}

// The `Paths` section of a file in Frenetic Data Syntax: indented lines of `key: value`, and
// comments after #. Its keys are in lower case, since their case does not count.
std::map<std::string, std::string> pathsSectionOf(const std::string& text) {
  std::map<std::string, std::string> values;
  bool isInside = false;
  for (const auto whole : std::views::split(text, '\n')) {
    const std::string_view line = trimmed(std::string_view(whole.begin(), whole.end()));
    const std::size_t colon = line.find(':');
    if (line.starts_with('#') || colon == std::string_view::npos) continue;
    const std::string key = lowerAscii(line.substr(0, colon));
    if (const bool isIndented = whole.front() == ' ' || whole.front() == '\t'; !isIndented) {
      isInside = key == "paths";
    } else if (isInside) {
      values[key] = unescapedFdsValue(trimmed(line.substr(colon + 1)));
    }
  }
  return values;
}

// Under `base`, unless they are absolute.
void addListedFolders(const Path& base, const std::string& list, std::vector<Path>& folders) {
  for (const auto item : std::views::split(list, ';')) {
    const std::string name(trimmed(std::string_view(item.begin(), item.end())));
    if (!name.empty()) folders.push_back((base / replaceAll(name, "\\", "/")).lexically_normal());
  }
}

}  // namespace

Path swarmSettingsOf(const Path& programFolder) { return programFolder / "Data/Settings.fds"; }

std::vector<Path> swarmFoldersOf(const Path& programFolder, std::string_view kind) {
  const Path file = swarmSettingsOf(programFolder);
  if (!isFile(file)) return {};
  const auto settings = pathsSectionOf(decodeText(readFile(file, 1 << 20), file.string()));
  const auto setting = [&](const char* key, const char* usual) {
    const auto found = settings.find(key);
    return found != settings.end() && !found->second.empty() ? found->second : usual;
  };
  std::vector<Path> folders;
  if (kind == "wildcards") {
    addListedFolders(programFolder / setting("datapath", "Data"),
                     setting("wildcardsfolder", "Wildcards"), folders);
  }
  std::vector<Path> roots;
  addListedFolders(programFolder, setting("modelroot", "Models"), roots);
  for (const SwarmFolder& folder : swarmFolders()) {
    if (folder.kind != kind) continue;
    for (const Path& root : roots)
      addListedFolders(root, setting(folder.setting, folder.usual) + ";" + folder.always, folders);
  }
  return folders;
}

}  // namespace gesso
