#include "engine/family_registry/encoder_choice.h"

#include <algorithm>
#include <map>

#include "engine/library/tables.h"
#include "engine/recognition/language_models.h"

namespace gesso {

std::string typeInEffect(const TensorFileHeader& encoder, std::string_view chosen) {
  static const std::map<std::string, EncoderKind> kinds{{"Qwen2", EncoderKind::Qwen2},
                                                        {"Qwen3", EncoderKind::Qwen3},
                                                        {"Qwen3Vl", EncoderKind::Qwen3Vl},
                                                        {"Mistral", EncoderKind::Mistral}};
  std::string type(chosen);
  const std::optional<StoredLanguageModel> model = findLanguageModel(encoder);
  if (!model) return type;
  const std::vector<std::int64_t>& table =
      encoder.find(model->prefix + "embed_tokens.weight")->shape;
  const std::int64_t width = table.empty() ? 0 : table.back();
  for (const Json& row : builtInTable("encoder_types").at("by_model").at("rows")) {
    const auto lists = [&](const char* key) {
      return std::ranges::count(row.value(key, std::vector<std::string>()), type) > 0;
    };
    if (kinds.at(row.at("kind").get<std::string>()) == model->kind &&
        row.value("width", width) == width && (!row.contains("when") || lists("when")) &&
        !lists("unless"))
      return row.at("type").get<std::string>();
  }
  return type;
}

}  // namespace gesso
