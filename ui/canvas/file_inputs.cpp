#include "ui/canvas/file_inputs.h"

#include <algorithm>

namespace gesso::ui {
namespace {

const InputSpec* inputOfKind(const NodeSpec* spec, InputKind kind) {
  if (spec == nullptr) return nullptr;
  const auto found = std::ranges::find(spec->inputs, kind, &InputSpec::kind);
  return found == spec->inputs.end() ? nullptr : &*found;
}

// Nothing if none or several of the nodes have one.
std::optional<InputRef> onlyInput(GraphView& view, const NodeSet& ids, InputKind kind) {
  std::vector<InputRef> found;
  for (const NodeId& id : ids) {
    const InputSpec* input = inputOfKind(view.document().spec(id), kind);
    if (input != nullptr &&
        view.graphScene().node(id)->nodeShape().input(input->name)->isEditable())
      found.push_back({id, input->name});
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

std::optional<InputRef> obviousInput(GraphView& view, InputKind kind) {
  const auto selected = onlyInput(view, view.selection().nodes, kind);
  return selected ? selected : onlyInput(view, view.graphScene().everything().nodes, kind);
}

const NodeSpec* loaderOf(const NodeCatalogue& catalogue, InputKind kind,
                         const std::string& folder) {
  const auto found = std::ranges::find_if(catalogue.specs(), [&](const NodeSpec& spec) {
    const InputSpec* input = inputOfKind(&spec, kind);
    return input != nullptr && input->modelFolder == folder;
  });
  return found == catalogue.specs().end() ? nullptr : &*found;
}

Node loading(const NodeSpec& loader, InputKind kind, const std::string& name) {
  Node node = freshNode(loader);
  node.inputs[inputOfKind(&loader, kind)->name] = name;
  return node;
}

void showNode(GraphView& view, const NodeId& id) {
  view.graphScene().selectOnly(id);
  view.reveal(id);
}

}  // namespace

std::optional<InputRef> selectedImageInput(GraphView& view) {
  return onlyInput(view, view.selection().nodes, InputKind::ImageName);
}

std::optional<InputRef> imageInputAt(GraphView& view, QPoint point) {
  const NodeItem* item = view.graphScene().hitAt(view.mapToScene(point)).node;
  return item != nullptr ? onlyInput(view, {item->id()}, InputKind::ImageName) : std::nullopt;
}

std::optional<InputRef> obviousImageInput(GraphView& view) {
  return obviousInput(view, InputKind::ImageName);
}

void useImage(GraphView& view, const std::string& name, const std::optional<InputRef>& input,
              QPoint point) {
  view.editors().finish();
  if (input) {
    setInput(view.document(), *input, name);
    showNode(view, input->node);
  } else if (const NodeSpec* loader =
                 loaderOf(view.document().catalogue(), InputKind::ImageName, "")) {
    view.addNode(loading(*loader, InputKind::ImageName, name), view.mapToScene(point));
  }
}

void useModel(GraphView& view, const std::string& kind, const std::string& name) {
  view.editors().finish();
  Document& document = view.document();
  const NodeSpec* loader = loaderOf(document.catalogue(), InputKind::ModelName, kind);
  if (loader == nullptr) return view.refuse(GraphView::tr("No node loads this kind of model."));
  const auto input = obviousInput(view, InputKind::ModelName);
  const NodeSpec* present = input ? document.spec(input->node) : nullptr;
  const auto typeOf = &OutputSpec::type;
  if (present != nullptr && present->input(input->input)->modelFolder == kind) {
    setInput(document, *input, name);
  } else if (present != nullptr && present->category == loader->category &&
             std::ranges::equal(present->outputs, loader->outputs, {}, typeOf, typeOf)) {
    pushPatch(document, GraphView::tr("Change Model"),
              {.nodes = {{input->node, loading(*loader, InputKind::ModelName, name)}}});
  } else {
    view.addNode(loading(*loader, InputKind::ModelName, name), view.visibleArea().center());
    return;
  }
  showNode(view, input->node);
}

}  // namespace gesso::ui
