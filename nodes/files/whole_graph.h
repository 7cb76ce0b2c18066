#pragma once

#include "engine/execution/node_type.h"
#include "engine/formats/carried_graph.h"

namespace gesso::nodes {

inline constexpr Input<bool> wholeGraph{
    .name = wholeGraphInput,
    .tooltip =
        "Whether the file also carries what did not make it: notes, muted nodes and other "
        "branches, with any keys and paths in them.",
    .initial = false};

// The texts by which the file of a node with that input carries its graph. `flat` is the job's
// graph, with or without its prompts' choices made.
CarriedTexts textsCarriedBy(NodeCall& call, const Graph& flat);

}  // namespace gesso::nodes
