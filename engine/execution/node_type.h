#pragma once

#include <string>
#include <vector>

#include "engine/execution/node_call.h"
#include "engine/memory/run_context.h"

namespace gesso {

// A pure function of its inputs, unless it is an output node, whose results are never cached.
using NodeFunction = void (*)(RunContext& run, NodeCall& call);

struct NodeType {
  NodeSpec spec;
  NodeFunction execute = nullptr;
};

class NodeRegistry {
 public:
  void add(const std::string& category, std::vector<NodeType> types);

  const NodeCatalogue& catalogue() const { return catalogue_; }
  NodeFunction function(const std::string& type) const { return functions_.at(type); }

 private:
  NodeCatalogue catalogue_;
  std::map<std::string, NodeFunction> functions_;
};

}  // namespace gesso
