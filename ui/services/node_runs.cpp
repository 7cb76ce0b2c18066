#include "ui/services/node_runs.h"

#include <QPainter>
#include <algorithm>

#include "engine/graph/comparing_nodes.h"
#include "ui/document/qt_text.h"
#include "ui/services/runner.h"

namespace gesso::ui {
namespace {

// At one height, so that an upscaled picture and its original match.
QImage sideBySide(const QImage& left, const QImage& right) {
  if (left.isNull()) return right;
  constexpr int tallest = 1024;
  const int height = std::min(std::max(left.height(), right.height()), tallest);
  const QImage first = left.scaledToHeight(height, Qt::SmoothTransformation);
  const QImage second = right.scaledToHeight(height, Qt::SmoothTransformation);
  const int gap = std::max(height / 64, 1);
  QImage both(first.width() + gap + second.width(), height, QImage::Format_ARGB32_Premultiplied);
  both.fill(Qt::transparent);
  QPainter painter(&both);
  painter.drawImage(0, 0, first);
  painter.drawImage(first.width() + gap, 0, second);
  painter.end();
  return both;
}

bool isComparison(const Document& document, const NodeId& flatId) {
  const Node* node = findFlat(document.root(), flatId).node;
  return node != nullptr && comparesPictures(document.catalogue().find(node->type));
}

}  // namespace

NodeRuns::NodeRuns(const Document& document, const QueueLink& queue) : document_(document) {
  connect(&queue, &QueueLink::received, this, &NodeRuns::receive);
  connect(&document, &Document::rebuilt, this, &NodeRuns::forgetRemovedNodes);
  connect(&document, &Document::patched, this, [this](const Patch& patch) {
    if (std::ranges::any_of(patch.nodes, [](const auto& entry) { return !entry.second; }))
      forgetRemovedNodes();
  });
}

void NodeRuns::follow(QueueId id, std::set<NodeId> needed) {
  jobs_[id] = std::move(needed);
  forgetRemovedNodes();
  if (!running_) markQueued(id);
}

NodeRun NodeRuns::of(const NodeId& id) const {
  const NodeId flatId = document_.flatId(id);
  if (const auto own = nodes_.find(flatId); own != nodes_.end()) return own->second;
  NodeRun sum;
  const NodeId prefix = flatId + ":";
  for (auto inner = nodes_.lower_bound(prefix);
       inner != nodes_.end() && inner->first.starts_with(prefix); ++inner) {
    const NodeRun& run = inner->second;
    if (!run.picture.isNull() && (sum.picture.isNull() || run.phase == NodePhase::Running))
      sum.picture = run.picture;
    if (!run.writing.isEmpty() && (sum.writing.isEmpty() || run.phase == NodePhase::Running))
      sum.writing = run.writing;
    sum.phase = std::max(sum.phase, run.phase);
    sum.step += run.step;
    sum.steps += run.steps;
    sum.seconds += run.seconds;
    sum.peakBytes = std::max(sum.peakBytes, run.peakBytes);
  }
  return sum;
}

void NodeRuns::receive(QueueId id, const Event& event) {
  if (!jobs_.contains(id)) return;
  if (std::holds_alternative<JobStarted>(event)) {
    running_ = id;
    markQueued(id);
  } else if (const auto* started = std::get_if<NodeStarted>(&event)) {
    change(id, started->node, [&](NodeRun& run) {
      // Or a lone second picture would be put beside the last run's.
      if (run.phase == NodePhase::Queued && run.seconds == 0 &&
          isComparison(document_, started->node))
        run.picture = QImage();
      run.phase = NodePhase::Running;
    });
  } else if (const auto* progress = std::get_if<Progress>(&event)) {
    change(id, progress->node, [&](NodeRun& run) {
      run.step = progress->step;
      run.steps = progress->steps;
    });
  } else if (const auto* picture = std::get_if<Picture>(&event); picture && picture->index == 0) {
    if (const QImage image = imageOf(*picture); !image.isNull())
      change(id, picture->node, [&](NodeRun& run) { run.picture = image; });
  } else if (const auto* written = std::get_if<TextWritten>(&event)) {
    change(id, written->node, [&](NodeRun& run) { run.writing = toQt(written->text); });
  } else if (picture != nullptr && picture->index == 1 && isComparison(document_, picture->node)) {
    if (const QImage image = imageOf(*picture); !image.isNull())
      change(id, picture->node,
             [&](NodeRun& run) { run.picture = sideBySide(run.picture, image); });
  } else if (const auto* done = std::get_if<NodeFinished>(&event)) {
    change(id, done->node, [&](NodeRun& run) {
      const NodeRun earlier = done->isFirstCall ? NodeRun() : run;
      const NodePhase last =
          done->cached && earlier.seconds == 0 ? NodePhase::Cached : NodePhase::Done;
      run = {.phase = done->isLastCall ? last : NodePhase::Queued,
             .seconds = earlier.seconds + (done->cached ? 0 : done->seconds),
             .peakBytes = std::max(earlier.peakBytes, done->peakBytes),
             .picture = run.steps > 0 ? QImage() : run.picture,
             .writing = run.writing};
    });
  } else if (const auto* result = std::get_if<JobFinished>(&event)) {
    finish(id, *result);
  }
}

void NodeRuns::markQueued(QueueId id) {
  const std::set<NodeId>& needed = jobs_.at(id);
  for (const NodeId& flatId : needed) nodes_.try_emplace(flatId);
  std::set<NodeId> holders;
  for (auto& [flatId, run] : nodes_) {
    run = {.phase = needed.contains(flatId) ? NodePhase::Queued : NodePhase::Idle,
           .picture = run.picture};
    holders.insert(document_.holderOf(flatId));
  }
  announce(holders);
}

void NodeRuns::finish(QueueId id, JobFinished result) {
  if (running_ == id) running_.reset();
  std::set<NodeId> holders;
  for (auto& [flatId, run] : nodes_) {
    if (running_ || (run.phase != NodePhase::Running && run.phase != NodePhase::Queued)) continue;
    run = {.picture = run.phase == NodePhase::Queued ? run.picture : QImage()};
    holders.insert(document_.holderOf(flatId));
  }
  announce(holders);
  for (Problem& problem : result.problems) {
    if (problem.severity == Severity::Error && !jobs_.at(id).contains(problem.node))
      problem.node.clear();
    if (problem.severity == Severity::Error)
      change(id, problem.node, [](NodeRun& run) { run = {.phase = NodePhase::Failed}; });
  }
  jobs_.erase(id);
  emit finished(result);
}

void NodeRuns::forgetRemovedNodes() {
  const auto isGone = [&](const NodeId& id) {
    return findFlat(document_.root(), id).node == nullptr;
  };
  std::erase_if(nodes_, [&](const auto& entry) { return isGone(entry.first); });
  for (auto& [job, ids] : jobs_) std::erase_if(ids, isGone);
}

void NodeRuns::change(QueueId job, const NodeId& flatId,
                      const std::function<void(NodeRun&)>& edit) {
  if (!jobs_.at(job).contains(flatId)) return;
  edit(nodes_[flatId]);
  announce({document_.holderOf(flatId)});
}

void NodeRuns::announce(const std::set<NodeId>& holders) {
  for (const NodeId& holder : holders) {
    if (!holder.empty()) emit changed(holder);
  }
}

}  // namespace gesso::ui
