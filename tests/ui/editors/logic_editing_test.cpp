#include "tests/ui/studio.h"
#include "ui/document/edits/node_edits.h"

namespace gesso::test {

class LogicEditingTest : public QObject {
  Q_OBJECT

  // The labels of a node's inputs, with spaces between.
  static QString inputsOf(Studio& studio, const NodeId& id) {
    QStringList labels;
    for (const ui::Row& row : studio.item(id).nodeShape().rows) {
      if (!row.isOutput()) labels << row.label();
    }
    return labels.join(' ');
  }

 private slots:
  void aSwitchTakesTheTypeOfWhatItIsGiven() {
    const Home home;
    Studio studio;
    const NodeId id = studio.addNode(studio.emptySpot(), "If/Else");
    const auto shape = [&]() -> const ui::NodeShape& { return studio.item(id).nodeShape(); };
    QCOMPARE(shape().output(0)->type, "*");
    studio.drag(studio.output("2", 0), studio.socket(id, "on_false"));
    QCOMPARE(shape().output(0)->type, "CONDITIONING");
    QCOMPARE(shape().input("on_true")->shownType, "CONDITIONING");
    studio.drag(studio.output("4", 0), studio.socket(id, "on_true"));
    VERIFY_CONTAINS(studio.hint(), "on_true gets LATENT, but on_false gets CONDITIONING");
    QVERIFY(!shape().input("on_true")->linked);

    const NodeId next =
        ui::addNode(studio.window().document(),
                    {.type = "ComfySwitchNode", .inputs = {{"on_true", Link{id}}}}, {});
    ui::setInput(studio.window().document(), {id, "on_false"}, Link{"4"});
    QCOMPARE(studio.item(next).nodeShape().output(0)->type, "LATENT");
  }

  void theBranchThatIsNotChosenIsShownIdle() {
    const Home home;
    Studio studio;
    ui::Document& document = studio.window().document();
    const NodeId other = ui::addNode(document, {.type = "EmptyLatentImage"}, {-400, 0});
    const NodeId id = studio.addNode(studio.emptySpot(), "If/Else");
    ui::setInput(document, {id, "on_false"}, Link{"4"});
    ui::setInput(document, {id, "on_true"}, Link{other});
    ui::setInput(document, {"5", "latent_image"}, Link{id});
    QTRY_COMPARE(studio.item(other).badge(), "not chosen");
    QVERIFY(!studio.item("4").nodeShape().isUnused);
    studio.click(studio.input(id, "switch"));
    QTRY_VERIFY(studio.item("4").nodeShape().isUnused);
    QVERIFY(!studio.item(other).nodeShape().isUnused);
    QVERIFY(!studio.item(id).nodeShape().isUnused);
  }

  void inputsGrowAsTheyAreUsed() {
    const Home home;
    Studio studio;
    ui::Document& document = studio.window().document();
    const NodeId math = studio.addNode(studio.emptySpot(), "Math Expression");
    QCOMPARE(inputsOf(studio, math), "expression a");
    const NodeId size = ui::addNode(document, {.type = "ResolutionSelector"}, {-400, 0});
    ui::setInput(document, {math, "values.a"}, Link{size});
    ui::setInput(document, {math, "values.b"}, Value(8));
    QCOMPARE(inputsOf(studio, math), "expression a b = 8 c");
    QCOMPARE(studio.item(math).nodeShape().input("values.a")->shownType, "INT");
  }

  void aCustomCombosMenuHasItsOptions() {
    const Home home;
    Studio studio;
    const NodeId id = studio.addNode(studio.emptySpot(), "Custom Combo");
    studio.enter(id, "option1", "Quality");
    studio.enter(id, "option2", "Turbo");
    QCOMPARE(inputsOf(studio, id), "choice option1 option2 option3");
    studio.enter(id, "choice", "tur");
    QCOMPARE(studio.value(id, "choice"), "Turbo");
    QVERIFY(!studio.graph().nodes.at(id).inputs.contains("option4"));
  }

  void aLoopShowsTheInputsOfItsMode() {
    const Home home;
    Studio studio;
    const NodeId id = studio.addNode(studio.emptySpot(), "Start Loop");
    QCOMPARE(inputsOf(studio, id), "mode num_iterations parent_iteration initial_iteration_value");
    studio.enter(id, "mode", "List");
    QCOMPARE(inputsOf(studio, id), "mode list parent_iteration initial_iteration_value");
    QVERIFY(studio.item(id).nodeShape().input("mode.list")->isList);
    QVERIFY(!studio.item(id).nodeShape().input("parent_iteration")->isList);
  }

  void anotherFormatBringsItsOwnBitDepths() {
    const Home home;
    Studio studio;
    const NodeId id = studio.addNode(studio.emptySpot(), "SaveImageAdvanced");
    const auto depth = [&] { return studio.item(id).nodeShape().input("format.bit_depth")->text; };
    studio.enter(id, "format.bit_depth", "16-bit");
    QCOMPARE(depth(), "16-bit");
    studio.enter(id, "format", "avif");
    QCOMPARE(depth(), "auto");
  }
};

const Suite<LogicEditingTest> suite;

}  // namespace gesso::test

#include "logic_editing_test.moc"
