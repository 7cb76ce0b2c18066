#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/graph/coerce.h"
#include "engine/imaging/output_names.h"
#include "engine/interop/graph_files/graph_file.h"
#include "nodes/registry.h"
#include "tests/support/suite.h"

namespace gesso::test {

class NodesTest : public QObject {
  Q_OBJECT
  const NodeRegistry registry_ = nodes::builtinRegistry();

 private slots:
  void everyNodeIsWhollyDeclared_data() {
    QTest::addColumn<int>("unused");
    for (const std::string& id : registry_.catalogue().ids()) QTest::newRow(id.c_str()) << 0;
  }

  void everyNodeIsWhollyDeclared() {
    const NodeSpec& spec = *registry_.catalogue().find(QTest::currentDataTag());
    QVERIFY(!spec.title.empty() && !spec.category.empty() && spec.summary.ends_with('.'));
    QVERIFY(spec.isOutput || !spec.outputs.empty());
    for (const InputSpec& input : spec.inputs) {
      QVERIFY2(input.tooltip.ends_with('.'), input.name.c_str());
      if (input.kind == InputKind::Socket || input.kind == InputKind::ModelName ||
          input.kind == InputKind::ImageName)
        continue;
      QVERIFY2(coerce(input, input.initial) == input.initial, input.name.c_str());
    }
    for (const OutputSpec& output : spec.outputs)
      QVERIFY2(output.tooltip.ends_with('.'), output.name.c_str());

    const Graph graph{.nodes = {{"1", freshNode(spec)}}};
    QVERIFY(parseGraph(serializeGraph(graph), "fresh") == graph);
    QVERIFY(*parseNodeCatalogue(serializeNodeCatalogue(NodeCatalogue({spec}))).find(spec.id) ==
            spec);
  }

  void outputNamesAreExpandedAndConfined() {
    constexpr std::time_t midJuly2001 = 995'000'000;
    const auto expand = [](const char* prefix) {
      return expandOutputName(prefix, {640, 480, 2, midJuly2001}).string();
    };
    QCOMPARE(expand("%year%-%month%\\fox %width%x%height%_%batch_num%"), "2001-07/fox 640x480_2");
    QCOMPARE(expand("100%s {} 猫"), "100%s {} 猫");
    QCOMPARE(expand("%date:yyyy-MM%/day %date:yy.M% %date:"), "2001-07/day 01.7 %date:");
    QCOMPARE(expand(""), "gesso");
    QCOMPARE(expand("folder/"), "folder/gesso");
    VERIFY_CONTAINS(errorOf([&] { expand("a/../../b"); }), "outside the output folder");
  }

  void outputsAreNumberedAfterThoseThere() {
    const ScratchFolder out;
    QCOMPARE(numberedNames(out / "fox", ".png")(0), "fox_00001.png");
    writeFileAtomically(out / "fox_00041_.png", "from ComfyUI");
    writeFileAtomically(out / "foxy_00099.png", "another name");
    QCOMPARE(numberedNames(out / "fox", ".png")(0), "fox_00042.png");
  }
};

const Suite<NodesTest> suite;

}  // namespace gesso::test

#include "nodes_test.moc"
