#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType emptyLatentImage();
NodeType vaeDecode();
NodeType vaeEncode();
NodeType setLatentNoiseMask();
NodeType latentApplyOperation();
NodeType latentApplyOperationCfg();
NodeType latentOperationTonemapReinhard();
NodeType latentOperationSharpen();

inline std::vector<NodeType> latentNodes() {
  return {emptyLatentImage(),
          vaeDecode(),
          vaeEncode(),
          setLatentNoiseMask(),
          latentApplyOperation(),
          latentApplyOperationCfg(),
          latentOperationTonemapReinhard(),
          latentOperationSharpen()};
}

}  // namespace gesso::nodes
