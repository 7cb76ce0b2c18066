#include "engine/graph/node_references.h"

#include <optional>

#include "engine/graph/imported.h"

namespace gesso {
namespace {

constexpr std::size_t longestPathBytes = 4096;

// Cut so that a whole prompt still leaves a name that file systems take.
std::string asNamePart(std::string_view text) {
  constexpr std::size_t longestBytes = 160;
  constexpr std::string_view forbidden = "/?<>\\:*|\"\x7F";
  std::string part;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (part.size() >= longestBytes && (byte & 0xC0) != 0x80) break;
    part += byte < ' ' || forbidden.find(c) != std::string_view::npos ? '_' : c;
  }
  return part;
}

class References {
 public:
  References(const Graph& flat, const Graph& whole, const NodeCatalogue& catalogue)
      : flat_(flat), whole_(whole), catalogue_(catalogue) {
    for (const auto& [id, node] : whole.nodes) ids_.try_emplace(referenceName(node), id);
    for (const auto& [id, node] : whole.nodes) {
      const NodeSpec* spec = catalogue.find(node.type);
      ids_.try_emplace(node.title.empty() && spec != nullptr ? spec->title : node.title, id);
    }
  }

  std::string filled(std::string_view text) const {
    std::string result;
    while (result.size() < longestPathBytes) {
      const std::size_t start = text.find('%');
      const std::size_t end = start == std::string_view::npos ? start : text.find('%', start + 1);
      if (end == std::string_view::npos) break;
      result += text.substr(0, start);
      const std::size_t length = end == start + 1 ? 1 : end + 1 - start;
      const auto value = valueOf(text.substr(start + 1, end - start - 1));
      result += value ? asNamePart(value->toString()) : std::string(text.substr(start, length));
      text.remove_prefix(start + length);
    }
    return result.append(text);
  }

 private:
  std::optional<Value> valueOf(std::string_view reference) const {
    const std::size_t dot = reference.find('.');
    if (dot == std::string_view::npos || dot == 0) return std::nullopt;
    const auto id = ids_.find(std::string(reference.substr(0, dot)));
    if (id == ids_.end()) return std::nullopt;
    const Node& node = (flat_.nodes.contains(id->second) ? flat_ : whole_).nodes.at(id->second);
    const std::string name(reference.substr(dot + 1));
    if (node.link(name) != nullptr) return coveredValue(node, name);
    if (node.inputs.contains(name)) return std::get<Value>(node.inputs.at(name));
    const NodeSpec* spec = catalogue_.find(node.type);
    const InputSpec* input = spec != nullptr ? spec->input(name) : nullptr;
    if (input == nullptr || input->kind == InputKind::Socket) return std::nullopt;
    return input->initial;
  }

  const Graph& flat_;
  const Graph& whole_;
  const NodeCatalogue& catalogue_;
  std::map<std::string, NodeId> ids_;
};

}  // namespace

void fillNodeReferences(Graph& flat, const Graph& whole, const NodeCatalogue& catalogue) {
  std::optional<References> references;
  for (auto& [id, node] : flat.nodes) {
    for (auto& [name, binding] : node.inputs) {
      const auto* value = std::get_if<Value>(&binding);
      const auto* text = value != nullptr ? value->getIf<std::string>() : nullptr;
      if (text == nullptr || text->find('%') == std::string::npos) continue;
      const NodeSpec* spec = catalogue.find(node.type);
      const InputSpec* input = spec != nullptr ? spec->input(name) : nullptr;
      if (input == nullptr || !input->outputName) continue;
      if (!references) references.emplace(flat, whole, catalogue);
      binding = Value(references->filled(*text));
    }
  }
}

}  // namespace gesso
