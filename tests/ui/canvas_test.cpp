#include <QWheelEvent>
#include <random>

#include "tests/ui/studio.h"

// In the self-test graph: 1 loader, 2 prompt, 3 negative, 4 latent, 5 sampler, 6 decode, 7 save.
namespace gesso::test {

class CanvasTest : public QObject {
  Q_OBJECT

  static void editAtRandom(Studio& studio, std::mt19937& random) {
    const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
    const auto anyNode = [&] {
      return std::next(studio.graph().nodes.begin(), below(studio.graph().nodes.size()))->first;
    };
    const auto anyRow = [&] {
      const NodeId id = anyNode();
      const auto& rows = studio.item(id).nodeShape().rows;
      const ui::Row& row = rows[below(rows.size())];
      return row.kind == ui::RowKind::Output ? studio.output(id, row.output)
                                             : studio.input(id, row.name);
    };
    const auto anywhere = [&] { return QPoint{20 + below(700), 20 + below(500)}; };
    const int choice = studio.graph().nodes.size() < 4 ? 0 : below(8);
    if (choice == 0) {
      const auto& specs = studio.window().document().catalogue().specs();
      studio.press(Qt::Key_Tab);
      studio.type(specs[below(specs.size())].id);
      studio.press(Qt::Key_Return);
      studio.drag(studio.header(studio.graph().nodes.rbegin()->first), anywhere());
    } else if (choice == 1) {
      studio.click(studio.header(anyNode()));
      studio.press(Qt::Key_Delete);
    } else if (choice == 2) {
      studio.doubleClick(studio.header(anyNode()));
      studio.type(std::to_string(below(100)));
    } else if (choice == 3) {
      studio.click(anyRow());
      studio.type(std::to_string(below(100)));
    } else if (choice == 4) {
      studio.press(Qt::Key_Z, Qt::ControlModifier);
    } else {
      const QPoint from = choice == 5 ? studio.header(anyNode()) : anyRow();
      studio.drag(from, choice == 6 ? anyRow() : anywhere());
    }
    studio.view().editors().finish();
    studio.press(Qt::Key_Escape);
    studio.press(Qt::Key_Period);
  }

 private slots:
  void everyWayOfAddingANodeWorks() {
    const Home home;
    Studio studio;
    studio.press(Qt::Key_N, Qt::ControlModifier);
    studio.addNode({40, 40}, "vae dec");
    studio.click({400, 40}, Qt::RightButton);
    studio.type("ksmplr");
    studio.press(Qt::Key_Return);
    studio.press(Qt::Key_Tab);
    studio.type("CheckpointLoaderSimple");
    studio.press(Qt::Key_Return);
    QCOMPARE(studio.graph().nodes.size(), 3);
    QCOMPARE(studio.graph().nodes.at("1").type, "VAEDecode");
    QCOMPARE(studio.graph().nodes.at("2").type, "KSampler");
    QCOMPARE(studio.graph().nodes.at("3").type, "CheckpointLoaderSimple");
  }

  void aNodeAddedAtTheEdgeComesIntoView() {
    const Home home;
    Studio studio;
    const QRect canvas = studio.view().viewport()->rect();
    const NodeId id = studio.addNode(canvas.bottomRight() - QPoint(8, 8), "KSampler");
    QVERIFY(canvas.contains(studio.header(id)));
    QVERIFY(canvas.contains(studio.input(id, "denoise")));
  }

  void aWrongLinkIsRefusedWithItsReason() {
    const Home home;
    Studio studio;
    const std::string before = studio.bytes();
    studio.drag(studio.output("1", 2), studio.input("5", "model"));
    VERIFY_CONTAINS(studio.hint(), "This input takes MODEL");
    studio.drag(studio.output("5", 0), studio.input("5", "latent_image"));
    VERIFY_CONTAINS(studio.hint(), "cycle");
    studio.drag(studio.input("5", "positive"), studio.input("6", "vae"));
    VERIFY_CONTAINS(studio.hint(), "gives CONDITIONING");
    QVERIFY(studio.view().graphScene().wire({"5", "positive"})->isVisible());
    QCOMPARE(studio.bytes(), before);
  }

  void aLinkIsDraggedOffOrElsewhereInOneStep() {
    const Home home;
    Studio studio;
    const std::string before = studio.bytes();
    studio.drag(studio.input("5", "positive"), studio.input("5", "negative"));
    const Node& sampler = studio.graph().nodes.at("5");
    QVERIFY(sampler.link("positive") == nullptr);
    QCOMPARE(sampler.link("negative")->node, "2");
    AWAIT(studio.problems("5").starts_with("positive: Nothing is connected"));
    studio.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(studio.bytes(), before);
    AWAIT(studio.problems("5").empty());

    studio.drag(studio.input("5", "model"), studio.emptySpot());
    QVERIFY(sampler.link("model") == nullptr);
    QVERIFY(studio.view().graphScene().wire({"5", "model"}) == nullptr);
  }

  void aWireDroppedOnNothingOffersNodesThatFit() {
    const Home home;
    Studio studio;
    studio.drag(studio.output("4", 0), studio.emptySpot());
    studio.press(Qt::Key_Return);
    const Node& added = studio.graph().nodes.at("8");
    const Link* link = added.link(added.type == "KSampler" ? "latent_image" : "samples");
    QVERIFY(link != nullptr && link->node == "4");
  }

  void boxSelectedNodesMoveTogetherInOneStep() {
    const Home home;
    Studio studio;
    const std::string before = studio.bytes();
    const auto gap = [&] { return studio.item("3").pos() - studio.item("2").pos(); };
    const QPointF gapBefore = gap();
    studio.drag(studio.header("2") - QPoint(0, 30), studio.header("3"), Qt::ControlModifier);
    QCOMPARE(studio.view().graphScene().selectedNodes(), (std::set<NodeId>{"2", "3"}));
    const QPoint to = studio.header("2") + QPoint(40, 20);
    studio.drag(studio.header("2"), to);
    QVERIFY((studio.header("2") - to).manhattanLength() <= 2);
    QCOMPARE(gap(), gapBefore);
    studio.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(studio.bytes(), before);
  }

  void aProblemIsNotHiddenByTheNodeBelow() {
    const Home home;
    Studio studio;
    for (const char* id : {"2", "3"}) studio.drag(studio.input(id, "clip"), studio.emptySpot());
    AWAIT(!studio.problems("2").empty() && !studio.problems("3").empty());
    const auto inFront = [&] {
      const QRectF overlap =
          studio.item("2").sceneBoundingRect() & studio.item("3").sceneBoundingRect();
      const ui::NodeItem* item = studio.view().graphScene().hitAt(overlap.center()).node;
      return item != nullptr ? item->id() : "";
    };
    QCOMPARE(inFront(), "2");
    const QPoint pitch = studio.header("3") - studio.header("2");
    studio.drag(studio.header("2"), studio.header("3") + pitch);
    studio.press(Qt::Key_Escape);
    QCOMPARE(inFront(), "3");
  }

  void deletingANodeDropsItsLinksAndParameters() {
    const Home home;
    Studio studio;
    const std::string before = studio.bytes();
    studio.click(studio.header("2"));
    studio.press(Qt::Key_Delete);
    QVERIFY(studio.graph().find("2") == nullptr);
    QVERIFY(studio.graph().nodes.at("5").link("positive") == nullptr);
    QVERIFY(!studio.graph().parameters.contains("prompt"));
    QVERIFY(studio.graph().parameters.contains("seed"));
    studio.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(studio.bytes(), before);
    QVERIFY(studio.view().graphScene().wire({"5", "positive"}) != nullptr);
  }

  void panZoomAndFitChangeOnlyTheView() {
    const Home home;
    Studio studio;
    const QPoint fitted = studio.header("5");
    const qreal zoom = studio.view().zoom();
    QWheelEvent wheel(fitted, fitted, {}, {0, 360}, {}, {}, Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(studio.view().viewport(), &wheel);
    QVERIFY(studio.view().zoom() > zoom);
    const QPoint zoomed = studio.header("5");
    QVERIFY((zoomed - fitted).manhattanLength() <= 3);
    studio.drag(studio.emptySpot(), studio.emptySpot() + QPoint(90, -50));
    QCOMPARE(studio.header("5"), zoomed + QPoint(90, -50));
    studio.press(Qt::Key_Period);
    QVERIFY((studio.header("5") - fitted).manhattanLength() <= 2);
    QVERIFY(!studio.window().isWindowModified());
  }

  void undoingRandomEditsGivesTheSameBytes() {
    const Home home;
    Studio studio;
    const std::string before = studio.bytes();
    std::mt19937 random(7);
    for (int edit = 0; edit < 150; ++edit) editAtRandom(studio, random);
    const std::string after = studio.bytes();
    const int steps = studio.window().document().undoStack().index();
    QVERIFY(steps > 40);
    for (int step = 0; step < steps; ++step) studio.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(studio.bytes(), before);
    QVERIFY(!studio.window().isWindowModified());
    for (int step = 0; step < steps; ++step) studio.press(Qt::Key_Y, Qt::ControlModifier);
    QCOMPARE(studio.bytes(), after);
  }
};

const Suite<CanvasTest> canvasSuite;

}  // namespace gesso::test

#include "canvas_test.moc"
