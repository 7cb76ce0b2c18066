#include "ui/document/edits/node_edits.h"

#include <algorithm>
#include <ranges>

#include "engine/graph/coerce.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/validate.h"
#include "engine/graph/wiring_nodes.h"
#include "ui/document/edits/subgraph_edits.h"
#include "ui/document/qt_text.h"
#include "ui/document/value_holder.h"

namespace gesso::ui {
namespace {

Value validOr(const InputSpec& input, const Value& value, const Value& otherwise) {
  try {
    return coerce(input, value);
  } catch (const Error&) {
    return otherwise;
  }
}

// What an input is left with when it loses its link.
std::optional<Binding> withoutLink(const Document& document, const InputRef& input) {
  const NodeSpec* spec = document.spec(input.node);
  const InputSpec* declared =
      spec != nullptr ? inputOf(*spec, input.input, document.node(input.node)) : nullptr;
  if (declared == nullptr || declared->kind == InputKind::Socket) return std::nullopt;
  const auto holder = holderOfValue(document.root(), {document.flatId(input.node), input.input});
  const auto held = holder ? valueAt(document.root(), *holder) : std::nullopt;
  return held ? validOr(*declared, *held, declared->initial) : declared->initial;
}

void rebind(Node& node, const std::string& input, const std::optional<Binding>& binding) {
  if (binding) {
    node.inputs[input] = *binding;
  } else {
    node.inputs.erase(input);
  }
}

// Once a menu has changed. A value that its new choice does not offer gives way to the default.
void dropOtherChoicesValues(Node& node, const NodeSpec& spec, const std::string& menu) {
  for (const InputSpec& input : spec.inputs) {
    const InputSpec* its = menuOf(spec, input);
    if (its == nullptr || its->name != menu || input.kind != InputKind::Choice ||
        node.link(input.name) != nullptr || !isChosen(spec, input, node))
      continue;
    if (validOr(input, node.value(input), Value()) == Value()) node.inputs.erase(input.name);
  }
}

// Where `link` leads once the reroutes among `removed` are gone. Nothing if that is removed too.
const Link* pastReroutes(const Graph& graph, const Link* link, const NodeSet& removed) {
  for (std::size_t hop = 0; link != nullptr && removed.contains(link->node); ++hop) {
    const Node& node = graph.nodes.at(link->node);
    link = node.type == rerouteType && hop < removed.size() ? node.link(valueInput) : nullptr;
  }
  return link;
}

const char* primitiveFor(const InputSpec& input) {
  switch (input.kind) {
    case InputKind::Integer:
      return "PrimitiveInt";
    case InputKind::Seed:
      return "PrimitiveSeed";
    case InputKind::Real:
      return "PrimitiveFloat";
    case InputKind::Boolean:
      return "PrimitiveBoolean";
    default:
      return input.multiline ? "PrimitiveStringMultiline" : "PrimitiveString";
  }
}

}  // namespace

Placement placedAt(QPointF position) {
  return {.x = std::round(position.x()), .y = std::round(position.y())};
}

NodeId addNode(Document& document, Node node, QPointF position, GestureId gesture) {
  NodeId id = document.graph().unusedId();
  pushPatch(document, Document::tr("Add Node"),
            {.nodes = {{id, std::move(node)}}, .placements = {{id, placedAt(position)}}}, gesture);
  return id;
}

void remove(Document& document, const Selection& selection) {
  const Graph& before = document.graph();
  const NodeSet& ids = selection.nodes;
  edit(document, Document::tr("Delete"), [&](Draft& draft) {
    Graph& graph = draft.open();
    forEachLink(before, [&](const InputRef& input, const Link& link) {
      if (ids.contains(input.node) || !ids.contains(link.node)) return;
      const Link* kept = pastReroutes(before, &link, ids);
      rebind(graph.nodes.at(input.node), input.input,
             kept != nullptr ? *kept : withoutLink(document, input));
    });
    for (const auto& [name, parameter] : before.parameters) {
      for (const InputRef& target : parameter.targets) {
        if (ids.contains(target.node)) withdrawInput(draft, target);
      }
    }
    for (int index = static_cast<int>(before.outlets.size()) - 1; index >= 0; --index) {
      // In a subgraph that holds itself, one withdrawal may take others with it.
      if (index >= std::ssize(graph.outlets)) continue;
      if (const Link* kept = pastReroutes(before, &before.outlets[index].source, ids)) {
        graph.outlets[index].source = *kept;
      } else {
        withdrawOutlet(draft, index);
      }
    }
    for (const NodeId& id : ids) {
      graph.nodes.erase(id);
      graph.layout.nodes.erase(id);
    }
    for (const int group : std::views::reverse(selection.groups))
      graph.layout.groups.erase(graph.layout.groups.begin() + group);
  });
}

std::optional<QString> whyNotLink(const Document& document, const Link& link,
                                  const InputRef& input) {
  if (!document.trail().empty() && !exposedName(document.graph(), input).empty()) {
    return Document::tr(
        "This input is exposed, so it is set from outside. Right-click it and stop exposing it "
        "first.");
  }
  const auto reason = linkRefusal(document.graph(), document.catalogue(), link, input);
  return reason ? std::optional(toQt(*reason)) : std::nullopt;
}

void setInput(Document& document, const InputRef& input, const Binding& binding,
              GestureId gesture) {
  Node node = document.node(input.node);
  node.inputs[input.input] = binding;
  if (const NodeSpec* spec = document.spec(input.node))
    dropOtherChoicesValues(node, *spec, input.input);
  const QString text = std::holds_alternative<Link>(binding)
                           ? Document::tr("Connect")
                           : Document::tr("Set %1").arg(toQt(input.input));
  pushPatch(document, text, {.nodes = {{input.node, std::move(node)}}}, gesture);
}

void unlink(Document& document, const InputRef& input, GestureId gesture) {
  Node node = document.node(input.node);
  rebind(node, input.input, withoutLink(document, input));
  pushPatch(document, Document::tr("Disconnect"), {.nodes = {{input.node, std::move(node)}}},
            gesture);
}

NodeId addReroute(Document& document, const InputRef& input, QPointF position) {
  NodeId id = document.graph().unusedId();
  Node reader = document.node(input.node);
  Node reroute{.type = rerouteType,
               .inputs = {{valueInput, std::exchange(reader.inputs.at(input.input), Link{id, 0})}}};
  pushPatch(document, Document::tr("Add Reroute"),
            {.nodes = {{id, std::move(reroute)}, {input.node, std::move(reader)}},
             .placements = {{id, placedAt(position)}}});
  return id;
}

NodeId driveByPrimitive(Document& document, const InputRef& input, QPointF position) {
  NodeId id = document.graph().unusedId();
  const InputSpec& spec =
      *inputOf(*document.spec(input.node), input.input, document.node(input.node));
  edit(document, Document::tr("Add Node"), [&](Draft& draft) {
    Graph& graph = draft.open();
    Node& reader = graph.nodes.at(input.node);
    graph.nodes[id] = {.type = primitiveFor(spec),
                       .title = input.input,
                       .inputs = {{valueInput, reader.value(spec)}}};
    reader.inputs[input.input] = Link{id, 0};
    Placement& place = graph.layout.nodes[id] = placedAt(position);
    if (const auto control = graph.layout.nodes.at(input.node).seeds.extract(input.input))
      place.seeds[valueInput] = control.mapped();
  });
  return id;
}

void renameNode(Document& document, const NodeId& id, const std::string& title) {
  Node node = document.node(id);
  node.title = title;
  pushPatch(document, Document::tr("Rename"), {.nodes = {{id, std::move(node)}}});
}

void toggleMode(Document& document, const NodeSet& ids, NodeMode mode) {
  const bool allOn =
      std::ranges::all_of(ids, [&](const NodeId& id) { return document.node(id).mode == mode; });
  Patch patch;
  for (const NodeId& id : ids)
    patch.nodes[id].emplace(document.node(id)).mode = allOn ? NodeMode::Normal : mode;
  pushPatch(document, mode == NodeMode::Muted ? Document::tr("Mute") : Document::tr("Bypass"),
            std::move(patch));
}

void toggleCollapsed(Document& document, const NodeSet& ids) {
  const bool allOn =
      std::ranges::all_of(ids, [&](const NodeId& id) { return document.placement(id).collapsed; });
  Patch patch;
  for (const NodeId& id : ids)
    patch.placements[id].emplace(document.placement(id)).collapsed = !allOn;
  pushPatch(document, Document::tr("Collapse"), std::move(patch));
}

void applyRemedy(Document& document, const Remedy& remedy) {
  const Graph& root = document.root();
  std::vector<ValueChange> changes;
  for (const Setting& setting : remedy.settings) {
    const auto holder = holderOfValue(root, setting.input);
    if (!holder) continue;
    const Node& node = graphAt(root, holder->trail).nodes.at(holder->input.node);
    const NodeSpec* spec = document.catalogue().find(node.type);
    const InputSpec* input = spec != nullptr ? inputOf(*spec, holder->input.input, node) : nullptr;
    if (input == nullptr) continue;
    changes.push_back(
        {subgraphAt(root, *holder), holder->input, validOr(*input, setting.value, setting.value)});
  }
  setValues(document, toQt(remedy.label), std::move(changes));
}

}  // namespace gesso::ui
