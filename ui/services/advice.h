#pragma once

#include "engine/graph/problem.h"
#include "ui/document/document.h"

namespace gesso::ui {

// A problem in the studio's words, where the engine's name the command line, and with a remedy
// wherever the studio has one. A remedy with no settings means: open the list for that input.
Problem advised(const Document& document, Problem problem);

// As the open graph shows it: on the node that holds its node. Its node is empty if none does.
Problem inOpenGraph(const Document& document, Problem problem);

// "KSampler", or for a node of a subgraph "Upscale › KSampler".
QString titleOf(const Document& document, const NodeId& flatId);

}  // namespace gesso::ui
