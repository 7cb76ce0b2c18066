#include "ui/editors/graph/node_shape.h"

#include <QCoreApplication>
#include <QFontMetricsF>
#include <algorithm>
#include <ranges>

#include "engine/graph/dependent_inputs.h"
#include "engine/graph/growing_inputs.h"
#include "engine/graph/imported.h"
#include "engine/graph/input_forms.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/interop/a1111/a1111_settings.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

constexpr qreal usualWidth = 234;
constexpr qreal leastWidth = 180;
constexpr qreal longestSide = 2000;
constexpr QSizeF rerouteSize(44, 18);
constexpr qreal socketRowHeight = 22;
constexpr qreal fieldHeight = 24;
constexpr qreal promptHeight = 88;
constexpr qreal gap = 4;

QString valueText(const InputSpec* input, const Value& value) {
  QString text = toQt(value.toString());
  const bool isReal = input != nullptr && input->kind == InputKind::Real;
  // ComfyUI's sliders leave such values as 0.8000000000000003.
  if (const auto* real = value.getIf<double>())
    text = toQt(Value(withoutRoundingNoise(*real)).toString());
  bool looksWhole = false;
  if (isReal) text.toLongLong(&looksWhole);
  return looksWhole ? text + ".0" : text;
}

template <typename Map>
QString nameIn(const Map& names, const typename Map::key_type& key) {
  const auto found = names.find(key);
  return found != names.end() ? toQt(found->second) : QString();
}

template <typename Map>
std::string typeIn(const Map& types, const typename Map::key_type& key,
                   const std::string& declared) {
  const auto found = types.find(key);
  return found != types.end() && found->second != anyType ? found->second : declared;
}

// A loop's other sockets take lists too, but are mostly given one value.
bool takesList(const NodeSpec& spec, const InputSpec& input) {
  return spec.traits.takesLists && (spec.traits.loop == LoopPart::None || !input.shownFor.empty());
}

void addDeclaredRows(std::vector<Row>& rows, const Node& node, const NodeSpec& spec,
                     const Placement& place, const Neighbourhood& around) {
  const auto isConnected = [&](const std::string& name) {
    return node.link(name) != nullptr || around.exposedInputs.contains(name);
  };
  const auto isInUse = [&](const std::string& name) {
    return isConnected(name) || isGiven(node, name);
  };
  for (const InputSpec& input : spec.inputs) {
    if (isDormant(spec, input, isInUse) || isShadowed(spec, input, node)) continue;
    if (!isChosen(spec, input, node) && !isConnected(input.name)) continue;
    const bool isSocket = input.kind == InputKind::Socket;
    const bool linked = node.link(input.name) != nullptr;
    const bool hasValue = !isSocket || (!linked && node.inputs.contains(input.name));
    rows.push_back({.kind = isSocket ? RowKind::Input : RowKind::Value,
                    .name = input.name,
                    .type = input.type,
                    .tooltip = input.tooltip,
                    .input = &input,
                    .linked = linked,
                    .isList = isSocket && takesList(spec, input),
                    .shownType = typeIn(around.inputTypes, input.name, input.type),
                    .text = hasValue ? valueText(&input, node.value(input)) : QString(),
                    .exposedAs = nameIn(around.exposedInputs, input.name)});
    if (!rows.back().isSeed()) continue;
    const auto control = place.seeds.find(input.name);
    rows.push_back(
        {.kind = RowKind::SeedControl,
         .name = input.name,
         .tooltip = "What happens to the seed as a run starts, if a run has used it already.",
         .input = &input,
         .text = describe(control != place.seeds.end() ? control->second : SeedControl::Fixed)});
  }
  for (int index = 0; const OutputSpec& output : spec.outputs) {
    rows.push_back({.kind = RowKind::Output,
                    .name = output.name,
                    .type = typeIn(around.outputTypes, index, output.type),
                    .tooltip = output.tooltip,
                    .output = index,
                    .isList = output.isList,
                    .exposedAs = nameIn(around.exposedOutputs, index)});
    ++index;
  }
}

void addPlaceholderRows(std::vector<Row>& rows, const Node& node, const NodeSpec& kept,
                        const Neighbourhood& around) {
  for (const InputSpec& input : kept.inputs) {
    const bool linked = node.link(input.name) != nullptr;
    if (linked || !node.inputs.contains(input.name))
      rows.push_back(
          {.kind = RowKind::Input, .name = input.name, .type = input.type, .linked = linked});
  }
  for (int index = 0; index < std::max<int>(around.outputsInUse, std::ssize(kept.outputs));
       ++index) {
    const OutputSpec output = index < std::ssize(kept.outputs)
                                  ? kept.outputs[index]
                                  : OutputSpec{std::to_string(index), anyType};
    rows.push_back(
        {.kind = RowKind::Output, .name = output.name, .type = output.type, .output = index});
  }
  constexpr std::size_t mostValues = 24;
  for (const Value& value : unnamedValues(node) | std::views::take(mostValues))
    rows.push_back({.kind = RowKind::Unknown, .text = valueText(nullptr, value)});
}

std::vector<Row> rowsOf(const Node& node, const NodeSpec* spec, const Placement& place,
                        const Neighbourhood& around) {
  std::vector<Row> rows;
  if (spec != nullptr) addDeclaredRows(rows, node, *spec, place, around);
  const NodeSpec kept = spec == nullptr ? placeholderSpec(node).value_or(NodeSpec()) : NodeSpec();
  if (spec == nullptr) addPlaceholderRows(rows, node, kept, around);
  for (const auto& [name, binding] : node.inputs) {
    if (spec != nullptr && spec->input(name) != nullptr) continue;
    if (const auto* value = std::get_if<Value>(&binding)) {
      rows.push_back({.kind = RowKind::Unknown, .name = name, .text = valueText(nullptr, *value)});
    } else if (kept.input(name) == nullptr) {
      rows.push_back({.kind = RowKind::Input, .name = name, .type = anyType, .linked = true});
    }
  }
  return rows;
}

bool isSpare(const Row& row) {
  return row.kind == RowKind::Value && row.input->optional && row.input->growingGroup.empty() &&
         !mayNameNoFile(*row.input) && row.isEditable() &&
         row.text == valueText(row.input, row.input->initial);
}

bool isSocketRow(const Row& row) { return row.kind == RowKind::Input || row.isOutput(); }

// Inputs run down the left and outputs down the right. Returns where they end.
qreal placeSockets(std::vector<Row>& rows, qreal width) {
  qreal inputY = nodeHeaderHeight + gap;
  qreal outputY = inputY;
  for (Row& row : rows) {
    if (!isSocketRow(row)) continue;
    qreal& y = row.isOutput() ? outputY : inputY;
    row.rect = {row.isOutput() ? width / 2 : 0, y, width / 2, socketRowHeight};
    row.socket = {row.isOutput() ? width : 0, row.rect.center().y()};
    y += socketRowHeight;
  }
  return std::max(inputY, outputY);
}

bool showsPictures(const NodeSpec& spec) {
  return spec.isOutput && (spec.outputs.empty() || spec.outputs.front().type != "STRING");
}

// Each prompt, and the picture, is taller by `stretch`.
void placeRows(NodeShape& shape, qreal width, qreal stretch) {
  const qreal innerWidth = width - (2 * nodePadding);
  const bool takesLinks = shape.spec != nullptr && shape.spec->id != noteType;
  qreal y = placeSockets(shape.rows, width);
  for (Row& row : shape.rows) {
    if (isSocketRow(row)) continue;
    row.rect = {nodePadding, y + gap, innerWidth,
                row.isPrompt() ? promptHeight + stretch : fieldHeight};
    if (row.kind == RowKind::Value && (takesLinks || row.linked))
      row.socket = {0, row.rect.top() + (fieldHeight / 2)};
    y = row.rect.bottom();
  }
  if (shape.optionalValues > 0) {
    shape.moreButton = {nodePadding, y + 2, innerWidth, 18};
    y += 14;
  }
  if (shape.spec != nullptr && (showsPictures(*shape.spec) || shape.imageRow() != nullptr)) {
    shape.picture = {nodePadding, y + (2 * gap), innerWidth,
                     usualWidth - (2 * nodePadding) + stretch};
    y = shape.picture.bottom();
  }
  shape.size = {width, y + nodePadding};
}

// A loop's sockets differ only at the end of long names, so logic nodes widen to show them whole.
// Other nodes keep one width, which saved layouts count on.
qreal naturalWidth(const NodeShape& shape) {
  if (shape.spec == nullptr || !shape.spec->category.starts_with("logic")) return usualWidth;
  const QFontMetricsF metrics(theme::canvasFont());
  qreal width = usualWidth;
  for (const Row& row : shape.rows) {
    const qreal label = metrics.horizontalAdvance(row.label());
    if (isSocketRow(row)) {
      width = std::max(width, 2 * (label + 12));
    } else if (row.input != nullptr && row.input->kind == InputKind::Choice) {
      width = std::max(width, label + metrics.horizontalAdvance(row.text.left(60)) + 60);
    }
  }
  constexpr qreal widest = 340;
  return std::min(std::ceil(width), widest);
}

void placeOpen(NodeShape& shape, const Placement& place) {
  const qreal width =
      place.width > 0 ? std::clamp(place.width, leastWidth, longestSide) : naturalWidth(shape);
  placeRows(shape, width, 0);
  const auto stretchy =
      std::ranges::count_if(shape.rows, &Row::isPrompt) + (shape.picture.isNull() ? 0 : 1);
  if (stretchy == 0 || place.height <= 0) return;
  constexpr qreal leastStretch = -54;
  const qreal spare = std::min(place.height, longestSide) - shape.size.height();
  placeRows(shape, width, std::max(std::round(spare / static_cast<qreal>(stretchy)), leastStretch));
}

// All the inputs meet at one side, and all the outputs at the other.
void placeSmall(NodeShape& shape, QSizeF size) {
  shape.size = size;
  for (Row& row : shape.rows) {
    if (!isSocketRow(row) && !row.linked) continue;
    row.rect = {row.isOutput() ? size.width() / 2 : 0, 0, size.width() / 2, size.height()};
    row.socket = {row.isOutput() ? size.width() : 0, size.height() / 2};
  }
}

template <typename Test>
const Row* findRow(const std::vector<Row>& rows, const Test& test) {
  const auto found = std::ranges::find_if(rows, test);
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace

QString Row::label() const {
  const bool isInGroup =
      input != nullptr && !(input->growingGroup.empty() && input->shownFor.empty());
  const QString shown = toQt(isInGroup ? name.substr(name.rfind('.') + 1) : name);
  return kind == RowKind::Input && !text.isEmpty() ? shown + " = " + text.left(60) : shown;
}

QRectF Row::field() const { return isSeed() ? rect.adjusted(0, 0, -fieldHeight - gap, 0) : rect; }

QRectF Row::dice() const {
  return isSeed() ? QRectF(rect.right() - fieldHeight, rect.top(), fieldHeight, fieldHeight)
                  : QRectF();
}

QRectF NodeShape::foldButton() const {
  return form == NodeForm::Reroute ? QRectF() : QRectF(6, 4, 20, nodeHeaderHeight - 8);
}

QRectF NodeShape::enterButton() const {
  return isSubgraph ? QRectF(size.width() - 32, 4, 24, nodeHeaderHeight - 8) : QRectF();
}

QRectF NodeShape::resizeGrip() const {
  return form == NodeForm::Open ? QRectF(size.width() - 10, size.height() - 10, 14, 14) : QRectF();
}

QRectF NodeShape::paintButton() const {
  const Row* image = form == NodeForm::Open ? imageRow() : nullptr;
  // The mask painter makes holes, and an optional picture is a layer of strokes.
  if (image == nullptr || image->text.isEmpty() || mayNameNoFile(*image->input)) return {};
  return {picture.bottomRight() - QPointF(98, 30), QSizeF(92, 24)};
}

const Row* NodeShape::input(const std::string& name) const {
  return findRow(rows, [&](const Row& row) { return !row.isOutput() && row.name == name; });
}

const Row* NodeShape::output(int index) const {
  return findRow(rows, [&](const Row& row) { return row.isOutput() && row.output == index; });
}

const Row* NodeShape::seedControl(const std::string& name) const {
  return findRow(
      rows, [&](const Row& row) { return row.kind == RowKind::SeedControl && row.name == name; });
}

const Row* NodeShape::imageRow() const {
  return findRow(rows, [](const Row& row) {
    return row.isEditable() && row.input->kind == InputKind::ImageName;
  });
}

NodeShape shapeOf(const Node& node, const NodeSpec* spec, const Placement& place,
                  const Neighbourhood& around) {
  const std::string& typeTitle = spec != nullptr ? spec->title : node.type;
  NodeShape shape{.title = toQt(node.title.empty() ? typeTitle : node.title),
                  .spec = spec,
                  .mode = node.mode,
                  .isSubgraph = spec != nullptr && spec->category == "subgraphs",
                  .isUnused = around.isUnused,
                  .rows = rowsOf(node, spec, place, around)};
  if (!place.unknown.empty()) shape.color = toQt(nodeColor(place));
  shape.showsOptionalValues = around.showsOptionalValues;
  shape.optionalValues = static_cast<int>(std::ranges::count_if(shape.rows, isSpare));
  if (!shape.showsOptionalValues) std::erase_if(shape.rows, isSpare);
  if (node.type == rerouteType) {
    shape.form = NodeForm::Reroute;
    for (Row& row : shape.rows) row.type = typeIn(around.outputTypes, 0, anyType);
    placeSmall(shape, rerouteSize);
  } else if (place.collapsed) {
    shape.form = NodeForm::Collapsed;
    const qreal text =
        QFontMetricsF(theme::canvasFont(14, QFont::Medium)).horizontalAdvance(shape.title.left(60));
    const qreal width = std::ceil(text) + (shape.isSubgraph ? 68 : 46);
    placeSmall(shape, {std::clamp(width, 90.0, usualWidth), nodeHeaderHeight});
  } else {
    placeOpen(shape, place);
  }
  return shape;
}

QString describe(SeedControl control) {
  if (control == SeedControl::Fixed) return QCoreApplication::translate("Node", "fixed");
  if (control == SeedControl::Decrement) return QCoreApplication::translate("Node", "decrement");
  return control == SeedControl::Random ? QCoreApplication::translate("Node", "random")
                                        : QCoreApplication::translate("Node", "increment");
}

}  // namespace gesso::ui
