#include "nodes/files/whole_graph.h"

#include "engine/core/text.h"
#include "nodes/registry.h"

namespace gesso::nodes {

CarriedTexts textsCarriedBy(NodeCall& call, const Graph& flat) {
  static const NodeCatalogue catalogue = builtinRegistry().catalogue();
  const JobContext& context = call.context();
  CarriedTexts carried =
      carriedTexts(*context.source, flat, catalogue,
                   {context.current, call.get(wholeGraph), context.job.extraTexts});
  if (call.get(wholeGraph))
    call.note("The file carries every node and note of the graph, since `whole_graph` is on.");
  for (const std::string& key : carried.refusedKeys) {
    call.warn("", formatted("The file is saved without the extra text {}. Give it a plain name "
                            "that Gesso does not use, and send a graph only as `workflow`.",
                            inQuotes(key)));
  }
  return carried;
}

}  // namespace gesso::nodes
