#include "engine/recognition/naming/language_names.h"

#include "engine/recognition/naming/renaming.h"

namespace gesso {
namespace {

constexpr std::string_view languageTelltale = "embed_tokens.weight";

}  // namespace

std::optional<NamedNetwork> languageModelAround(const TensorFileHeader& header,
                                                const std::string& tensor) {
  if (!tensor.ends_with(languageTelltale)) return std::nullopt;
  const std::string prefix = tensor.substr(0, tensor.size() - languageTelltale.size());
  if (!header.hasPrefix(prefix + "layers.0.")) return std::nullopt;
  Renaming names(header, prefix, true);
  for (const char* place : {"embed_tokens", "layers", "norm"}) names.add(place, place);
  NamedNetwork network = names.network();
  const NamedTensor* table = network.find(languageTelltale);
  if (table == nullptr) return std::nullopt;
  network.promptWidth = table->columns();
  return network;
}

bool isLanguageModel(const NamedNetwork& encoder) {
  return encoder.find(languageTelltale) != nullptr;
}

std::optional<std::string> placeInLanguageModel(const std::string& place) {
  const std::size_t start = place.find("layers_");
  if (start == std::string::npos || (start > 0 && !place.substr(0, start).ends_with("model_")))
    return std::nullopt;
  return place.substr(start);
}

}  // namespace gesso
