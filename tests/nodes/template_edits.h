#pragma once

#include <algorithm>
#include <ranges>

#include "engine/core/format.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/flatten.h"

// All that TemplatesTest changes in a template, but for its input pictures.
namespace gesso::test {

// A sixteenth of a size, a place or a border. Every family's latents take multiples of 32.
inline std::int64_t shrunkLength(std::int64_t pixels) {
  return pixels >= 256 ? std::max<std::int64_t>(pixels / 512 * 32, 32) : (pixels + 15) / 16;
}

inline Value shrunkValue(const Node& node, const InputSpec& input) {
  const Value& value = node.value(input);
  const std::string name = input.name.substr(input.name.rfind('.') + 1);
  if (name == "megapixels") return input.minimum;
  const auto* whole = value.getIf<std::int64_t>();
  if (whole == nullptr) return value;
  const auto atLeastAllowed = [&](std::int64_t small) {
    return Value(std::max(small, static_cast<std::int64_t>(input.minimum)));
  };
  if (input.role == Role::Steps || name == "steps") return std::min<std::int64_t>(*whole, 2);
  // A step within the schedule becomes its middle. A very large one means its end.
  if (name.ends_with("_at_step") || (node.type == "SplitSigmas" && name == "step"))
    return *whole > 0 && *whole < 1000 ? Value(1) : value;
  if (node.type == "TextGenerate" && name == "max_length") return atLeastAllowed(4);
  const bool isLength = input.unit == "px" || name == "width" || name == "height" ||
                        name == "resolution" || node.type == "ComfyMathExpression";
  const bool mayBeSmall = input.unit == "px" && name != "multiple";
  return isLength && (*whole >= 256 || mayBeSmall) ? atLeastAllowed(shrunkLength(*whole)) : value;
}

inline void redirect(Graph& flat, const Link& from, const Link& to) {
  for (Node& node : flat.nodes | std::views::values) {
    for (Binding& binding : node.inputs | std::views::values) {
      if (binding == Binding(from)) binding = to;
    }
  }
}

// These nodes bring any picture to a megapixel, and have no input for that size.
inline void shrinkFixedSizes(Graph& flat) {
  for (const auto& [id, node] : Graph(flat).nodes) {
    if (node.type == "FluxKontextImageScale") {
      redirect(flat, {id}, {id + " small"});
      flat.nodes[id + " small"] = {.type = "ImageScaleToMaxDimension",
                                   .inputs = {{"image", Link{id}}, {"largest_size", Value(96)}}};
    }
    if (!node.type.starts_with("TextEncodeQwenImageEdit") || node.link("vae") == nullptr) continue;
    // The node still reads the pictures with the prompt, and others make its reference latents.
    flat.nodes.at(id).inputs.erase("vae");
    NodeId last = id;
    for (const auto& [name, picture] : Node(flat.nodes.at(id)).inputs) {
      if (!name.starts_with("image")) continue;
      const NodeId next = formatted("{} {}", id, name);
      redirect(flat, {last}, {next});
      flat.nodes[next + " latent"] = {.type = "VAEEncode",
                                      .inputs = {{"pixels", picture}, {"vae", *node.link("vae")}}};
      flat.nodes[next] = {
          .type = "ReferenceLatent",
          .inputs = {{"conditioning", Link{last}}, {"latent", Link{next + " latent"}}}};
      last = next;
    }
  }
}

// Flat, with small pictures, two steps, and four tokens of any generated text.
inline Graph miniatureOf(const Graph& graph, const NodeCatalogue& catalogue, bool keepsFixedSizes) {
  Graph flat = flatten(graph, catalogue).graph;
  for (Node& node : flat.nodes | std::views::values) {
    const NodeSpec* spec = catalogue.find(node.type);
    for (auto& [name, binding] : node.inputs) {
      const InputSpec* input = spec != nullptr ? inputOf(*spec, name, node) : nullptr;
      if (input != nullptr && node.link(name) == nullptr) binding = shrunkValue(node, *input);
    }
  }
  if (!keepsFixedSizes) shrinkFixedSizes(flat);
  return flat;
}

struct SwitchSetting {
  std::string name;  // The flags that were turned, such as "12.value".
  Graph graph;
};

// The template as it is, and then with each flag turned that decides what a switch passes on. A
// flag that counts only in another switch's other branch is turned with that one.
inline std::vector<SwitchSetting> switchSettingsOf(const Graph& graph,
                                                   const NodeCatalogue& catalogue) {
  // What the switches of a run are told, also where logic nodes work that out.
  const auto decisionsOf = [&](const Graph& setting) {
    const FlatGraph flat = flatten(setting, catalogue);
    std::map<NodeId, Node> decisions;
    for (const auto& [id, choice] : flat.choices) {
      if (!flat.unchosen.contains(id)) decisions[id].title = choice;
    }
    for (const auto& [id, node] : neededPart(setting, catalogue).nodes) {
      const NodeSpec* spec = catalogue.find(node.type);
      if (spec != nullptr && spec->category.starts_with("logic")) decisions[id] = node;
    }
    return decisions;
  };
  const auto bodyOf = [](Graph& root, std::size_t index) -> Graph& {
    return index == 0 ? root : root.subgraphs.at(index - 1);
  };
  std::vector<SwitchSetting> settings{{"as saved", graph}};
  std::set<std::string> turned;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    SwitchSetting base = settings[i];
    const auto decisions = decisionsOf(base.graph);
    if (decisions.empty()) continue;
    for (std::size_t body = 0; body <= graph.subgraphs.size(); ++body) {
      for (auto& [id, node] : bodyOf(base.graph, body).nodes) {
        for (auto& [input, binding] : node.inputs) {
          const std::string name =
              formatted("{}{}.{}", body > 0 ? formatted("{}:", body) : "", id, input);
          const bool isOn = binding == Binding(Value(true));
          if ((!isOn && binding != Binding(Value(false))) || turned.contains(name)) continue;
          binding = Value(!isOn);
          if (decisionsOf(base.graph) != decisions) {
            turned.insert(name);
            settings.push_back({i == 0 ? name : base.name + " and " + name, base.graph});
          }
          binding = Value(isOn);
        }
      }
    }
  }
  return settings;
}

}  // namespace gesso::test
