#include "ui/canvas/problem_card.h"

#include <QCoreApplication>

#include "ui/canvas/painting.h"
#include "ui/document/qt_text.h"
#include "ui/theme/theme.h"

namespace gesso::ui {
namespace {

QString describe(std::span<const Problem> problems, const NodeShape& shape) {
  QStringList lines;
  QStringList loose;
  for (const Problem& problem : problems) {
    const Row* row = shape.input(problem.input);
    // A node that no output needs yet is still being wired, so one line covers its empty sockets.
    if (problem.severity == Severity::Warning && row != nullptr && row->hasSocket() &&
        !row->linked) {
      loose << toQt(problem.input);
    } else {
      lines << toQt(problem.input.empty() ? problem.message
                                          : problem.input + ": " + problem.message);
    }
  }
  if (!loose.isEmpty()) {
    lines << QCoreApplication::translate("Node", "Not connected yet: %1.").arg(loose.join(", "));
  }
  return lines.join('\n');
}

}  // namespace

QRectF ProblemCard::textRect() const { return rect.adjusted(nodePadding, 8, -nodePadding, 0); }

ProblemCard problemCardOf(std::span<const Problem> problems, const NodeShape& shape, qreal top) {
  const QString text = describe(problems, shape);
  if (text.isEmpty()) return {};
  const qreal width = shape.size.width();
  const qreal height = wrappedHeight(text, theme::canvasFont(), width - (2 * nodePadding));
  return {.text = text, .rect = {0, top + 5, width, height + 14}};
}

}  // namespace gesso::ui
