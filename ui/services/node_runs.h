#pragma once

#include <QObject>
#include <set>

#include "ui/document/document.h"
#include "ui/services/node_run.h"
#include "ui/services/queue_link.h"

namespace gesso::ui {

// What the jobs of one document did with its nodes.
class NodeRuns : public QObject {
  Q_OBJECT

 public:
  NodeRuns(const Document& document, const QueueLink& queue);

  // `needed` has the ids of a run.
  void follow(QueueId id, std::set<NodeId> needed);
  bool hasJobs() const { return !jobs_.empty(); }
  // For a node of the open graph. One that stands for a subgraph sums up the nodes inside.
  NodeRun of(const NodeId& id) const;

 signals:
  void changed(const gesso::NodeId& id);
  // A problem names a node only if the document still has that node.
  void finished(const gesso::JobFinished& result);

 private:
  void receive(QueueId id, const Event& event);
  void markQueued(QueueId id);
  void finish(QueueId id, JobFinished result);
  void forgetRemovedNodes();
  void change(QueueId job, const NodeId& flatId, const std::function<void(NodeRun&)>& edit);
  void announce(const std::set<NodeId>& holders);

  const Document& document_;
  // For each unfinished job, the nodes that it needs and that are still in the document: editing
  // goes on during a run, and an id may come to mean another node.
  std::map<QueueId, std::set<NodeId>> jobs_;
  std::optional<QueueId> running_;
  std::map<NodeId, NodeRun> nodes_;  // By the ids of a run.
};

}  // namespace gesso::ui
