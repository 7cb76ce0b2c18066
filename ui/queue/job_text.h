#pragma once

#include <QString>

#include "ui/services/queue_link.h"

// How the queue is put into words.
namespace gesso::ui {

// "8 s", "3 min 20 s", "2 h 5 min": no finer than a forecast deserves.
QString roughDuration(double seconds);

// "Step 4 of 20 · 12 s left", "Held", "Done in 3 s".
QString statusOf(const QueueLink& queue, const QueuedJob& job);
// A run's seed and prompt, on one line.
QString subjectOf(const GraphSummary& summary);
// "3 jobs · 2 min left".
QString summaryOf(const QueueLink& queue);

}  // namespace gesso::ui
