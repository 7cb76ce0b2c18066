#include "engine/family_registry/foreign_models.h"

#include <algorithm>

#include "engine/core/text.h"
#include "engine/family_registry/families.h"
#include "engine/family_registry/model_patches.h"
#include "engine/library/tables.h"

namespace gesso {
namespace {

const Json& foreignRows(const char* list) { return builtInTable("foreign_models").at(list); }

const std::string& textIn(const Json& json) { return json.get_ref<const std::string&>(); }

const char* nameInRow(const Json* row) {
  return row != nullptr ? textIn(row->at("name")).c_str() : nullptr;
}

bool outranks(const Json* row, const Family& family) {
  return row != nullptr && row->value("resembles", "") == family.id;
}

const Json* rowForFile(const char* list, const TensorFileHeader& header,
                       const std::string& prefix = "") {
  for (const Json& row : foreignRows(list)) {
    const std::string tensor = prefix + textIn(row.at("tensor"));
    if (!row.contains("rows")) {
      if (header.hasPrefix(tensor)) return &row;
    } else if (const TensorEntry* entry = header.find(tensor)) {
      if (!entry->shape.empty() && entry->shape.front() == row.at("rows").get<std::int64_t>())
        return &row;
    }
  }
  return nullptr;
}

const Json* rowForDenoiser(const TensorFileHeader& header) {
  return rowForFile("denoisers", header, denoiserPrefix(header));
}

bool rowFitsLayer(const Json& row, const LoraLayer& layer) {
  const auto hasAny = [&](const char* key, const auto& has) {
    return !row.contains(key) ||
           std::ranges::any_of(row.at(key), [&](const Json& part) { return has(textIn(part)); });
  };
  const std::string& place = layer.place;
  return hasAny("starts", [&](const auto& part) { return place.starts_with(part); }) &&
         hasAny("ends", [&](const auto& part) { return place.ends_with(part); }) &&
         hasAny("contains", [&](const auto& part) { return place.find(part) != place.npos; }) &&
         row.value("columns", layer.columns) == layer.columns;
}

const Json* rowForLora(std::span<const LoraLayer> layers) {
  for (const LoraLayer& layer : layers) {
    if (layer.network != 0) continue;
    for (const Json& row : foreignRows("loras")) {
      if (rowFitsLayer(row, layer)) return &row;
    }
  }
  return nullptr;
}

}  // namespace

const Family* familyOf(const TensorFileHeader& header) {
  if (findModelPatch(header)) return nullptr;
  const Json* foreign = header.relabelled ? nullptr : rowForDenoiser(header);
  for (const Family& family : allFamilies()) {
    if (header.relabelled ? header.relabelled->family == family.name
                          : !outranks(foreign, family) && family.holds(header))
      return &family;
  }
  return nullptr;
}

const char* foreignFamilyOf(const TensorFileHeader& denoiser) {
  if (findModelPatch(denoiser) || familyOf(denoiser) != nullptr) return nullptr;
  return nameInRow(rowForDenoiser(denoiser));
}

const char* foreignFamilyOfLora(std::span<const LoraLayer> layers) {
  const Json* foreign = rowForLora(layers);
  for (const Family& family : allFamilies()) {
    const FamilyLoras::Sign madeFor = family.loras.madeFor;
    if (madeFor != nullptr && !outranks(foreign, family) && !madeFor(layers).empty())
      return nullptr;
  }
  return nameInRow(foreign);
}

const char* foreignPartOf(const TensorFileHeader& header) {
  return findModelPatch(header) ? nullptr : nameInRow(rowForFile("parts", header));
}

const char* foreignControlOf(const TensorFileHeader& header) {
  return nameInRow(rowForFile("controls", header));
}

void refuseForeignPart(const TensorFileHeader& header) {
  if (const char* part = foreignPartOf(header)) {
    throw UnsupportedModel(formatted("{} is {}, which Gesso cannot run yet. Choose another file.",
                                     header.path.string(), withArticle(part)));
  }
}

bool isOfAnotherFamily(std::string_view nodeType) {
  return std::ranges::any_of(foreignRows("node_words"), [&](const Json& word) {
    return nodeType.find(textIn(word)) != std::string_view::npos;
  });
}

FamilyInName familyInName(std::string_view name) {
  std::string letters = lowerAscii(name);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == '.' || c == ' '; });
  FamilyInName found;
  std::size_t longest = 0;
  const auto consider = [&](const std::string& word, const Family* family) {
    if (word.size() <= longest || letters.find(word) == std::string::npos) return;
    longest = word.size();
    found = {family, family == nullptr};
  };
  for (const Family& family : allFamilies()) {
    if (!family.importDefaults) continue;
    for (const std::string& word : family.importDefaults->nameWords) consider(word, &family);
  }
  for (const Json& word : foreignRows("name_words")) consider(textIn(word), nullptr);
  return found;
}

}  // namespace gesso
