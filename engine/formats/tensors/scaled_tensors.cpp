#include "engine/formats/tensors/scaled_tensors.h"

#include <algorithm>
#include <array>

#include "engine/core/json.h"
#include "engine/formats/tensors/quantisation.h"
#include "engine/formats/tensors/quantised_layer.h"

namespace gesso {
namespace {

// The descriptions that ComfyUI keeps in the header, by layer.
class DescribedLayers {
 public:
  explicit DescribedLayers(const TensorFileHeader& header) {
    const auto text = header.metadata.find("_quantization_metadata");
    if (text == header.metadata.end()) return;
    whole_ = Json::parse(text->second, nullptr, false);
    if (!whole_.contains("layers") || !whole_["layers"].is_object()) {
      throw badInput(
          "{} is damaged: its `_quantization_metadata` lists no layers. Download it again.",
          header.path.string());
    }
  }

  // Their names are the file's, or have gained or lost the denoiser's prefix.
  const Json* find(const std::string& prefix) const {
    if (whole_.is_null() || prefix.empty()) return nullptr;
    const std::string name = prefix.substr(0, prefix.size() - 1);
    const Json& layers = whole_["layers"];
    if (layers.contains(name)) return &layers[name];
    for (const std::string start : {"model.diffusion_model.", "net."}) {
      const std::string other = name.starts_with(start) ? name.substr(start.size()) : start + name;
      if (layers.contains(other)) return &layers[other];
    }
    return nullptr;
  }

 private:
  Json whole_;
};

}  // namespace

void foldScales(TensorFileHeader& header, ModelBytes* file) {
  const DescribedLayers described(header);
  std::vector<std::string> spent;
  for (const auto& [name, entry] : header.tensors) {
    const std::string prefix = name.substr(0, name.rfind('.') + 1);
    const std::string_view role = std::string_view(name).substr(prefix.size());
    // The second only names the attention kernel that ComfyUI should prefer.
    if (role == "scaled_fp8" || name.ends_with("comfy_attention.config")) spent.push_back(name);
    const bool hasKnownSize = isReadable(entry) || entry.dtype == "U8" || entry.dtype == "I8";
    if (role != "weight" || entry.bytes == 0 || !hasKnownSize) continue;
    QuantisedLayer layer(header, file, prefix);
    if (!readBitsandbytesLayer(layer)) readScaledLayer(layer, described.find(prefix));
    spent.insert(spent.end(), layer.taken().begin(), layer.taken().end());
  }
  for (const std::string& name : spent) header.tensors.erase(name);
}

bool isReadable(const TensorEntry& entry) {
  constexpr std::array plain{"F64", "F32", "F16", "BF16", "F8_E4M3", "F8_E5M2"};
  return entry.coding || std::ranges::find(plain, entry.dtype) != plain.end() ||
         findQuantisation(entry.dtype) != nullptr;
}

std::string unreadableTypeOf(const TensorFileHeader& header) {
  for (const auto& [name, entry] : header.tensors) {
    if (name.ends_with(".weight") && !isReadable(entry))
      return entry.dtype == "I8" ? "int8 without scales" : entry.dtype;
    // These schemes have no tensor that is called `weight`.
    if (name.ends_with(".weight._data")) return "Quanto's integers or fp8";
    if (name.ends_with("._weight_qdata")) return "torchao's integers or fp8";
    if (!name.ends_with(".qweight")) continue;
    const std::string layer = name.substr(0, name.rfind('.') + 1);
    return header.find(layer + "wscales") != nullptr ? "SVDQuant (Nunchaku)" : "GPTQ or AWQ";
  }
  return "";
}

}  // namespace gesso
