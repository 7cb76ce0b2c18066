#include "engine/formats/scaled_tensors.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/core/text.h"

namespace gesso {
namespace {

std::optional<float> loneNumber(ModelBytes& file, const TensorEntry& entry) {
  if (entry.elements() != 1) return std::nullopt;
  file.seek(entry.offset);
  const auto bits = static_cast<std::uint32_t>(file.readNumber(entry.bytes));
  if (entry.dtype == "F32") return std::bit_cast<float>(bits);
  if (entry.dtype == "BF16") return std::bit_cast<float>(bits << 16);
  if (entry.dtype != "F16") return std::nullopt;
  // fp16's bits in fp32's places, where the exponent's bias is 112 more.
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) * 0x1p112F;
}

}  // namespace

void foldScales(ModelBytes& file, SafetensorsHeader& header) {
  std::vector<std::string> spent;
  for (const auto& [name, entry] : header.tensors) {
    const std::string layer = name.substr(0, name.rfind('.') + 1);
    const std::string_view role = std::string_view(name).substr(layer.size());
    if (role == "scaled_fp8") spent.push_back(name);
    const auto weight = header.tensors.find(layer + "weight");
    if (weight == header.tensors.end()) continue;
    // Inputs are scaled only to be multiplied in fp8, which Gesso does not do.
    if (role == "scale_input" || role == "input_scale" || role == "comfy_quant")
      spent.push_back(name);
    if (role != "scale_weight" && role != "weight_scale") continue;
    const std::optional<float> scale = loneNumber(file, entry);
    if (!scale) {
      weight->second.dtype += " with a scale for each row or block";
    } else if (!std::isfinite(*scale)) {
      throw file.damaged(formatted("{} is not a number", inQuotes(name)));
    } else {
      weight->second.scale = *scale;
      spent.push_back(name);
    }
  }
  for (const std::string& name : spent) header.tensors.erase(name);
}

}  // namespace gesso
