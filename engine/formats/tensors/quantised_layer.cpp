#include "engine/formats/tensors/quantised_layer.h"

#include <algorithm>
#include <cmath>

#include "engine/core/text.h"
#include "engine/formats/tensors/stored_numbers.h"

namespace gesso {
namespace {

bool isAllZeros(const std::string& bytes) {
  return bytes.find_first_not_of('\0') == std::string::npos;
}

}  // namespace

QuantisedLayer::QuantisedLayer(TensorFileHeader& header, ModelBytes* file, std::string prefix)
    : header_(header),
      file_(file),
      prefix_(std::move(prefix)),
      weight_(header.tensors.at(prefix_ + "weight")) {}

const TensorEntry* QuantisedLayer::find(std::string_view role) const {
  return header_.find(prefix_ + std::string(role));
}

const TensorEntry& QuantisedLayer::take(std::string_view role) {
  const TensorEntry* entry = find(role);
  if (entry == nullptr) throw damaged(formatted("has no `{}`", role));
  taken_.push_back(prefix_ + std::string(role));
  return *entry;
}

float QuantisedLayer::takeNumber(std::string_view role) {
  const TensorEntry& entry = take(role);
  std::vector<double> numbers;
  if (entry.elements() == 1)
    numbers =
        file_ != nullptr ? readStoredNumbers(*file_, entry) : readStoredNumbers(header_, entry);
  if (numbers.size() != 1 || !(std::abs(numbers.front()) <= std::numeric_limits<float>::max()))
    throw damaged(formatted("has a `{}` that is not one finite number", role));
  return static_cast<float>(numbers.front());
}

Coding::Side QuantisedLayer::takeSide(std::string_view role, std::int64_t count,
                                      std::string_view bytesAs) {
  const TensorEntry& entry = take(role);
  const std::string& type = entry.dtype;
  const bool isBytes = type == "U8" || (type == "F8_E8M0" && bytesAs == "U8");
  const bool isFloat = type == "F32" || type == "F16" || type == "BF16" || type == "F8_E4M3";
  if (isBytes ? bytesAs.empty() : !isFloat || bytesAs == "U8")
    throw damaged(formatted("has a `{}` of the type {}", role, inQuotes(type)));
  if (entry.elements() != count) {
    throw damaged(formatted("has a `{}` of {}, where its weight needs {} numbers", role,
                            formatShape(entry.shape), count));
  }
  return {isBytes ? std::string(bytesAs) : type, entry.offset, entry.bytes};
}

Json QuantisedLayer::takeDescription(std::string_view role) {
  constexpr std::uint64_t longestText = 4096;
  const std::string text = bytesOf(take(role), longestText);
  if (isAllZeros(text) && isAllZeros(bytesOf(weight_, 64))) return Json::object();
  Json description = Json::parse(text, nullptr, false);
  if (!description.is_object() || description.empty())
    throw damaged(formatted("has a `{}` that is not a description in JSON", role));
  return description;
}

bool QuantisedLayer::takeBlank(std::string_view role) {
  return isAllZeros(bytesOf(take(role), 64));
}

std::int64_t QuantisedLayer::setting(const Json& description, const char* key,
                                     std::int64_t usual) const {
  if (!description.contains(key)) return usual;
  const Json& value = description[key];
  if (!value.is_number_unsigned() || value == 0 || value.get<std::uint64_t>() > 1 << 30)
    throw damaged(formatted("has a `{}` that is not a size", key));
  return value.get<std::int64_t>();
}

void QuantisedLayer::become(std::string_view type, Coding coding, std::int64_t rows) {
  coding.type = findCodedType(type);
  // AWQ's smoothing multiplies the layer's inputs, which is the same as multiplying its columns.
  if (find("pre_quant_scale") != nullptr)
    coding.sides[Coding::ColumnScales] = takeSide("pre_quant_scale", coding.columns);
  weight_.dtype = type;
  if (weight_.shape.size() == 2 || coding.type->bits < 8) weight_.shape = {rows, coding.columns};
  weight_.bytes = rows * coding.rowBytes();
  weight_.coding = std::make_shared<const Coding>(std::move(coding));
}

void QuantisedLayer::refuse(std::string name) {
  weight_.dtype = std::move(name);
  taken_.clear();
}

Error QuantisedLayer::damaged(std::string_view what) const {
  return badInput(
      "{} is damaged: the quantised layer {} {}. Download it again, or use another of the model's "
      "files.",
      header_.path.string(),
      inQuotes(prefix_.substr(0, std::max<std::size_t>(prefix_.size(), 1) - 1)), what);
}

std::string QuantisedLayer::bytesOf(TensorEntry entry, std::uint64_t most) const {
  entry.bytes = std::min(entry.bytes, most);
  return file_ != nullptr ? readStoredBytes(*file_, entry) : readStoredBytes(header_, entry);
}

}  // namespace gesso
