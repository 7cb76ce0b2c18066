#include "ui/canvas/node_shape.h"

#include <algorithm>

#include "ui/document/qt_text.h"

namespace gesso::ui {
namespace {

constexpr qreal nodeWidth = 234;
constexpr qreal socketRowHeight = 22;
constexpr qreal fieldHeight = 24;
constexpr qreal promptHeight = 88;
constexpr qreal gap = 4;

QString valueText(const InputSpec* input, const Value& value) {
  QString text = toQt(value.toString());
  const bool isReal = input != nullptr && input->kind == InputKind::Real;
  bool looksWhole = false;
  if (isReal) text.toLongLong(&looksWhole);
  return looksWhole ? text + ".0" : text;
}

std::vector<Row> rowsOf(const Node& node, const NodeSpec* spec, int outputsInUse) {
  std::vector<Row> rows;
  if (spec != nullptr) {
    for (const InputSpec& input : spec->inputs) {
      const bool linked = node.link(input.name) != nullptr;
      const bool isSocket = linked || input.kind == InputKind::Socket;
      rows.push_back({.kind = isSocket ? RowKind::Input : RowKind::Value,
                      .name = input.name,
                      .type = input.type,
                      .tooltip = input.tooltip,
                      .input = &input,
                      .linked = linked,
                      .text = isSocket ? QString() : valueText(&input, node.value(input))});
    }
    for (int index = 0; const OutputSpec& output : spec->outputs) {
      rows.push_back({.kind = RowKind::Output,
                      .name = output.name,
                      .type = output.type,
                      .tooltip = output.tooltip,
                      .output = index++});
    }
  }
  for (int index = 0; spec == nullptr && index < outputsInUse; ++index) {
    rows.push_back({.kind = RowKind::Output, .name = std::to_string(index), .output = index});
  }
  for (const auto& [name, binding] : node.inputs) {
    if (spec != nullptr && spec->input(name) != nullptr) continue;
    if (const auto* value = std::get_if<Value>(&binding)) {
      rows.push_back({.kind = RowKind::Unknown, .name = name, .text = valueText(nullptr, *value)});
    } else {
      rows.push_back({.kind = RowKind::Input, .name = name, .linked = true});
    }
  }
  return rows;
}

// Inputs run down the left and outputs down the right. Returns where they end.
qreal placeSockets(std::vector<Row>& rows) {
  qreal inputY = nodeHeaderHeight + gap;
  qreal outputY = inputY;
  for (Row& row : rows) {
    if (!row.hasSocket()) continue;
    const bool isInput = row.kind == RowKind::Input;
    qreal& y = isInput ? inputY : outputY;
    row.rect = {isInput ? 0 : nodeWidth / 2, y, nodeWidth / 2, socketRowHeight};
    y += socketRowHeight;
  }
  return std::max(inputY, outputY);
}

}  // namespace

QPointF Row::socket() const {
  return {kind == RowKind::Output ? rect.right() : rect.left(), rect.center().y()};
}

QRectF Row::field() const { return isSeed() ? rect.adjusted(0, 0, -fieldHeight - gap, 0) : rect; }

QRectF Row::dice() const {
  return isSeed() ? QRectF(rect.right() - fieldHeight, rect.top(), fieldHeight, fieldHeight)
                  : QRectF();
}

const Row* NodeShape::input(const std::string& name) const {
  const auto found = std::ranges::find_if(
      rows, [&](const Row& row) { return row.kind != RowKind::Output && row.name == name; });
  return found == rows.end() ? nullptr : &*found;
}

const Row* NodeShape::output(int index) const {
  const auto found = std::ranges::find_if(
      rows, [&](const Row& row) { return row.kind == RowKind::Output && row.output == index; });
  return found == rows.end() ? nullptr : &*found;
}

NodeShape shapeOf(const Node& node, const NodeSpec* spec, int outputsInUse) {
  const std::string& typeTitle = spec != nullptr ? spec->title : node.type;
  NodeShape shape{.title = toQt(node.title.empty() ? typeTitle : node.title),
                  .spec = spec,
                  .rows = rowsOf(node, spec, outputsInUse)};
  constexpr qreal innerWidth = nodeWidth - (2 * nodePadding);
  qreal y = placeSockets(shape.rows);
  for (Row& row : shape.rows) {
    if (row.hasSocket()) continue;
    const bool isPrompt = row.input != nullptr && row.input->multiline;
    row.rect = {nodePadding, y + gap, innerWidth, isPrompt ? promptHeight : fieldHeight};
    y = row.rect.bottom();
  }
  if (spec != nullptr && spec->isOutput) {
    shape.picture = {nodePadding, y + (2 * gap), innerWidth, innerWidth};
    y = shape.picture.bottom();
  }
  shape.size = {nodeWidth, y + nodePadding};
  return shape;
}

}  // namespace gesso::ui
