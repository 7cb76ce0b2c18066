#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType kSampler();
NodeType kSamplerAdvanced();
NodeType modelSamplingDiscrete();
NodeType modelSamplingContinuousEdm();
NodeType rescaleCfg();
NodeType perturbedAttentionGuidance();
NodeType differentialDiffusion();

inline std::vector<NodeType> samplingNodes() {
  return {kSampler(),
          kSamplerAdvanced(),
          modelSamplingDiscrete(),
          modelSamplingContinuousEdm(),
          rescaleCfg(),
          perturbedAttentionGuidance(),
          differentialDiffusion()};
}

}  // namespace gesso::nodes
