#include "engine/recognition/chat_template_files.h"

#include "engine/library/folder_scan.h"
#include "engine/recognition/model_config.h"

namespace gesso {

std::vector<Path> chatTemplateFilesOf(EncoderKind kind, const TensorFileHeader& model) {
  if ((kind != EncoderKind::Llama && kind != EncoderKind::Mistral) ||
      !ModelConfig::hasOwnFolder(model))
    return {};
  const Path alone = model.path.parent_path() / "chat_template.jinja";
  const Path settings = model.path.parent_path() / "tokenizer_config.json";
  std::vector<Path> files;
  if (isFile(alone)) files.push_back(alone);
  if (isFile(settings) &&
      (!files.empty() || ModelConfig::fromFile(settings, /*required=*/true).has("chat_template")))
    files.push_back(settings);
  return files;
}

}  // namespace gesso
