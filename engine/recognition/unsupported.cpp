#include "engine/recognition/unsupported.h"

#include "engine/formats/tensors/scaled_tensors.h"

namespace gesso {

void refuseUnreadableType(const TensorFileHeader& header) {
  if (const std::string type = unreadableTypeOf(header); !type.empty()) {
    throw UnsupportedModel(formatted(
        "{} is stored as {}, which Gesso cannot read yet. Use the model's bf16, fp8, int8 or GGUF "
        "file.",
        header.path.string(), type));
  }
}

std::string withArticle(std::string_view name) {
  const bool startsWithVowel = name.find_first_of("AEIO") == 0 || name.starts_with("LTX");
  return formatted("{} {}", startsWithVowel ? "an" : "a", name);
}

}  // namespace gesso
