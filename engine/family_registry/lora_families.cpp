#include "engine/family_registry/lora_families.h"

#include <algorithm>

#include "engine/core/text.h"
#include "engine/family_registry/families.h"
#include "engine/family_registry/foreign_models.h"

namespace gesso {
namespace {

// A successor keeps many of its forerunner's names for layers, so the forerunner claims its LoRAs
// too. The claim whose name goes on from the other's counts.
void addClaim(std::string& best, const std::string& claim) {
  if (claim.starts_with(best)) best = claim;
}

std::string familyByLayers(std::span<const LoraLayer> layers,
                           FamilyLoras::Sign FamilyLoras::* sign) {
  std::string best;
  for (const Family& family : allFamilies()) {
    if (family.loras.*sign != nullptr) addClaim(best, (family.loras.*sign)(layers));
  }
  return best;
}

std::string familyInMetadata(const TensorFileHeader& header) {
  for (const char* key : {"ss_base_model_version", "modelspec.architecture"}) {
    if (!header.metadata.contains(key)) continue;
    const std::string said = lowerAscii(header.metadata.at(key));
    std::string best;
    for (const Family& family : allFamilies()) {
      for (const auto& [start, name] : family.loras.inMetadata) {
        if (said.starts_with(start)) addClaim(best, name);
      }
    }
    if (!best.empty()) return best;
  }
  return "";
}

}  // namespace

const LoraDialect& knownLoraDialects() {
  static const LoraDialect known = [] {
    LoraDialect all;
    for (const Family& family : allFamilies()) {
      const LoraDialect& own = family.loras.dialect;
      std::ranges::copy(own.spellings, std::back_inserter(all.spellings));
      std::ranges::copy(own.replacedEndings, std::back_inserter(all.replacedEndings));
      std::ranges::copy(own.leadingParts, std::back_inserter(all.leadingParts));
    }
    return all;
  }();
  return known;
}

bool isLora(const TensorFileHeader& header) { return hasLoraLayers(header, knownLoraDialects()); }

std::string familyOfLora(const TensorFileHeader& header) {
  const std::vector<LoraLayer> layers = readLoraLayers(header, knownLoraDialects());
  if (const char* foreign = foreignFamilyOfLora(layers)) return foreign;
  std::string name = familyByLayers(layers, &FamilyLoras::madeFor);
  if (name.empty()) name = familyInMetadata(header);
  return name.empty() ? familyByLayers(layers, &FamilyLoras::likelyMadeFor) : name;
}

}  // namespace gesso
