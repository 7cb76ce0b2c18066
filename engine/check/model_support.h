#pragma once

#include <optional>
#include <vector>

#include "engine/family_registry/inspection.h"
#include "engine/graph/node_spec.h"
#include "engine/graph/problem.h"
#include "engine/library/model_folders.h"

// Whether Gesso runs a model at all, from its headers alone.
namespace gesso {

// Whether the loaders of this models folder take a denoiser.
bool holdsDenoisers(std::string_view folder);

// Throws an Error if the files do not belong in this `folder`, and an UnsupportedModel if they are
// of a family, kind or stored type that Gesso lacks. Gives a denoiser's summary. A LoRA's layers
// are left to requireUsableLora, since one with no strength is never applied.
std::optional<ModelSummary> requireSupported(const ModelFiles& files, std::string_view folder);

// The error of a text encoders' loader in a flat graph, whose `type` is a family that Gesso does
// not run. With no `folders`, it looks at no file.
std::optional<Problem> foreignEncoderType(const Graph& graph, const NodeId& id,
                                          const NodeCatalogue& nodes, const ModelFolders* folders);

// What keeps a graph from running, whatever is downloaded.
struct Unsupported {
  std::vector<Problem> problems;
  bool isAnotherFamily = false;  // Then none of its missing models is worth getting.
};

// Of all the nodes of a flat graph. With no `folders`, it looks at no file.
Unsupported unsupportedIn(const Graph& graph, const NodeCatalogue& nodes,
                          const ModelFolders* folders);

}  // namespace gesso
