#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/core/text.h"
#include "engine/formats/tensors/quantised_layer.h"

namespace gesso {
namespace {

// The matrix's rows, of its `codes`. Its codes are stored flat, so only the description has its
// shape; in a file of headers only, the bias may tell it. 0 if nothing does.
std::int64_t rowsOfFourBits(const QuantisedLayer& layer, const Json& state, std::int64_t codes) {
  if (state.empty()) {
    const TensorEntry* bias = layer.find("bias");
    const std::int64_t rows = bias != nullptr && bias->shape.size() == 1 ? bias->shape.front() : 0;
    return rows > 0 && codes % rows == 0 ? rows : 0;
  }
  const auto isSize = [&](const Json& size) {
    return size.is_number_unsigned() && size != 0 && size <= codes;
  };
  if (!state.contains("shape") || !state["shape"].is_array() ||
      !std::ranges::all_of(state["shape"], isSize))
    throw layer.damaged("has no shape in its description");
  const auto shape = state["shape"].get<std::vector<std::int64_t>>();
  if (shape.size() != 2 || shape[1] % 2 != 0) return 0;
  if (codes % shape[0] != 0 || codes / shape[0] != shape[1])
    throw layer.damaged(formatted("has {} codes for the shape {}", codes, formatShape(shape)));
  return shape[0];
}

void readFourBits(QuantisedLayer& layer, std::string_view type, std::string_view stateRole) {
  const Json state = layer.takeDescription(stateRole);
  const auto codes = static_cast<std::int64_t>(2 * layer.weight().bytes);
  const std::int64_t rows = rowsOfFourBits(layer, state, codes);
  if (rows == 0 || codes / rows % 2 != 0)
    return layer.refuse(formatted("{} in a shape that is unknown or odd", type));
  const auto countOf = [](std::int64_t numbers, std::int64_t each) {
    return (numbers + each - 1) / each;
  };
  // Without a description, a block's size follows from the number of scales.
  const auto blockFor = [&](std::string_view role, std::int64_t numbers) {
    const std::int64_t scales = std::max<std::int64_t>(layer.take(role).elements(), 1);
    return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(countOf(numbers, scales)));
  };
  Coding coding{.columns = codes / rows};
  coding.block = layer.setting(state, "blocksize", blockFor("weight.absmax", codes));
  const std::int64_t blocks = countOf(codes, coding.block);
  const bool isNested = layer.find("weight.nested_absmax") != nullptr;
  coding.sides[Coding::BlockScales] = layer.takeSide("weight.absmax", blocks, isNested ? "U8" : "");
  coding.sides[Coding::Levels] = layer.takeSide("weight.quant_map", 16);
  if (isNested) {
    coding.nestedBlock =
        layer.setting(state, "nested_blocksize", blockFor("weight.nested_absmax", blocks));
    coding.sides[Coding::NestedScales] =
        layer.takeSide("weight.nested_absmax", countOf(blocks, coding.nestedBlock));
    coding.sides[Coding::NestedLevels] = layer.takeSide("weight.nested_quant_map", 256);
    if (!state.empty()) {
      if (!state.contains("nested_offset") || !state["nested_offset"].is_number() ||
          std::abs(state["nested_offset"].get<double>()) > std::numeric_limits<float>::max())
        throw layer.damaged("has no `nested_offset` in its description");
      coding.nestedOffset = state["nested_offset"].get<float>();
    }
  }
  layer.become(type, std::move(coding), rows);
}

// LLM.int8() keeps each row's largest size.
void readEightBits(QuantisedLayer& layer) {
  TensorEntry& weight = layer.weight();
  if (weight.dtype != "I8" || weight.shape.size() != 2)
    throw layer.damaged("has an `SCB` but no matrix of int8");
  // Old versions could save a GPU's own tiling, under any other number.
  if (layer.find("weight_format") != nullptr && !layer.takeBlank("weight_format"))
    return layer.refuse("bitsandbytes' int8 in tiles");
  Coding coding{.columns = weight.shape[1]};
  coding.sides[Coding::RowScales] = layer.takeSide("SCB", weight.shape[0]);
  weight.scale = 1.0F / 127;
  layer.become("int8", std::move(coding), weight.shape[0]);
}

}  // namespace

bool readBitsandbytesLayer(QuantisedLayer& layer) {
  for (const auto& [type, role] : {std::pair{"NF4", "weight.quant_state.bitsandbytes__nf4"},
                                   {"FP4", "weight.quant_state.bitsandbytes__fp4"}}) {
    if (layer.find(role) == nullptr) continue;
    readFourBits(layer, type, role);
    return true;
  }
  if (layer.find("SCB") == nullptr) return false;
  readEightBits(layer);
  return true;
}

}  // namespace gesso
