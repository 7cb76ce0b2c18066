#include "nodes/training/fingerprint.h"

#include <set>

namespace gesso::nodes {

void addWeights(ResultKeyBuilder& fields, const WeightGroup& weights,
                const WeightPatches& patches) {
  std::set<std::string> keys;
  for (const Weight& weight : weights) keys.insert(weight->file->stamp());
  if (patches) {
    for (const auto& [key, formula] : patches->formulas) keys.insert(key + formula->key);
  }
  for (const std::string& key : keys) fields.add(key);
}

}  // namespace gesso::nodes
