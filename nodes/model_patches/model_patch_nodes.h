#pragma once

#include "engine/models/loading/model_patch.h"
#include "engine/node_api/node_call.h"
#include "engine/node_api/node_type.h"

namespace gesso {

template <>
inline constexpr const char* socketType<ModelPatch> = "MODEL_PATCH";

}  // namespace gesso

namespace gesso::nodes {

// Says what the patch is, and which node takes it. `wanted` has its article.
InputError wrongPatch(const ModelPatch& patch, const Input<ModelPatch>& input,
                      std::string_view wanted);

// The patch at `input`. Throws wrongPatch() unless it is a Kind.
template <typename Kind>
std::shared_ptr<const Kind> sharePatch(const NodeCall& call, const Input<ModelPatch>& input,
                                       std::string_view wanted) {
  if (auto patch = std::dynamic_pointer_cast<const Kind>(call.share(input))) return patch;
  throw wrongPatch(call.get(input), input, wanted);
}

NodeType modelPatchLoader();
NodeType qwenImageDiffsynthControlnet();
NodeType zImageFunControlnet();

inline void addModelPatchNodes(NodeRegistry& registry) {
  registry.add("loaders", {modelPatchLoader()});
  registry.add("conditioning", {qwenImageDiffsynthControlnet(), zImageFunControlnet()});
}

}  // namespace gesso::nodes
