#include "ui/services/runner.h"

#include <ranges>

#include "ui/document/qt_text.h"

namespace gesso::ui {
namespace {

QImage imageOf(const Picture& picture) {
  const qsizetype rowBytes = qsizetype{3} * picture.width;
  if (picture.rgb.empty() || std::ssize(picture.rgb) != rowBytes * picture.height) return {};
  return QImage(reinterpret_cast<const uchar*>(picture.rgb.data()), picture.width, picture.height,
                rowBytes, QImage::Format_RGB888)
      .convertToFormat(QImage::Format_RGB32);
}

}  // namespace

Runner::Runner(const Document& document, ClientOptions options)
    : document_(document), client_(std::move(options), [this](const Event& event) {
        QMetaObject::invokeMethod(
            this, [this, event] { std::visit([this](const auto& held) { handle(held); }, event); },
            Qt::QueuedConnection);
      }) {
  connect(&document, &Document::wasReset, this, [this] {
    nodes_.clear();
    for (auto& [job, ids] : jobs_) ids.clear();
  });
  connect(&document, &Document::nodeErased, this, [this](const NodeId& id) {
    nodes_.erase(id);
    for (auto& [job, ids] : jobs_) ids.erase(id);
  });
}

void Runner::submit(Job job) {
  std::set<NodeId> ids;
  for (const auto& [id, node] : job.graph.nodes) {
    if (document_.graph().find(id) != nullptr) ids.insert(id);
  }
  job.wantsPixels = true;
  setPaused(false);
  if (!engineIsReady_) emit activityChanged(tr("Starting the engine…"), 0);
  jobs_[client_.submit(std::move(job))] = std::move(ids);
  emit jobsChanged();
}

void Runner::cancelAll() {
  if (jobs_.empty()) return;
  emit activityChanged(tr("Cancelling…"), 0);
  // Newest first, so that none starts when the one before it stops.
  for (const auto& [job, ids] : std::views::reverse(jobs_)) client_.cancel(job);
}

void Runner::setPaused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  client_.setPaused(paused);
  if (!paused)
    emit activityChanged(jobs_.empty() ? tr("Ready") : tr("Starting the engine…"), share_);
  emit pausedChanged(paused);
}

void Runner::handle(const EngineReady& event) {
  engineIsReady_ = true;
  emit engineReady(event);
}

void Runner::handle(const EngineStopped& event) {
  engineIsReady_ = false;
  emit engineStopped(toQt(event.message));
}

void Runner::handle(const MemoryUse& event) {
  if (event == MemoryUse{}) {
    engineIsReady_ = false;
    if (paused_)
      emit activityChanged(tr("Paused, with all memory freed"), jobs_.empty() ? 0 : share_);
  }
  emit memoryMeasured(event);
}

void Runner::handle(const JobStarted& /*event*/) {
  computedSomething_ = false;
  share_ = 0;
  for (auto& [id, run] : nodes_) {
    run = {.picture = run.picture};
    emit nodeChanged(id, run);
  }
  emit activityChanged(tr("Running…"), 0);
  emit jobStarted();
}

void Runner::handle(const NodeStarted& event) {
  const NodeSpec* spec = isInDocument(event.job, event.node) ? document_.spec(event.node) : nullptr;
  if (spec == nullptr || !spec->isOutput) computedSomething_ = true;
  emit activityChanged(spec != nullptr ? toQt(spec->title) + "…" : tr("Running…"), share_);
  change(event.job, event.node, [](NodeRun& run) { run.phase = NodePhase::Running; });
}

void Runner::handle(const Progress& event) {
  QString activity = tr("Step %1 of %2").arg(event.step).arg(event.steps);
  const double left = event.secondsPerStep * (event.steps - event.step);
  if (left >= 1) activity += tr(" · %1 left").arg(formatDuration(left));
  share_ = static_cast<double>(event.step) / std::max(event.steps, 1);
  emit activityChanged(activity, share_);
  change(event.job, event.node, [&](NodeRun& run) {
    run.step = event.step;
    run.steps = event.steps;
  });
}

void Runner::handle(const Picture& event) {
  const QImage image = imageOf(event);
  if (image.isNull()) return;
  if (event.index == 0) change(event.job, event.node, [&](NodeRun& run) { run.picture = image; });
  if (!event.isPreview) {
    emit resultArrived(image, toQt(event.path));
  } else if (event.index == 0) {
    emit previewArrived(image);
  }
}

void Runner::handle(const NodeFinished& event) {
  change(event.job, event.node, [&](NodeRun& run) {
    run = {.phase = event.cached ? NodePhase::Cached : NodePhase::Done,
           .seconds = event.seconds,
           .picture = run.steps > 0 ? QImage() : run.picture};
  });
}

void Runner::handle(JobFinished event) {
  // A job that is cancelled while it waits ends before the running one, and has touched no node.
  const bool wasFirst = !jobs_.empty() && jobs_.begin()->first == event.job;
  for (auto& [id, run] : nodes_) {
    if (!wasFirst || run.phase != NodePhase::Running) continue;
    run = {};
    emit nodeChanged(id, run);
  }
  for (Problem& problem : event.problems) {
    if (!isInDocument(event.job, problem.node)) problem.node.clear();
    if (problem.severity != Severity::Error) continue;
    change(event.job, problem.node, [](NodeRun& run) { run = {.phase = NodePhase::Failed}; });
  }
  jobs_.erase(event.job);
  if (wasFirst) emit activityChanged(outcome(event), 0);
  emit jobsChanged();
  emit jobFinished(event);
}

bool Runner::isInDocument(JobId job, const NodeId& id) const {
  const auto found = jobs_.find(job);
  return found != jobs_.end() && found->second.contains(id);
}

void Runner::change(JobId job, const NodeId& id, const std::function<void(NodeRun&)>& edit) {
  if (!isInDocument(job, id)) return;
  edit(nodes_[id]);
  emit nodeChanged(id, nodes_[id]);
}

QString Runner::outcome(const JobFinished& event) const {
  if (event.status == JobStatus::Cancelled) return tr("Cancelled");
  if (event.status != JobStatus::Done) return tr("The run failed");
  if (!computedSomething_) return tr("Nothing changed. Roll the dice for a new seed.");
  return tr("Done in %1").arg(formatDuration(event.seconds));
}

}  // namespace gesso::ui
