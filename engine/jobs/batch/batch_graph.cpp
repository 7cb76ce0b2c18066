#include "engine/jobs/batch/batch_graph.h"

#include <algorithm>

#include "engine/core/text.h"
#include "engine/graph/assignment.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/interop/graph_files/graph_file.h"
#include "engine/jobs/batch/short_hash.h"

namespace gesso {
namespace {

std::uint64_t digestOf(Graph graph) {
  graph.layout = {};
  for (Graph& subgraph : graph.subgraphs) subgraph.layout = {};
  return shortHashOf(serializeGraph(graph));
}

// Where an input's value is written: in the primitive that drives it, if one does.
InputRef holderOf(const Graph& body, const InputRef& input) {
  const Link* link = body.nodes.at(input.node).link(input.input);
  const NodeId* source = link != nullptr ? sourcePastReroutes(body, *link) : nullptr;
  return source != nullptr && isPrimitive(body.nodes.at(*source).type)
             ? InputRef{*source, valueInput}
             : input;
}

}  // namespace

BatchGraph::BatchGraph(std::string source, Graph graph, const NodeCatalogue& catalogue)
    : source_(std::move(source)),
      name_(Path(source_).stem()),
      graph_(std::move(graph)),
      catalogue_(catalogueFor(graph_, catalogue)),
      digest_(digestOf(graph_)) {
  if (lowerAscii(name_).ends_with(".gesso")) name_ = Path(name_).stem();
  const auto addSlotsOf = [&](const Graph& body) {
    for (const auto& [id, node] : body.nodes) {
      const NodeSpec* spec = catalogue_.find(node.type);
      if (spec == nullptr || node.mode != NodeMode::Normal) continue;
      for (const InputSpec& input : spec->inputs) {
        if (input.kind != InputKind::Seed && input.kind != InputKind::ModelName && !input.multiline)
          continue;
        const InputRef holder = holderOf(body, {id, input.name});
        if (body.nodes.at(holder.node).link(holder.input) == nullptr) slotFor(body, holder, input);
      }
    }
  };
  addSlotsOf(graph_);
  std::ranges::for_each(graph_.subgraphs, addSlotsOf);
}

bool BatchGraph::knows(const std::string& column) const {
  try {
    return !inputsNamed(graph_, catalogue_, column).empty();
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::size_t> BatchGraph::slotsOf(const std::string& column) {
  std::vector<std::size_t> found;
  for (const InputRef& input : inputsNamed(graph_, catalogue_, column)) {
    const NodeSpec* spec = catalogue_.find(graph_.nodes.at(input.node).type);
    if (spec == nullptr)
      throw badInput("Gesso cannot run {}. Name an input of another node.",
                     describeNode(graph_, input.node));
    found.push_back(slotFor(graph_, holderOf(graph_, input),
                            *inputOf(*spec, input.input, graph_.nodes.at(input.node))));
  }
  return found;
}

std::size_t BatchGraph::slotFor(const Graph& body, InputRef input, const InputSpec& spec) {
  const std::string subgraph = &body == &graph_ ? "" : body.title;
  const auto known = std::ranges::find_if(
      slots_, [&](const Slot& slot) { return slot.input == input && slot.subgraph == subgraph; });
  if (known != slots_.end()) return known - slots_.begin();
  const auto& inputs = body.nodes.at(input.node).inputs;
  const auto stored = inputs.find(input.input);
  const Value* value = stored == inputs.end() ? &spec.initial : std::get_if<Value>(&stored->second);
  values_.push_back(value != nullptr ? *value : Value());
  slots_.push_back({subgraph, std::move(input), spec});
  return slots_.size() - 1;
}

Graph BatchGraph::with(const Values& values) const {
  Graph changed = graph_;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (values[i] == values_[i]) continue;
    const Slot& slot = slots_[i];
    Graph& body = slot.subgraph.empty() ? changed : *changed.subgraph(slot.subgraph);
    body.nodes.at(slot.input.node).inputs[slot.input.input] = values[i];
  }
  return changed;
}

}  // namespace gesso
