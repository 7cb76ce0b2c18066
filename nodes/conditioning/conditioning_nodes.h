#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType conditioningAverage();
NodeType conditioningCombine();
NodeType conditioningConcat();
NodeType conditioningZeroOut();
NodeType conditioningMultiply();
NodeType conditioningSetArea();
NodeType conditioningSetAreaPercentage();
NodeType conditioningSetAreaStrength();
NodeType conditioningSetMask();
NodeType conditioningSetTimestepRange();
NodeType conditioningTimestepsRange();
NodeType conditioningSetProperties();
NodeType conditioningSetPropertiesAndCombine();
NodeType pairConditioningSetProperties();
NodeType pairConditioningSetPropertiesAndCombine();
NodeType pairConditioningCombine();

// Each is a pass of the model, and a chain of nodes could double them again and again.
void requireFewEnoughPrompts(std::size_t count, const Input<Conditioning>& blamed);

inline std::vector<NodeType> conditioningNodes() {
  return {conditioningAverage(),
          conditioningCombine(),
          conditioningConcat(),
          conditioningZeroOut(),
          conditioningMultiply(),
          conditioningSetArea(),
          conditioningSetAreaPercentage(),
          conditioningSetAreaStrength(),
          conditioningSetMask(),
          conditioningSetTimestepRange(),
          conditioningTimestepsRange(),
          conditioningSetProperties(),
          conditioningSetPropertiesAndCombine(),
          pairConditioningSetProperties(),
          pairConditioningSetPropertiesAndCombine(),
          pairConditioningCombine()};
}

}  // namespace gesso::nodes
