#include "engine/check/lora_check.h"

#include <algorithm>

#include "engine/graph/coerce.h"
#include "engine/models/naming/lora_match.h"

namespace gesso {
namespace {

class LoraCheck {
 public:
  LoraCheck(const Graph& graph, const NodeCatalogue& nodes, const NodeHeaders& headers)
      : graph_(graph), nodes_(nodes), headers_(headers) {}

  // Nothing if the headers cannot tell; the node then finds out when it runs.
  std::optional<LoraMatch> match(const NodeId& id, const SafetensorsHeader& lora) {
    const Networks& model = networksOf(originOf(id, "MODEL"));
    const bool takesText = inputOf(id, "CLIP") != nullptr;
    const Networks& text = networksOf(takesText ? originOf(id, "CLIP") : NodeId());
    if (!model.unet || (takesText && text.encoders.empty())) return std::nullopt;
    return matchLora(lora, *model.unet, text.encoders);
  }

 private:
  struct Networks {
    std::optional<NamedNetwork> unet;
    std::vector<NamedNetwork> encoders;
  };

  const InputSpec* inputOf(const NodeId& id, const char* type) const {
    const auto node = graph_.nodes.find(id);
    const NodeSpec* spec = node == graph_.nodes.end() ? nullptr : nodes_.find(node->second.type);
    if (spec == nullptr) return nullptr;
    const auto input = std::ranges::find(spec->inputs, type, &InputSpec::type);
    return input == spec->inputs.end() ? nullptr : &*input;
  }

  // A changed or merged model has the tensors of its first input. Empty if the wires end or loop.
  NodeId originOf(NodeId id, const char* type) const {
    for (std::size_t steps = 0; steps <= graph_.nodes.size(); ++steps) {
      const InputSpec* input = inputOf(id, type);
      if (input == nullptr) return id;
      const Link* link = graph_.nodes.at(id).link(input->name);
      if (link == nullptr) break;
      id = link->node;
    }
    return {};
  }

  const Networks& networksOf(const NodeId& loader) {
    const auto [entry, isNew] = networks_.try_emplace(loader);
    Networks& networks = entry->second;
    if (!isNew || !headers_.contains(loader)) return networks;
    for (const HeaderPtr& header : headers_.at(loader)) {
      if (!networks.unet) networks.unet = findUNet(*header);
      for (NamedNetwork& encoder : findTextEncoders(*header))
        networks.encoders.push_back(std::move(encoder));
    }
    sortTextEncoders(networks.encoders);
    return networks;
  }

  const Graph& graph_;
  const NodeCatalogue& nodes_;
  const NodeHeaders& headers_;
  std::map<NodeId, Networks> networks_;
};

// Such a node does not open its file. A strength that is not a number is reported elsewhere.
bool isTurnedOff(const Node& node, const NodeSpec& spec) {
  try {
    return std::ranges::all_of(spec.inputs, [&](const InputSpec& input) {
      return input.kind != InputKind::Real ||
             (node.link(input.name) == nullptr && coerce(input, node.value(input)).asReal() == 0);
    });
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

std::vector<NodeNote> checkLoras(const Graph& graph, const NodeCatalogue& nodes,
                                 const NodeHeaders& headers, std::vector<Problem>& problems) {
  LoraCheck check(graph, nodes, headers);
  std::vector<NodeNote> notes;
  for (const auto& [id, files] : headers) {
    const Node& node = graph.nodes.at(id);
    const NodeSpec& spec = *nodes.find(node.type);
    const auto input = std::ranges::find(spec.inputs, "loras", &InputSpec::modelFolder);
    if (input == spec.inputs.end() || files.size() != 1 || isTurnedOff(node, spec)) continue;
    try {
      const std::optional<LoraMatch> match = check.match(id, *files.front());
      if (match && match->isWhole) notes.push_back({id, match->account});
      if (match && !match->isWhole)
        problems.push_back({Severity::Warning, id, input->name, match->account});
    } catch (const Error& error) {
      problems.push_back({Severity::Error, id, input->name, error.what()});
    }
  }
  return notes;
}

}  // namespace gesso
