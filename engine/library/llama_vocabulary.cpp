#include "engine/library/llama_vocabulary.h"

#include "engine/library/folder_layout.h"

namespace gesso {

bool isLlama(const SafetensorsHeader& header) {
  const auto has = [&](const std::string& name) {
    return header.hasPrefix("model.layers.0." + name);
  };
  return has("self_attn.q_proj.weight") && !has("self_attn.q_proj.bias") &&
         !has("self_attn.q_norm") && !has("pre_feedforward_layernorm");
}

std::optional<Path> findLlamaVocabulary(const SafetensorsHeader& llama,
                                        const ModelFolders& folders) {
  if (llama.metadata.contains("tokenizer.ggml.model")) return llama.path;
  const auto exists = [](const Path& path) {
    std::error_code unreadable;
    return std::filesystem::is_regular_file(path, unreadable);
  };
  std::vector<Path> places;
  if (const Path own = llama.path.parent_path(); exists(own / "config.json"))
    places = {own / "tokenizer.json", own.parent_path() / "tokenizer_4/tokenizer.json"};
  for (const char* name : {llamaVocabularyName, "llama3/tokenizer.model"})
    places.push_back(folders.find(tokenizersKind, name).value_or(Path()));
  for (const Path& root : folders.roots()) {
    if (const Path models = FolderLayout(root).modelsFolder(); !models.empty())
      places.push_back(models.parent_path() / "comfy/text_encoders/llama_tokenizer/tokenizer.json");
  }
  for (Path& place : places) {
    if (exists(place)) return std::move(place);
  }
  return std::nullopt;
}

Error missingLlamaVocabulary(const SafetensorsHeader& llama) {
  return badInput(
      "{} needs Llama 3's vocabulary. Get it with `gesso models get llama3-vocabulary`, or put its "
      "tokenizer.json at {}/{} in a models folder.",
      llama.path.filename().string(), tokenizersKind, llamaVocabularyName);
}

}  // namespace gesso
