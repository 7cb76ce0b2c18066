#pragma once

#include <vector>

#include "engine/execution/node_type.h"

namespace gesso::nodes {

NodeType loadImage();
NodeType loadImageMask();
NodeType saveImage();
NodeType previewImage();
NodeType saveAnimatedPng();
NodeType saveAnimatedWebp();
NodeType loadLatent();
NodeType saveLatent();

inline std::vector<NodeType> fileNodes() {
  return {loadImage(),       loadImageMask(),    saveImage(),  previewImage(),
          saveAnimatedPng(), saveAnimatedWebp(), loadLatent(), saveLatent()};
}

}  // namespace gesso::nodes
