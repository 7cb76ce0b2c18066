#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType emptyLatentImage();
NodeType emptySd3LatentImage();
NodeType emptyQwenImageLayeredLatentImage();
NodeType vaeDecode();
NodeType vaeDecodeTiled();
NodeType vaeEncode();
NodeType vaeEncodeTiled();
NodeType latentUpscale();
NodeType latentUpscaleBy();
NodeType latentRotate();
NodeType latentFlip();
NodeType latentCrop();
NodeType latentCut();
NodeType latentCutToBatch();
NodeType getLatentSize();
NodeType latentConcat();
NodeType latentComposite();
NodeType latentCompositeMasked();
NodeType latentAdd();
NodeType latentSubtract();
NodeType latentMultiply();
NodeType latentBlend();
NodeType latentInterpolate();
NodeType latentBatch();
NodeType batchLatents();
NodeType repeatLatentBatch();
NodeType latentFromBatch();
NodeType latentBatchSeedBehavior();
NodeType setLatentNoiseMask();
NodeType latentApplyOperation();
NodeType latentApplyOperationCfg();
NodeType latentOperationTonemapReinhard();
NodeType latentOperationSharpen();

inline std::vector<NodeType> latentNodes() {
  return {emptyLatentImage(),
          emptySd3LatentImage(),
          emptyQwenImageLayeredLatentImage(),
          vaeDecode(),
          vaeDecodeTiled(),
          vaeEncode(),
          vaeEncodeTiled(),
          latentUpscale(),
          latentUpscaleBy(),
          latentRotate(),
          latentFlip(),
          latentCrop(),
          latentCut(),
          latentCutToBatch(),
          getLatentSize(),
          latentConcat(),
          latentComposite(),
          latentCompositeMasked(),
          latentAdd(),
          latentSubtract(),
          latentMultiply(),
          latentBlend(),
          latentInterpolate(),
          latentBatch(),
          batchLatents(),
          repeatLatentBatch(),
          latentFromBatch(),
          latentBatchSeedBehavior(),
          setLatentNoiseMask(),
          latentApplyOperation(),
          latentApplyOperationCfg(),
          latentOperationTonemapReinhard(),
          latentOperationSharpen()};
}

}  // namespace gesso::nodes
