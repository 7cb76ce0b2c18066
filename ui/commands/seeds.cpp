#include "ui/commands/seeds.h"

#include <QRandomGenerator>

#include "engine/graph/coerce.h"

namespace gesso::ui {
namespace {

// Calls visit(key, binding, control) for each seed that is not fixed.
template <typename AnyGraph, typename Visitor>
void forEachMovingSeed(AnyGraph& root, const Visitor& visit) {
  const auto search = [&](AnyGraph& graph, const std::string& name) {
    for (const auto& [id, place] : graph.layout.nodes) {
      for (const auto& [input, control] : place.seeds) {
        auto& inputs = graph.nodes.at(id).inputs;
        const auto seed = inputs.find(input);
        if (seed != inputs.end()) visit(std::tuple(name, id, input), seed->second, control);
      }
    }
  };
  search(root, "");
  for (AnyGraph& subgraph : root.subgraphs) search(subgraph, subgraph.title);
}

}  // namespace

std::uint64_t randomSeed() {
  // Below 2^53, so that it also survives tools that read JSON numbers as doubles.
  constexpr quint64 seeds = 1'000'000'000'000;
  return QRandomGenerator::global()->bounded(seeds);
}

void setSeedControl(Document& document, const InputRef& input, SeedControl control) {
  Node node = document.node(input.node);
  node.inputs.try_emplace(input.input, document.spec(input.node)->input(input.input)->initial);
  Placement place = document.placement(input.node);
  place.seeds.erase(input.input);
  if (control != SeedControl::Fixed) place.seeds[input.input] = control;
  pushPatch(
      document, Document::tr("Set Seed Control"),
      {.nodes = {{input.node, std::move(node)}}, .placements = {{input.node, std::move(place)}}});
}

void SeedStepper::advance(Document& document) const {
  if (!used_.empty())
    edit(document, Document::tr("Next Seed"), [&](Draft& draft) { advance(draft.root); });
}

void SeedStepper::advance(Graph& root) const {
  forEachMovingSeed(root, [&](const auto& key, Binding& seed, SeedControl control) {
    const auto used = used_.find(key);
    const auto* value = std::get_if<Value>(&seed);
    if (value == nullptr || used == used_.end() || used->second != seed) return;
    try {
      seed = Value(control == SeedControl::Random
                       ? randomSeed()
                       : coerce({.kind = InputKind::Seed}, *value).asSeed() + 1);
    } catch (const Error&) {
      // It is not a seed, which the node says.
    }
  });
}

void SeedStepper::noteUsed(const Graph& root) {
  const auto note = [&](const Graph& graph, const std::string& name) {
    for (const auto& [id, node] : graph.nodes) {
      for (const auto& [input, binding] : node.inputs) {
        // Every whole number, since the user may make a fixed seed random before the next run.
        const auto* value = std::get_if<Value>(&binding);
        if (value != nullptr &&
            (value->getIf<std::int64_t>() != nullptr || value->getIf<std::uint64_t>() != nullptr))
          used_.insert_or_assign({name, id, input}, binding);
      }
    }
  };
  note(root, "");
  for (const Graph& subgraph : root.subgraphs) note(subgraph, subgraph.title);
}

}  // namespace gesso::ui
