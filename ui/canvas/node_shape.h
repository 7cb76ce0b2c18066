#pragma once

#include <QRectF>
#include <QString>
#include <vector>

#include "engine/graph/graph.h"

namespace gesso::ui {

inline constexpr qreal nodeHeaderHeight = 30;
inline constexpr qreal nodePadding = 10;

enum class RowKind : std::uint8_t {
  Input,
  Output,
  Value,
  Unknown,  // A value that no declaration describes: shown and kept, but not edited.
};

struct Row {
  RowKind kind = RowKind::Input;
  std::string name;
  std::string type;
  std::string tooltip;
  const InputSpec* input = nullptr;
  int output = 0;
  bool linked = false;
  QString text;  // The value.
  QRectF rect;

  bool hasSocket() const { return kind == RowKind::Input || kind == RowKind::Output; }
  bool isSeed() const { return kind == RowKind::Value && input->kind == InputKind::Seed; }
  QPointF socket() const;
  // The value's box, and beside it a seed's button.
  QRectF field() const;
  QRectF dice() const;
};

// Where everything on a node is, with its top left corner at the origin.
struct NodeShape {
  QString title;
  const NodeSpec* spec = nullptr;
  std::vector<Row> rows;
  QRectF picture;  // An output node keeps room for its result, so that a run moves nothing.
  QSizeF size;

  QRectF header() const { return {0, 0, size.width(), nodeHeaderHeight}; }
  const Row* input(const std::string& name) const;
  const Row* output(int index) const;
};

// A node of an unknown type has no `spec`, and gets `outputsInUse` outputs.
NodeShape shapeOf(const Node& node, const NodeSpec* spec, int outputsInUse = 0);

}  // namespace gesso::ui
