#include "engine/graph/used_nodes.h"

#include <set>

#include "engine/graph/subgraphs.h"

namespace gesso {

NodeCatalogue usedCatalogueFor(const Graph& root, const NodeCatalogue& catalogue) {
  std::set<std::string_view> types;
  for (const auto& [id, node] : root.nodes) types.insert(node.type);
  for (const Graph& body : root.subgraphs) {
    for (const auto& [id, node] : body.nodes) types.insert(node.type);
  }
  NodeCatalogue used;
  for (const NodeSpec& spec : catalogue.specs()) {
    if (types.contains(spec.id)) used.add(spec);
  }
  return catalogueFor(root, used);
}

}  // namespace gesso
