#include <algorithm>

#include "engine/core/text.h"
#include "engine/graph/json_fields.h"
#include "nodes/layout/boxes.h"
#include "nodes/layout/layout_nodes.h"
#include "nodes/logic/any_sockets.h"
#include "nodes/strings/python_json.h"

namespace gesso::nodes {
namespace {

constexpr Input<Text> prompt{.name = "prompt",
                             .tooltip = "The prompt, in which <obj_1> stands for the first box.",
                             .multiline = true};
constexpr const char* elementsName = "element";
constexpr Output<Text> laidOut{.name = "prompt", .tooltip = "The prompt, with its table of boxes."};

OrderedJson rowOf(const Json& element, std::size_t number) {
  const Json& edges = listOf(element, "bbox");
  if (edges.size() != 4 || !std::ranges::all_of(edges, &Json::is_number)) {
    throw InputError(elementsName, badInput("Element {} has no bbox of four numbers. Connect the "
                                            "elements of CreateBoundingBoxes.",
                                            number));
  }
  std::string description = textOf(memberOf(element, "desc"));
  const std::string written = textOf(memberOf(element, "text"));
  if (textOf(memberOf(element, "type")) == "text" && !written.empty())
    description = std::string(trimmed(description + " \"" + written + '"'));
  return {{"id", formatted("obj_{}", number)}, {"bbox", edges}, {"desc", description}};
}

void execute(RunContext& /*run*/, NodeCall& call) {
  const Json elements = layout::jsonOf(plainValueAt(call, elementsName));
  std::string text = call.get(prompt);
  if (elements.is_array() && !elements.empty()) {
    OrderedJson rows = OrderedJson::array();
    for (const Json& element : elements) rows.push_back(rowOf(element, rows.size() + 1));
    text.erase(text.find_last_not_of(" \t\n\r\f\v") + 1);
    // The model was trained on tables that are spaced as Python writes them.
    text += ' ' + python::dumps(python::loads(rows.dump()).value(), 0);
  }
  call.set(laidOut, std::move(text));
}

}  // namespace

NodeType flux3LayoutPrompt() {
  const InputSpec elements{
      .name = elementsName,
      .type = "ARRAY",
      .tooltip =
          "From Create Bounding Boxes. Palettes are left out, so describe colours in words."};
  return {{.id = "Flux3LayoutPrompt",
           .title = "FLUX 3 Layout Prompt",
           .summary = "Adds a table of boxes to a prompt, which tells FLUX 3 where things go.",
           .inputs = {prompt, elements},
           .outputs = {laidOut}},
          execute};
}

}  // namespace gesso::nodes
