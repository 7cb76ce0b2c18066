#include "tests/engine/support/edited_graphs.h"

namespace gesso::test {

// NodeParityTest holds the boxes and their table to ComfyUI's.
class LayoutTest : public QObject {
  Q_OBJECT
  const ModelsFolder models_{};

  static Graph graphOf(const std::string& boxes) {
    Graph graph;
    graph.nodes["boxes"] = {
        .type = "CreateBoundingBoxes",
        .inputs = {{"width", 2048}, {"height", 256}, {"editor_state", Value(boxes)}}};
    return graph;
  }

 private slots:
  void thePreviewOutlinesAndNumbersEachBox() {
    const Tensor preview =
        models_.result(graphOf("[{\"x\": 200, \"y\": 40, \"width\": 400, \"height\": 100, "
                               "\"metadata\": {\"palette\": [\"#0000ff\"]}}, "
                               "{\"x\": 2000, \"y\": 200, \"width\": 900, \"height\": 900}]"),
                       "boxes");
    QCOMPARE(preview.shape(), (Shape{1, 128, 1024, 3}));
    const std::vector<float> values = ops::toFloats(preview);
    const auto levelsAt = [&](int x, int y) {
      std::vector<long> levels(3);
      for (int i = 0; i < 3; ++i) levels[i] = std::lrint(255 * values.at(3 * (1024 * y + x) + i));
      return levels;
    };
    using Levels = std::vector<long>;
    QCOMPARE(levelsAt(200, 20), (Levels{0, 0, 255}));
    QCOMPARE(levelsAt(300, 70), (Levels{0, 0, 255}));
    QCOMPARE(levelsAt(200, 45), (Levels{32, 32, 32}));
    QCOMPARE(levelsAt(301, 70), (Levels{32, 32, 32}));
    // The stem of the figure 1.
    QCOMPARE(levelsAt(104, 26), (Levels{255, 255, 255}));
    // The second is cut off at the canvas's edge.
    QCOMPARE(levelsAt(1023, 127), (Levels{140, 140, 140}));
  }

  void aFaultyBoxIsNamed_data() {
    QTest::addColumn<QByteArray>("boxes");
    QTest::addColumn<QByteArray>("message");
    const auto row = [](const char* boxes, const char* message) {
      QTest::newRow(message) << QByteArray(boxes) << QByteArray(message);
    };
    row("[3]", "Box 1 has no x");
    row("[{\"bbox\": [0, 0, 1, 1]}, {\"x\": 1, \"y\": 2, \"width\": 3}]", "Box 2 has no height");
    row("[{\"x\": \"left\", \"y\": 2, \"width\": 3, \"height\": 4}]", "for a coordinate");
    row("[{\"x\": 1e300, \"y\": 2, \"width\": 3, \"height\": 4}]", "Give it numbers of pixels");
    row("[{\"bbox\": [1, 2, 3]}]", "The bbox of element 1 is not four numbers");
  }
  void aFaultyBoxIsNamed() {
    QFETCH(const QByteArray, boxes);
    QFETCH(const QByteArray, message);
    const Outcome outcome = models_.run(graphOf(boxes.toStdString())).outcome;
    QCOMPARE(outcome.report.status, JobStatus::BadInput);
    VERIFY_CONTAINS(outcome.messages(), message.toStdString());
    QCOMPARE(outcome.report.problems.at(0).input, "editor_state");
  }
};

const Suite<LayoutTest> layoutSuite;

}  // namespace gesso::test

#include "layout_test.moc"
