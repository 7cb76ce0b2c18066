#include "engine/client/graph_summary.h"

#include <algorithm>
#include <set>

namespace gesso {
namespace {

// The nodes that feed inputs called `name`, directly or through others that are not samplers.
std::set<NodeId> sourcesOf(const Graph& graph, const std::string& name) {
  std::vector<NodeId> open;
  for (const auto& [id, node] : graph.nodes) {
    if (const Link* link = node.link(name)) open.push_back(link->node);
  }
  std::set<NodeId> found;
  while (!open.empty()) {
    const NodeId id = std::move(open.back());
    open.pop_back();
    const Node* node = graph.find(id);
    if (node == nullptr || !found.insert(id).second || node->link(name) != nullptr) continue;
    for (const auto& [input, binding] : node->inputs) {
      if (const auto* link = std::get_if<Link>(&binding)) open.push_back(link->node);
    }
  }
  return found;
}

// A linked input has the value of the one-value node that drives it, however it is rerouted.
const Value* valueOf(const Graph& graph, const Binding& binding) {
  const Binding* current = &binding;
  for (std::size_t hops = 0; hops <= graph.nodes.size(); ++hops) {
    const auto* link = std::get_if<Link>(current);
    if (link == nullptr) return &std::get<Value>(*current);
    const Node* source = graph.find(link->node);
    if (source == nullptr || source->inputs.size() != 1) break;
    current = &source->inputs.begin()->second;
  }
  return nullptr;
}

std::vector<std::string>* listFor(const std::string& input, GraphSummary& summary) {
  if (isSeedInput(input)) return &summary.seeds;
  if (input.starts_with("text") || input == "prompt") return &summary.prompts;
  const bool namesModel =
      input == "model_path" || input.ends_with("_name") || input.starts_with("clip_name");
  return namesModel && input != "sampler_name" ? &summary.models : nullptr;
}

void collect(const Graph& graph, GraphSummary& summary) {
  const std::set<NodeId> positive = sourcesOf(graph, "positive");
  const std::set<NodeId> negative = sourcesOf(graph, "negative");
  for (const auto& [id, node] : graph.nodes) {
    if (node.mode != NodeMode::Normal || node.type.ends_with("Note")) continue;
    const bool isNegative = negative.contains(id) && !positive.contains(id);
    for (const auto& [input, binding] : node.inputs) {
      std::vector<std::string>* list = listFor(input, summary);
      if (list == nullptr || (list == &summary.prompts && isNegative)) continue;
      const Value* value = valueOf(graph, binding);
      std::string text = value != nullptr ? value->toString() : "";
      if (!text.empty() && std::ranges::count(*list, text) == 0) list->push_back(std::move(text));
    }
  }
}

}  // namespace

bool isSeedInput(std::string_view name) { return name == "seed" || name.ends_with("_seed"); }

GraphSummary summarize(const Graph& graph) {
  GraphSummary summary;
  collect(graph, summary);
  for (const Graph& subgraph : graph.subgraphs) collect(subgraph, summary);
  return summary;
}

}  // namespace gesso
