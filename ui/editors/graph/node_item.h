#pragma once

#include <QCoreApplication>
#include <QGraphicsItem>

#include "engine/jobs/protocol/forecast.h"
#include "ui/editors/graph/face_cache.h"
#include "ui/editors/graph/node_painter.h"
#include "ui/services/node_run.h"

namespace gesso::ui {

inline constexpr qreal smallestZoomWithRows = 0.3;

// Paints one node. It holds no widgets and takes no events: the view does the editing.
class NodeItem : public QGraphicsItem {
  Q_DECLARE_TR_FUNCTIONS(NodeItem)

 public:
  NodeItem(NodeId id, DrawingBudget& budget) : id_(std::move(id)), budget_(budget) {}

  const NodeId& id() const { return id_; }
  const NodeFace& face() const { return face_; }
  const NodeShape& nodeShape() const { return face_.shape; }
  const NodeRun& run() const { return run_; }
  const std::optional<NodeForecast>& forecast() const { return forecast_; }
  // "3 / 16", "cached", "1.2 s · 840 MiB" or "failed".
  QString badge() const;
  QString forecastBadge() const;
  // The node and its problems.
  QRectF extent() const { return face_.body | face_.card.rect; }
  // Where it shows the end of what it is writing. Null if it has written nothing.
  const QRectF& writingRect() const { return writingRect_; }
  // The node alone, in the scene.
  QRectF frame() const { return {pos(), face_.shape.size}; }

  void place(QPointF position);
  void setShape(NodeShape shape);
  // Unlike setShape(), it leaves the rows that an open editor or a gesture refers to.
  void setUnused(bool isUnused);
  void setRun(NodeRun run);
  void setInputImage(const QImage& image);
  void setProblems(std::vector<Problem> problems);
  const QString& problemText() const { return card_.text; }
  // Where its problems would be, in the scene.
  QRectF roomForProblems() const { return card_.rect.translated(pos()); }
  // They would cover another node, so they show only while it is selected.
  void setCrowded(bool crowded);
  void setForecast(std::optional<NodeForecast> forecast);
  void setPicked(bool picked);
  void restyle();

  QRectF boundingRect() const override { return bounds_; }
  void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

 private:
  bool hidesProblems() const { return crowded_ && !picked_; }
  void arrange();
  void restack();
  void paintBlock(QPainter& painter) const;
  void paintFarTitle(QPainter& painter);
  void paintWriting(QPainter& painter) const;
  void paintStatus(QPainter& painter) const;

  NodeId id_;
  DrawingBudget& budget_;
  NodeFace face_;
  ProblemCard card_;
  FaceCache cache_;
  FaceCache farTitle_;
  NodeRun run_;
  std::optional<NodeForecast> forecast_;
  QRectF writingRect_;
  QRectF bounds_;
  bool picked_ = false;
  bool crowded_ = false;
};

}  // namespace gesso::ui
