#pragma once

#include <QImage>
#include <QString>
#include <cstdint>

namespace gesso::ui {

// Of two, the later is the one that a subgraph's node shows.
enum class NodePhase : std::uint8_t { Idle, Cached, Done, Queued, Running, Failed };

// What the latest run did with a node.
struct NodeRun {
  NodePhase phase = NodePhase::Idle;
  int step = 0;
  int steps = 0;
  double seconds = 0;
  std::uint64_t peakBytes = 0;
  QImage picture;   // A preview while it samples, or an output's result.
  QString writing;  // What a language model has written so far.
};

// "40 ms", "3.2 s", "2 min 5 s".
inline QString formatDuration(double seconds) {
  if (seconds < 0.9995) return QString("%1 ms").arg(qRound(seconds * 1000));
  if (seconds < 59.95) return QString("%1 s").arg(seconds, 0, 'f', 1);
  return QString("%1 min %2 s").arg(qRound(seconds) / 60).arg(qRound(seconds) % 60);
}

}  // namespace gesso::ui
