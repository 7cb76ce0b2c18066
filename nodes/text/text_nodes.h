#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType clipTextEncode();
NodeType clipTextEncodeSdxl();
NodeType clipTextEncodeSdxlRefiner();
NodeType clipSetLastLayer();
NodeType clipTextEncodeSd3();
NodeType textEncodeQwenImageEdit();
NodeType textEncodeQwenImageEditPlus();
NodeType clipTextEncodeFlux();
NodeType clipTextEncodeHiDream();
NodeType clipTextEncodeLumina2();

inline std::vector<NodeType> textNodes() {
  return {clipTextEncode(),
          clipSetLastLayer(),
          clipTextEncodeSdxl(),
          clipTextEncodeSdxlRefiner(),
          clipTextEncodeSd3(),
          clipTextEncodeFlux(),
          clipTextEncodeHiDream(),
          textEncodeQwenImageEdit(),
          textEncodeQwenImageEditPlus(),
          clipTextEncodeLumina2()};
}

}  // namespace gesso::nodes
