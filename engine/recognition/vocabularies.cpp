#include "engine/recognition/vocabularies.h"

#include <algorithm>

#include "engine/core/text.h"
#include "engine/library/folder_layout.h"
#include "engine/library/folder_scan.h"
#include "engine/recognition/model_config.h"

namespace gesso {
namespace {

constexpr VocabularyNeed llamaNeed{.title = "Llama 3's vocabulary",
                                   .folder = "llama3",
                                   .download = "llama3-vocabulary",
                                   .comfyFolder = "llama_tokenizer",
                                   .olderFile = "tokenizer.model"};
// Qwen3's is Qwen2.5's with four more markers, and ComfyUI uses it for both.
constexpr VocabularyNeed qwenNeed{.title = "Qwen's vocabulary",
                                  .folder = "qwen",
                                  .download = "qwen-vocabulary",
                                  .comfyFolder = "qwen25_tokenizer",
                                  .olderFile = "vocab.json"};
constexpr VocabularyNeed qwen35Need{.title = "Qwen3.5's vocabulary",
                                    .folder = "qwen3.5",
                                    .download = "qwen3.5-vocabulary",
                                    .comfyFolder = "qwen35_tokenizer",
                                    .olderFile = "vocab.json"};
constexpr VocabularyNeed mistralNeed{.title = "Mistral's vocabulary",
                                     .folder = "mistral",
                                     .download = "mistral-vocabulary",
                                     .comfyFolder = "",
                                     .olderFile = "tekken.json"};

// None unless all are there.
std::vector<Path> withCompanions(const Path& file) {
  std::vector<Path> files{file};
  if (file.filename() == "vocab.json") {
    for (const char* name : {"merges.txt", "tokenizer_config.json"})
      files.push_back(file.parent_path() / name);
  }
  const bool areAllThere =
      std::ranges::all_of(files, [](const Path& each) { return isFile(each); });
  return areAllThere ? files : std::vector<Path>();
}

std::vector<Path> vocabularyIn(const Path& folder, const VocabularyNeed& need) {
  const std::vector<Path> files = withCompanions(folder / "tokenizer.json");
  return !files.empty() ? files : withCompanions(folder / need.olderFile);
}

// Where the ComfyUI that uses a root would be: around it, or inside SwarmUI or Stability Matrix.
std::vector<Path> comfyProgramsNear(const Path& root) {
  const FolderLayout layout(root);
  std::vector<Path> programs;
  if (!layout.modelsFolder().empty()) {
    const Path around = layout.modelsFolder().parent_path();
    programs = {around, around / "dlbackend/ComfyUI", around / "dlbackend/comfy/ComfyUI",
                around / "Packages/ComfyUI"};
  }
  if (!layout.extraPathsFile().empty()) programs.push_back(layout.extraPathsFile().parent_path());
  return programs;
}

}  // namespace

const VocabularyNeed* vocabularyNeedOf(EncoderKind kind) {
  switch (kind) {
    case EncoderKind::Llama:
      return &llamaNeed;
    case EncoderKind::Qwen2:
    case EncoderKind::Qwen3:
    case EncoderKind::Qwen3Vl:
      return &qwenNeed;
    case EncoderKind::Qwen35:
      return &qwen35Need;
    case EncoderKind::Mistral:
      return &mistralNeed;
    default:
      return nullptr;
  }
}

const VocabularyNeed* vocabularyNeedServedBy(std::string_view download) {
  for (const VocabularyNeed* need : {&llamaNeed, &qwenNeed, &qwen35Need, &mistralNeed}) {
    if (need->download == download) return need;
  }
  return nullptr;
}

std::vector<Path> findVocabulary(const VocabularyNeed& need, const TensorFileHeader& model,
                                 const ModelFolders& folders) {
  if (model.metadata.contains("tokenizer.ggml.model") || model.find("tekken_model") != nullptr)
    return {model.path};
  // Among other encoders' files, a tokenizer.json may be any one's. Llama's is checked as it is
  // read.
  const Path own = model.path.parent_path();
  if (&need == &llamaNeed ? isFile(own / "config.json") : ModelConfig::hasOwnFolder(model)) {
    // In a diffusers folder, text_encoder_4 goes with tokenizer_4.
    const std::string sibling = replaceAll(own.filename().string(), "text_encoder", "tokenizer");
    // One that also reads pictures may have its vocabulary with their processor.
    for (const Path& folder : {own, own.parent_path() / sibling, own.parent_path() / "processor"}) {
      if (std::vector<Path> files = vocabularyIn(folder, need); !files.empty()) return files;
    }
  }
  return findVocabulary(need, folders);
}

std::vector<Path> findVocabulary(const VocabularyNeed& need, const ModelFolders& folders) {
  for (const std::string_view name : {"tokenizer.json", need.olderFile}) {
    const std::optional<Path> file =
        folders.find(tokenizersKind, formatted("{}/{}", need.folder, name));
    if (std::vector<Path> files = withCompanions(file.value_or("")); !files.empty()) return files;
  }
  if (*need.comfyFolder == '\0') return {};
  for (const Path& root : folders.roots()) {
    for (const Path& program : comfyProgramsNear(root)) {
      const Path folder = program / "comfy/text_encoders" / need.comfyFolder;
      if (std::vector<Path> files = vocabularyIn(folder, need); !files.empty()) return files;
    }
  }
  return {};
}

Error missingVocabulary(const VocabularyNeed& need, const TensorFileHeader& model) {
  const std::string place = formatted("{}/{}", tokenizersKind, need.folder);
  std::string remedy = formatted(
      "Get it with `gesso models get {}`, or put its tokenizer.json at {}/tokenizer.json in a "
      "models folder.",
      need.download, place);
  if (*need.comfyFolder != '\0') {
    remedy += formatted(" If you have ComfyUI, the files in its comfy/text_encoders/{} do as well.",
                        need.comfyFolder);
  }
  return badInput("{} needs {}. {}", model.path.filename().string(), need.title, remedy);
}

}  // namespace gesso
