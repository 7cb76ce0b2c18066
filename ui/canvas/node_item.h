#pragma once

#include <QCoreApplication>
#include <QGraphicsItem>

#include "engine/graph/problem.h"
#include "ui/canvas/node_shape.h"
#include "ui/canvas/problem_card.h"
#include "ui/services/node_run.h"

namespace gesso::ui {

inline constexpr qreal smallestZoomWithRows = 0.35;

// Paints one node. It holds no widgets and takes no events: the view does the editing.
class NodeItem : public QGraphicsItem {
  Q_DECLARE_TR_FUNCTIONS(NodeItem)

 public:
  explicit NodeItem(NodeId id);

  const NodeId& id() const { return id_; }
  const NodeShape& nodeShape() const { return shape_; }
  const NodeRun& run() const { return run_; }
  const QString& problemText() const { return problemCard_.text; }
  // "3 / 16", "cached", "1.2 s" or "failed".
  QString badge() const;
  // The node and its problems.
  QRectF extent() const { return body_ | problemCard_.rect; }

  void setShape(NodeShape shape);
  void setRun(NodeRun run);
  void setProblems(std::vector<Problem> problems);

  QRectF boundingRect() const override;
  QPainterPath shape() const override;
  void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

 protected:
  QVariant itemChange(GraphicsItemChange change, const QVariant& value) override;

 private:
  void arrange();
  void restack();
  QColor markOf(const Row& row) const;
  QColor problemColor() const;
  QColor headerColor() const;
  void paintFrame(QPainter& painter) const;
  void paintRun(QPainter& painter) const;
  void paintProblems(QPainter& painter) const;

  NodeId id_;
  NodeShape shape_;
  NodeRun run_;
  std::vector<Problem> problems_;
  QRectF body_;
  QRectF picture_;
  ProblemCard problemCard_;
};

}  // namespace gesso::ui
