#include "engine/interop/comfy/comfy_widgets.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/core/format.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/imported.h"
#include "engine/graph/input_forms.h"
#include "engine/graph/json_fields.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/interop/comfy/comfy_custom_combo.h"
#include "engine/interop/comfy/comfy_differences.h"

namespace gesso {
namespace {

// In the order of SeedControl.
constexpr std::array controlWords{"fixed", "increment", "decrement", "randomize"};
// What the upload button of an image loader saves.
constexpr const char* uploadButton = "image";

std::optional<SeedControl> seedControlOf(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? SeedControl::Random : SeedControl::Fixed;
  const auto* found = std::ranges::find(controlWords, textOf(value));
  if (found == controlWords.end()) return std::nullopt;
  return static_cast<SeedControl>(found - controlWords.begin());
}

// Add-ons save their buttons and switches among the values.
bool saysSomething(const Json& value) {
  return (value.is_number() || !textOf(value).empty()) && value != uploadButton &&
         !seedControlOf(value);
}

const char* primitiveTypeFor(const Json& value, const std::string& socketType) {
  if (value.is_boolean()) return "PrimitiveBoolean";
  if (value.is_number())
    return socketType == "FLOAT" || value.is_number_float() ? "PrimitiveFloat" : "PrimitiveInt";
  return socketType == "STRING" ? "PrimitiveStringMultiline" : "PrimitiveString";
}

class Resolver {
 public:
  Resolver(const Scope& scope, const NodeCatalogue& catalogue, ImportNotes& notes)
      : body_(*scope.body), prefix_(scope.prefix), catalogue_(catalogue), notes_(notes) {
    for (const Node& node : body_.nodes | std::views::values) {
      for (const auto& [name, binding] : node.inputs) {
        const auto* link = std::get_if<Link>(&binding);
        if (link == nullptr || !name.ends_with("seed")) continue;
        if (const NodeId* source = sourcePastReroutes(body_, *link)) seedSources_.insert(*source);
      }
    }
    for (const auto& [id, node] : body_.nodes) {
      if (editorTypeOf(node) == editorPrimitiveType) editorPrimitives_.insert(id);
    }
  }

  bool resolve(const NodeId& id, Node& node) {
    const Json record = keptObject(node.unknown, placeholderField);
    retype(id, node, record);
    const NodeSpec* spec = catalogue_.find(node.type);
    if (spec == nullptr || spec->category == subgraphCategory) return false;
    node.unknown.erase(placeholderField);
    Json kept = keptObject(node.unknown, comfyField);
    for (const auto& [name, value] : objectOf(record, "widgets_values").items()) {
      if (node.link(name) != nullptr) cover(node, name, value, kept);
    }
    if (memberOf(record, "widgets_values").is_array()) nameValues(id, node, *spec, record, kept);
    dropDerivedComboValues(node, *spec);
    keepLabels(id, record);
    keepObject(node.unknown, comfyField, kept);
    renameOldSampler(node);
    return true;
  }

 private:
  // The editor's own nodes become our nearest.
  void retype(const NodeId& id, Node& node, const Json& record) const {
    const std::string original = node.type;
    const Json& values = listOf(record, "widgets_values");
    if (original == "MarkdownNote") node.type = noteType;
    if (original == editorPrimitiveType) {
      node.type = primitiveTypeFor(itemOf(values, 0),
                                   textOf(memberOf(itemOf(listOf(record, "outputs"), 0), "type")));
    }
    if (node.type == "PrimitiveInt" && itemOf(values, 0).is_number_unsigned()) {
      constexpr std::uint64_t firstInexact = 1ULL << 53;
      const bool changes =
          original == node.type &&
          seedControlOf(itemOf(values, 1)).value_or(SeedControl::Fixed) != SeedControl::Fixed;
      if (changes || seedSources_.contains(id) || values[0].get<std::uint64_t>() >= firstInexact)
        node.type = "PrimitiveSeed";
    }
    if (node.type != original) setEditorType(node, original);
  }

  void nameValues(const NodeId& id, Node& node, const NodeSpec& spec, const Json& record,
                  Json& kept) {
    const Json& values = listOf(record, "widgets_values");
    const Json& named = objectOf(record, "widgets_values_named");
    // ComfyUI goes by the list, so a named value counts only if it was changed here.
    for (const auto& [name, value] : named.items()) {
      const auto input = node.inputs.find(name);
      if (input != node.inputs.end() && input->second == Binding(valueFromJson(value)))
        node.inputs.erase(input);
    }
    std::size_t used = 0;
    for (const auto& [input, index, hasControl] : widgetsIn(spec, values)) {
      used = index + (hasControl ? 2 : 1);
      if (node.link(input->name) != nullptr) {
        cover(node, input->name, values[index], kept);
      } else if (!values[index].is_null()) {
        node.inputs.try_emplace(input->name, valueFromJson(values[index]));
      }
      const auto control = hasControl ? seedControlOf(values[index + 1]) : std::nullopt;
      if (control && *control != SeedControl::Fixed) {
        if (input->kind == InputKind::Seed) {
          body_.layout.nodes[id].seeds[input->name] = *control;
        } else {
          --used;
        }
      }
    }
    if (used == values.size()) return;
    kept["spare"] = Json(values.begin() + static_cast<std::ptrdiff_t>(used), values.end());
    if (kept["spare"].size() <= editorWidgetsOf(node.type).size()) return;
    if (isPrimitive(node.type) || !std::ranges::any_of(kept["spare"], saysSomething)) return;
    notes_.push_back({Likeness::Close, prefix_ + id,
                      formatted("It has more values than Gesso's {} has inputs. They are kept, but "
                                "have no effect.",
                                node.type)});
  }

  void cover(const Node& node, const std::string& input, const Json& value, Json& kept) const {
    const NodeId* source = sourcePastReroutes(body_, *node.link(input));
    if (value.is_null() || (source != nullptr && editorPrimitives_.contains(*source))) return;
    if (!memberOf(kept, "covered").is_object()) kept["covered"] = Json::object();
    kept["covered"][input] = value;
  }

  // The names that the user gave to sockets.
  void keepLabels(const NodeId& id, const Json& record) {
    Json labels = Json::object();
    for (const char* side : {"inputs", "outputs"}) {
      for (const Json& socket : listOf(record, side)) {
        if (socket.contains("label"))
          labels[side][textOf(memberOf(socket, "name"))] = socket["label"];
      }
    }
    if (labels.empty()) return;
    UnknownFields& fields = body_.layout.nodes[id].unknown;
    Json kept = keptObject(fields, comfyField);
    kept["labels"] = std::move(labels);
    keepObject(fields, comfyField, kept);
  }

  Graph& body_;
  std::string prefix_;
  const NodeCatalogue& catalogue_;
  ImportNotes& notes_;
  std::set<NodeId> seedSources_;
  std::set<NodeId> editorPrimitives_;
};

}  // namespace

bool isWidgetOf(const NodeSpec& spec, const InputSpec& input, const Node& node) {
  return input.kind != InputKind::Socket && !isGessoOnly(spec.id, input.name) &&
         isChosen(spec, input, node);
}

std::vector<Widget> widgetsIn(const NodeSpec& spec, const Json& values) {
  std::vector<Widget> widgets;
  std::size_t index = 0;
  Node menus;  // Those read so far, which decide what values follow them.
  for (const InputSpec& input : spec.inputs) {
    if (!isWidgetOf(spec, input, menus)) continue;
    if (!values.is_array() || index >= values.size()) break;
    if (input.kind == InputKind::Choice) menus.inputs[input.name] = valueFromJson(values[index]);
    const bool hasControl =
        takesSeedControl(spec, input) && seedControlOf(itemOf(values, index + 1));
    widgets.push_back({&input, index, hasControl});
    index += hasControl ? 2 : 1;
  }
  return widgets;
}

bool takesSeedControl(const NodeSpec& spec, const InputSpec& input) {
  return hasComfySeedControl(input) || spec.id == "PrimitiveInt" ||
         (input.kind == InputKind::Integer && (input.name == "seed" || input.name == "noise_seed"));
}

const char* seedControlWord(const Placement& place, const std::string& input) {
  const auto control = place.seeds.find(input);
  return controlWords.at(control != place.seeds.end() ? static_cast<std::size_t>(control->second)
                                                      : 0);
}

std::string editorTypeOf(const Node& node) {
  if (!isPrimitive(node.type) && node.type != noteType) return node.type;
  const std::string type = textOf(memberOf(keptObject(node.unknown, comfyField), "type"));
  return type.empty() ? node.type : type;
}

void setEditorType(Node& node, const std::string& type) {
  Json kept = keptObject(node.unknown, comfyField);
  kept["type"] = type;
  keepObject(node.unknown, comfyField, kept);
}

bool hasPlaceholders(const Graph& root) {
  return std::ranges::any_of(root.subgraphs, hasPlaceholders) ||
         std::ranges::any_of(root.nodes | std::views::values, [](const Node& node) {
           return node.unknown.contains(placeholderField);
         });
}

NodeSet resolvePlaceholders(Graph& root, const NodeCatalogue& catalogue, ImportNotes& notes) {
  const NodeCatalogue withWiring = catalogueFor({}, catalogue);
  NodeSet resolved;
  for (const Scope& scope : scopesOf(root)) {
    Resolver resolver(scope, withWiring, notes);
    for (auto& [id, node] : scope.body->nodes) {
      if (node.unknown.contains(placeholderField) && resolver.resolve(id, node))
        resolved.emplace(scope.body, id);
    }
  }
  return resolved;
}

std::string currentTypeName(const std::string& type) {
  if (type == "T2IAdapterLoader") return "ControlNetLoader";
  if (type == "ConditioningAverage ") return "ConditioningAverage";
  return type == "SDV_img2vid_Conditioning" ? "SVD_img2vid_Conditioning" : type;
}

void renameOldSampler(Node& node) {
  constexpr std::string_view oldStart = "sample_";
  const auto input = node.inputs.find("sampler_name");
  if (!node.type.starts_with("KSampler") || input == node.inputs.end()) return;
  const auto* value = std::get_if<Value>(&input->second);
  if (value != nullptr && value->toString().starts_with(oldStart))
    input->second = Value(value->toString().substr(oldStart.size()));
}

}  // namespace gesso
