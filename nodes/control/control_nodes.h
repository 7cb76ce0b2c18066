#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso {

class ControlModel;
class ClipVisionModel;
class StyleModel;

struct EncodedPictures {
  std::vector<Tensor> tensors() const {
    std::vector<Tensor> all{embeddings};
    all.insert(all.end(), innerStates.begin(), innerStates.end());
    return all;
  }

  Tensor embeddings;                // [pictures, width], or from SigLIP [pictures, patches, width].
  std::vector<Tensor> innerStates;  // As ClipVisionModel gives them.
};

template <>
inline constexpr const char* socketType<ControlModel> = "CONTROL_NET";
template <>
inline constexpr const char* socketType<ClipVisionModel> = "CLIP_VISION";
template <>
inline constexpr const char* socketType<EncodedPictures> = "CLIP_VISION_OUTPUT";
template <>
inline constexpr const char* socketType<StyleModel> = "STYLE_MODEL";

}  // namespace gesso

// Nodes that steer a model with a picture, or from inside.
namespace gesso::nodes {

NodeType controlNetLoader();
NodeType diffControlNetLoader();
NodeType controlNetApply();
NodeType controlNetApplyAdvanced();
NodeType controlNetApplySd3();
NodeType controlNetInpaintingAliMamaApply();
NodeType setUnionControlNetType();
NodeType clipVisionLoader();
NodeType clipVisionEncode();
NodeType unClipConditioning();
NodeType vaeEncodeForInpaint();
NodeType inpaintModelConditioning();
NodeType instructPixToPixConditioning();
NodeType freeU();
NodeType freeUVersion2();

inline void addControlNodes(NodeRegistry& registry) {
  registry.add("loaders", {controlNetLoader(), diffControlNetLoader(), clipVisionLoader()});
  registry.add("conditioning", {controlNetApply(), controlNetApplyAdvanced(), controlNetApplySd3(),
                                controlNetInpaintingAliMamaApply(), setUnionControlNetType(),
                                inpaintModelConditioning(), instructPixToPixConditioning(),
                                clipVisionEncode(), unClipConditioning()});
  registry.add("latent", {vaeEncodeForInpaint()});
  registry.add("sampling", {freeU(), freeUVersion2()});
}

}  // namespace gesso::nodes
