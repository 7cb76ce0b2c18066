#include "nodes/training/fingerprint.h"

#include <set>

#include "engine/ops/dry_run.h"
#include "engine/ops/matrices.h"

namespace gesso::nodes {

void addWeights(ResultKeyBuilder& fields, const WeightGroup& weights,
                const WeightPatches& patches) {
  constexpr std::size_t sampledBytes = 256;
  for (const Weight& weight : DryRun::isActive() ? WeightGroup() : weights) {
    const std::string& name = weight->parts.front();
    fields.add(name);
    if (!weight->file->entry(name).strides.empty()) continue;
    fields.add(ops::memoryOf(weight->file->rawBytes(name)).substr(0, sampledBytes));
    weight->file->releasePages(name);
  }
  std::set<std::string> keys;
  if (patches) {
    for (const auto& [key, formula] : patches->formulas) keys.insert(key + formula->key);
  }
  for (const std::string& key : keys) fields.add(key);
}

}  // namespace gesso::nodes
