#pragma once

#include <QObject>
#include <set>

#include "engine/client/client.h"
#include "ui/document/document.h"
#include "ui/services/node_run.h"

namespace gesso::ui {

// Sends jobs to the engine, and turns its events into signals on the GUI thread.
class Runner : public QObject {
  Q_OBJECT

 public:
  Runner(const Document& document, ClientOptions options);

  void submit(Job job);
  // The running job, and those that wait.
  void cancelAll();
  // Frees all of the engine's memory. A run goes on from its last step afterwards.
  void setPaused(bool paused);

  int unfinishedJobs() const { return static_cast<int>(jobs_.size()); }
  int workerProcessId() const { return client_.workerProcessId(); }

 signals:
  void engineReady(const gesso::EngineReady& engine);
  void engineStopped(const QString& message);
  void memoryMeasured(const gesso::MemoryUse& memory);
  // One line on what the engine is doing, and how far it is from 0 to 1.
  void activityChanged(const QString& activity, double share);
  void jobsChanged();
  void pausedChanged(bool paused);
  void jobStarted();
  void nodeChanged(const gesso::NodeId& id, const gesso::ui::NodeRun& run);
  void previewArrived(const QImage& preview);
  void resultArrived(const QImage& picture, const QString& path);
  // A problem names a node only if the document still has that node.
  void jobFinished(const gesso::JobFinished& result);

 private:
  void handle(const EngineReady& event);
  void handle(const EngineStopped& event);
  void handle(const MemoryUse& event);
  void handle(const JobStarted& event);
  void handle(const NodeStarted& event);
  void handle(const Progress& event);
  void handle(const Picture& event);
  void handle(const NodeFinished& event);
  void handle(const Forecast& /*event*/) {}
  void handle(JobFinished event);
  // The client keeps these two to itself.
  void handle(const ResumePoint& /*event*/) {}
  void handle(const Heartbeat& /*event*/) {}

  bool isInDocument(JobId job, const NodeId& id) const;
  void change(JobId job, const NodeId& id, const std::function<void(NodeRun&)>& edit);
  QString outcome(const JobFinished& event) const;

  const Document& document_;
  // For each unfinished job, its nodes that are still in the document: editing goes on during a
  // run, and an id may come to mean another node.
  std::map<JobId, std::set<NodeId>> jobs_;
  std::map<NodeId, NodeRun> nodes_;
  bool engineIsReady_ = false;
  bool paused_ = false;
  bool computedSomething_ = false;
  double share_ = 0;
  Client client_;  // Last: its thread posts to this object.
};

}  // namespace gesso::ui
