#include "ui/commands/seeds.h"

#include <QRandomGenerator>

#include "engine/graph/coerce.h"
#include "engine/graph/flatten.h"
#include "engine/graph/traversal.h"
#include "ui/document/value_holder.h"

namespace gesso::ui {
namespace {

std::optional<std::uint64_t> seedAfter(const Value& seed, SeedControl control) {
  if (control == SeedControl::Random) return randomSeed();
  try {
    const std::uint64_t last = coerce({.kind = InputKind::Seed}, seed).asSeed();
    return control == SeedControl::Increment ? last + 1 : last - 1;
  } catch (const Error&) {
    return std::nullopt;  // It is not a seed, which the node says.
  }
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

void moveSeedControl(Document& document, const InputRef& from, const InputRef& to,
                     GestureId gesture) {
  Placement giver = document.placement(from.node);
  Placement taker = document.placement(to.node);
  if (const auto control = giver.seeds.extract(from.input))
    taker.seeds[to.input] = control.mapped();
  pushPatch(document, Document::tr("Connect"),
            {.placements = {{from.node, std::move(giver)}, {to.node, std::move(taker)}}}, gesture);
}

void SeedStepper::advance(Document& document) const {
  setValues(document, Document::tr("Next Seed"), nextSeeds(document.root()));
}

void SeedStepper::advance(Graph& root) const {
  for (const auto& [title, input, seed] : nextSeeds(root))
    (title.empty() ? root : *root.subgraph(title)).nodes.at(input.node).inputs[input.input] = *seed;
}

std::vector<ValueChange> SeedStepper::nextSeeds(const Graph& root) const {
  std::vector<ValueChange> changes;
  const auto search = [&](const Graph& graph, const std::string& title) {
    for (const auto& [id, place] : graph.layout.nodes) {
      for (const auto& [input, control] : place.seeds) {
        const auto& inputs = graph.nodes.at(id).inputs;
        const auto used = used_.find({title, id, input});
        if (used == used_.end() || !inputs.contains(input) ||
            inputs.at(input) != Binding(used->second))
          continue;
        if (const auto next = seedAfter(used->second, control))
          changes.push_back({title, {id, input}, Value(*next)});
      }
    }
  };
  search(root, "");
  for (const Graph& subgraph : root.subgraphs) search(subgraph, subgraph.title);
  return changes;
}

void SeedStepper::noteUsed(const Document& document, std::span<const NodeId> targets) {
  const Graph& root = document.root();
  FlatGraph flat = flatten(root, document.catalogue(), targets);
  if (targets.empty()) flat.targets = outputNodes(flat.graph, document.catalogue());
  for (const NodeId& id : traverse(flat.graph, flat.targets).order) {
    for (const auto& [input, binding] : flat.graph.nodes.at(id).inputs) {
      // Every whole number, since the user may make a fixed seed random before the next run.
      const auto* value = std::get_if<Value>(&binding);
      if (value == nullptr ||
          (value->getIf<std::int64_t>() == nullptr && value->getIf<std::uint64_t>() == nullptr))
        continue;
      if (const auto holder = holderOfValue(root, {id, input}))
        used_.insert_or_assign({subgraphAt(root, *holder), holder->input.node, holder->input.input},
                               *value);
    }
  }
}

}  // namespace gesso::ui
