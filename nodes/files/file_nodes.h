#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType loadImage();
NodeType loadImageOutput();
NodeType loadImageMask();
NodeType painter();
NodeType saveImage();
NodeType saveImageAdvanced();
NodeType previewImage();
NodeType imageCompare();
NodeType saveImageWebsocket();
NodeType saveAnimatedPng();
NodeType saveAnimatedWebp();
NodeType createVideo();
NodeType saveVideo();
NodeType loadLatent();
NodeType saveLatent();
NodeType conditioningLoader();

inline std::vector<NodeType> fileNodes() {
  return {loadImage(),          loadImageOutput(),   loadImageMask(),    painter(),
          saveImage(),          saveImageAdvanced(), previewImage(),     imageCompare(),
          saveImageWebsocket(), saveAnimatedPng(),   saveAnimatedWebp(), createVideo(),
          saveVideo(),          loadLatent(),        saveLatent(),       conditioningLoader()};
}

}  // namespace gesso::nodes
