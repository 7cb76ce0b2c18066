#pragma once

#include "engine/graph/growing_inputs.h"
#include "engine/node_api/node_call.h"

namespace gesso::nodes {

// Sockets named `stem` and a number. The first must be connected, unless it is `optional`.
template <typename T>
struct GrowingInput {
  const char* stem;
  const char* tooltip;
  int first = 0;
  int count = mostGrowingSockets;
  bool optional = false;

  std::vector<InputSpec> specs() const {
    return numberedInputs(Input<T>{stem, tooltip, optional}, stem, count, first);
  }

  // Calls `visit` with each connected socket's Input, in order.
  template <typename Visit>
  void forEach(const NodeCall& call, const Visit& visit) const {
    for (int i = first; i < first + count; ++i) {
      const std::string name = stem + std::to_string(i);
      if (const Input<T> socket{name.c_str(), tooltip}; call.find(socket) != nullptr) visit(socket);
    }
  }
};

}  // namespace gesso::nodes
