#include <algorithm>
#include <bit>

#include "engine/core/text.h"
#include "engine/formats/tensors/quantised_layer.h"

// The names, shapes and settings are those of ComfyUI's ops.py and of comfy-kitchen's layouts.
namespace gesso {
namespace {

bool holdsBytes(const TensorEntry& entry) { return entry.dtype == "U8" || entry.dtype == "I8"; }

// Null if there is none. Each of these names is some tool's.
const char* scaleRoleOf(const QuantisedLayer& layer) {
  for (const char* role : {"weight_scale", "scale_weight", "weight_scale_inv"}) {
    if (layer.find(role) != nullptr) return role;
  }
  return nullptr;
}

bool isScaleOfEachRow(const TensorEntry& scale, const TensorEntry& weight) {
  return weight.shape.size() >= 2 && !scale.shape.empty() &&
         scale.shape.front() == weight.shape.front() && scale.elements() == weight.shape.front();
}

// A description's settings are at its top, or under `params`.
const Json* settingsFor(const Json* description, const char* key) {
  const bool isAtTop = description->contains(key) || !description->contains("params");
  return isAtTop ? description : &description->at("params");
}

bool isRotated(const QuantisedLayer& layer, const Json& description) {
  const Json& settings = *settingsFor(&description, "convrot");
  if (!settings.contains("convrot")) return false;
  if (!settings["convrot"].is_boolean())
    throw layer.damaged("has a `convrot` that is neither true nor false");
  return settings["convrot"];
}

std::int64_t rotationOf(const QuantisedLayer& layer, const Json& description,
                        std::int64_t columns) {
  const char* key = "convrot_groupsize";
  // Without a description, the size that ComfyUI's own files have.
  std::int64_t usual = 256;
  while (description.empty() && usual > 4 && columns % usual != 0) usual /= 4;
  const std::int64_t size = layer.setting(*settingsFor(&description, key), key, usual);
  const auto bits = static_cast<std::uint64_t>(size);
  if (size < 4 || !std::has_single_bit(bits) || std::countr_zero(bits) % 2 != 0 ||
      columns % size != 0) {
    throw layer.damaged(formatted(
        "is rotated in groups of {}, which is not a power of four that divides its {} columns",
        size, columns));
  }
  return size;
}

void requireType(const QuantisedLayer& layer, bool isRight, std::string_view type) {
  if (!isRight) {
    throw layer.damaged(formatted("is described as {}, but its weight is {}", type,
                                  inQuotes(layer.weight().dtype)));
  }
}

// Puts a lone scale into the entry, and gives the coding with any others.
Coding codingByRow(QuantisedLayer& layer, const char* role) {
  TensorEntry& weight = layer.weight();
  const std::int64_t rows = weight.shape.front();
  Coding coding{.columns = weight.elements() / rows};
  const TensorEntry& scale = layer.take(role);
  if (scale.elements() == 1) {
    weight.scale = layer.takeNumber(role);
  } else if (isScaleOfEachRow(scale, weight)) {
    coding.sides[Coding::RowScales] = layer.takeSide(role, rows);
  } else {
    throw layer.damaged(
        formatted("has a `{}` of {} for its {} rows", role, formatShape(scale.shape), rows));
  }
  return coding;
}

void readFloats(QuantisedLayer& layer, const Json& description) {
  TensorEntry& weight = layer.weight();
  if (isRotated(layer, description)) return layer.refuse("rotated " + weight.dtype);
  const char* role = scaleRoleOf(layer);
  const bool hasOneScale = role == nullptr || layer.find(role)->elements() == 1;
  if (hasOneScale && layer.find("pre_quant_scale") == nullptr) {
    if (role != nullptr) weight.scale = layer.takeNumber(role);
    return;
  }
  const bool isFloat8 = weight.dtype == "F8_E4M3" || weight.dtype == "F8_E5M2";
  if (!isFloat8 || role == nullptr || weight.shape.size() < 2 ||
      !(hasOneScale || isScaleOfEachRow(*layer.find(role), weight)))
    return layer.refuse(weight.dtype + " with a scale for each block");
  layer.become("fp8 " + weight.dtype.substr(3), codingByRow(layer, role), weight.shape.front());
}

template <bool isE5M2>
void readFloat8(QuantisedLayer& layer, const Json& description) {
  if (layer.weight().dtype == "U8") layer.weight().dtype = isE5M2 ? "F8_E5M2" : "F8_E4M3";
  requireType(layer, layer.weight().dtype != "I8", "fp8");
  readFloats(layer, description);
}

void readInt8(QuantisedLayer& layer, const Json& description) {
  requireType(layer, layer.weight().dtype == "I8", "int8");
  const char* role = scaleRoleOf(layer);
  Coding coding = codingByRow(layer, role != nullptr ? role : "weight_scale");
  // With no description to read, ComfyUI's files that have row scales are nearly all rotated.
  const bool isGuessed = description.empty() && layer.find("comfy_quant") != nullptr &&
                         coding.has(Coding::RowScales) && coding.columns % 16 == 0;
  if (isGuessed || isRotated(layer, description))
    coding.rotation = rotationOf(layer, description, coding.columns);
  const char* type = coding.rotation > 1 ? "int8 ConvRot" : "int8";
  layer.become(type, std::move(coding), layer.weight().shape.front());
}

void readInt4(QuantisedLayer& layer, const Json& description) {
  requireType(layer, holdsBytes(layer.weight()), "int4");
  Coding coding = codingByRow(layer, "weight_scale");
  coding.columns *= 2;
  coding.rotation = rotationOf(layer, description, coding.columns);
  layer.become("int4 ConvRot", std::move(coding), layer.weight().shape.front());
}

void readGrouped(QuantisedLayer& layer, const Json& description) {
  const TensorEntry& weight = layer.weight();
  requireType(layer, holdsBytes(weight), "W4A8");
  // ComfyUI does not read these either.
  if (layer.find("weight_correction") != nullptr) return layer.refuse("W4A8 with corrections");
  const std::int64_t rows = weight.shape[0];
  const std::int64_t rowBits = 8 * weight.shape[1];
  const TensorEntry& scales = layer.take("weight_s_rel");
  const std::int64_t groups = scales.shape.size() == 2 ? scales.shape[1] : 0;
  Coding coding{.block = layer.setting(*settingsFor(&description, "group_size"), "group_size", 16)};
  // Only the rows' lengths tell how many bits a code has.
  const std::int64_t bits = groups > 0 ? rowBits / groups / coding.block : 0;
  if (bits < 3 || bits > 6 || bits * groups * coding.block != rowBits ||
      groups * coding.block % 16 != 0) {
    throw layer.damaged(formatted("has a `weight_s_rel` of {} for codes of {} in groups of {}",
                                  formatShape(scales.shape), formatShape(weight.shape),
                                  coding.block));
  }
  coding.columns = groups * coding.block;
  coding.rotation = rotationOf(layer, description, coding.columns);
  coding.sides[Coding::BlockScales] = layer.takeSide("weight_s_rel", rows * groups, "F8_E4M3");
  coding.sides[Coding::RowScales] = layer.takeSide("weight_s_channel", rows);
  if (bits == 3 || layer.find("weight_codebook") != nullptr)
    coding.sides[Coding::Levels] = layer.takeSide("weight_codebook", 1 << bits);
  layer.become(formatted("W{}A8", bits), std::move(coding), rows);
}

// MXFP8 and NVFP4. Their rows are padded to whole blocks, and only a bias tells by how many.
void readBlocks(QuantisedLayer& layer, std::string_view name, std::int64_t block,
                std::string_view bytesAs) {
  const CodedType& type = *findCodedType(name);
  std::int64_t rows = layer.weight().shape[0];
  Coding coding{.columns = layer.weight().shape[1] * 8 / type.bits, .block = block};
  if (coding.columns % block != 0)
    throw layer.damaged(formatted("has {} columns in blocks of {}", coding.columns, block));
  const std::int64_t bands = (rows + Coding::tileRows - 1) / Coding::tileRows;
  const std::int64_t scales =
      type.hasTiledScales ? bands * coding.tilesAcross() * Coding::tileRows * Coding::tileBlocks
                          : rows * coding.columns / block;
  coding.sides[Coding::BlockScales] = layer.takeSide("weight_scale", scales, bytesAs);
  const TensorEntry* bias = layer.find("bias");
  if (bias != nullptr && bias->shape.size() == 1 && bias->shape[0] > std::max(rows - block, {}))
    rows = std::min(rows, bias->shape[0]);
  layer.become(name, std::move(coding), rows);
}

void readMxfp8(QuantisedLayer& layer, const Json& /*description*/) {
  requireType(layer, layer.weight().dtype == "F8_E4M3" || layer.weight().dtype == "U8", "MXFP8");
  readBlocks(layer, "MXFP8", 32, "U8");
}

template <bool isModelOpts>
void readNvfp4(QuantisedLayer& layer, const Json& /*description*/) {
  requireType(layer, holdsBytes(layer.weight()), "NVFP4");
  layer.weight().scale = layer.takeNumber("weight_scale_2");
  readBlocks(layer, isModelOpts ? "NVFP4 (ModelOpt)" : "NVFP4", 16, "F8_E4M3");
}

struct LayerFormat {
  std::string_view name;  // As `format` in a description.
  void (*read)(QuantisedLayer& layer, const Json& description);
  bool needsMatrix = true;
};

constexpr auto layerFormats = std::to_array<LayerFormat>({
    {"float8_e4m3fn", readFloat8<false>, false},
    {"float8_e5m2", readFloat8<true>, false},
    {"int8_tensorwise", readInt8},
    {"convrot_w4a4", readInt4},
    {"asym_w4a8_int8", readGrouped},
    {"w6a8_int8", readGrouped},
    {"mxfp8", readMxfp8},
    {"nvfp4", readNvfp4<false>},
});

// The format that has the tensors which are beside the weight, or nothing for plain floats.
std::string_view formatOfTensors(const QuantisedLayer& layer) {
  const TensorEntry& weight = layer.weight();
  const TensorEntry* scale = layer.find("weight_scale");
  if (layer.find("weight_s_rel") != nullptr) return "asym_w4a8_int8";
  if (layer.find("weight_scale_2") != nullptr) return "nvfp4";
  if (scale != nullptr && (scale->dtype == "F8_E8M0" || scale->dtype == "U8"))
    return weight.dtype.starts_with("F8_") ? "mxfp8" : "mxfp4";
  if (weight.dtype == "I8" && scaleRoleOf(layer) != nullptr) return "int8_tensorwise";
  return "";
}

// Tools that write no description differ in the order of their codes and scales, which their
// shapes do not show. So only what can mean one thing is read.
void readUndescribed(QuantisedLayer& layer) {
  const auto& metadata = layer.header().metadata;
  const TensorEntry& weight = layer.weight();
  const std::string_view format = formatOfTensors(layer);
  const auto scheme = metadata.find("quantization");
  if (format.empty()) {
    if (!holdsBytes(weight)) readFloats(layer, Json::object());
  } else if (metadata.contains("_quantization_metadata") || weight.shape.size() != 2) {
    layer.refuse(formatted("{} that the file does not describe", format));
  } else if (format == "nvfp4" && scheme != metadata.end() && scheme->second == "nvfp4") {
    readNvfp4<true>(layer, Json::object());
  } else if (format != "int8_tensorwise") {
    layer.refuse(formatted("{} in another order than ComfyUI's", format));
  } else if (const TensorEntry& scale = *layer.find(scaleRoleOf(layer));
             layer.find("weight_zero_point") != nullptr ||
             (scale.elements() != 1 && !isScaleOfEachRow(scale, weight))) {
    layer.refuse("int8 with zero points or a scale for each block");
  } else {
    readInt8(layer, Json::object());
  }
}

std::string formatOf(const QuantisedLayer& layer, const Json& description) {
  if (description.is_string()) return description;
  if (description.is_object() && description.empty()) {
    const std::string_view format = formatOfTensors(layer);
    const TensorEntry* scale = layer.find("weight_scale");
    // ComfyUI's int8 keeps its row scales in a column, and its int4 in a list.
    if (format == "int8_tensorwise" && scale != nullptr && scale->shape.size() == 1 &&
        scale->elements() > 1)
      return "convrot_w4a4";
    return std::string(format.empty() ? "float8_e4m3fn" : format);
  }
  if (!description.contains("format") || !description["format"].is_string())
    throw layer.damaged("has no `format` in its description");
  return description["format"];
}

}  // namespace

void readScaledLayer(QuantisedLayer& layer, const Json* described) {
  // Inputs are scaled only to be multiplied in fp8 or fp4, which Gesso does not do.
  for (const char* role : {"input_scale", "scale_input", "comfy_quant"}) {
    if (layer.find(role) != nullptr) layer.take(role);
  }
  Json own;
  if (described == nullptr) {
    if (layer.find("comfy_quant") == nullptr) return readUndescribed(layer);
    own = layer.takeDescription("comfy_quant");
    described = &own;
  }
  const std::string name = formatOf(layer, *described);
  const auto* format = std::ranges::find(layerFormats, name, &LayerFormat::name);
  if (format == layerFormats.end()) return layer.refuse("ComfyUI's " + inQuotes(name));
  if (format->needsMatrix && layer.weight().shape.size() != 2)
    return layer.refuse(formatted("{} in {} dimensions", name, layer.weight().shape.size()));
  format->read(layer, *described);
}

}  // namespace gesso
