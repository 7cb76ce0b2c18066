#include "ui/library/model_offer.h"

#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QTreeWidget>

#include "engine/core/text.h"
#include "engine/interop/graph_files/graph_file.h"
#include "engine/library/downloads/download_lock.h"
#include "engine/os/locations.h"
#include "tests/engine/library/downloads/fake_hub.h"
#include "tests/support/linked_graph.h"
#include "tests/ui/studio.h"

namespace gesso::test {
namespace {

// A graph that needs toy.safetensors, and a loopback hub that has it: the self-test model, renamed.
struct ToyHub {
  ToyHub() {
    writeFileAtomically(home / "catalogue.json",
                        formatted(R"({{"models": [{{
        "name": "toy", "title": "Toy <b>1</b>", "summary": "", "licence": "Toy licence",
        "repository": "{}", "kind": "checkpoints", "model": "toy.safetensors",
        "files": [{{"source": "toy.safetensors", "target": "checkpoints/toy.safetensors",
                    "bytes": {}, "sha256": "{}"}}]}}]}})",
                                  FakeHub::repository, weights.size(), sha256Of(weights)));
    writeFileAtomically(
        graph, replaceAll(readFile(helloGraph(), 1 << 20), selfTestModelName, "toy.safetensors"));
  }

  Home home;
  Path graph = home / "toy.gesso.json";
  Path model = home / "data/models/checkpoints/toy.safetensors";
  std::string weights =
      readFile(resourceFolder() / "models/checkpoints" / selfTestModelName, 64 << 20);
  FakeHub hub{{{"toy.safetensors", weights}}};
  ScopedVariable endpoint{"HF_ENDPOINT", hub.endpoint()};
  ScopedVariable hubHome{"HF_HOME", home / "hub"};
  ScopedVariable catalogue{"GESSO_CATALOGUE", home / "catalogue.json"};
};

std::string offerText(Studio& studio) {
  std::string text;
  for (const QLabel* label : studio.find<ui::ModelOffer>().findChildren<QLabel*>()) {
    if (label->isVisible()) text += label->text().toStdString() + "\n";
  }
  return text;
}

QStringList primaryButtons(Studio& studio) {
  QStringList names;
  for (const QPushButton* button : studio.window().findChildren<QPushButton*>()) {
    if (button->isVisible() && button->property("role") == "primary") names << button->objectName();
  }
  return names;
}

}  // namespace

class ModelOfferTest : public QObject {
  Q_OBJECT

 private slots:
  void oneClickDownloadsAndRuns() {
    const ToyHub toy;
    Studio studio(toy.graph);
    AWAIT(!offerText(studio).empty());
    VERIFY_CONTAINS(offerText(studio), "Toy <b>1</b>");
    VERIFY_CONTAINS(offerText(studio), "Toy licence");
    QCOMPARE(primaryButtons(studio), QStringList{"download"});
    VERIFY_CONTAINS(offerText(studio), formatBytes(toy.weights.size()));
    studio.enter("5", "steps", "1");
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(studio.find<QPushButton>("download").hasFocus());
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    QVERIFY(studio.find<QPushButton>("download").isVisible());
    QVERIFY(toy.hub.requests().empty());

    studio.clickButton("download");
    QCOMPARE(studio.awaitJob().status, JobStatus::Done);
    QVERIFY(readFile(toy.model, 64 << 20) == toy.weights);
    QCOMPARE(offerText(studio), "");
    QCOMPARE(studio.problems("1"), "");
    QCOMPARE(primaryButtons(studio), QStringList{"run"});
  }

  void linkedFilesAreWeighedWhenAskedAndFetchedTogether() {
    const ToyHub toy;
    Graph graph = loadGraph(toy.graph);
    graph.nodes["8"] = {.type = "CheckpointLoaderSimple",
                        .inputs = {{"ckpt_name", Value("linked.safetensors")}}};
    graph.nodes.at("6").inputs["vae"] = Link{"8", 2};
    graph.nodes.at("5").inputs["steps"] = Value(1);
    linkModel(graph, "8",
              checkpointLink("linked.safetensors",
                             "https://huggingface.co/maker/model/resolve/main/toy.safetensors"));
    saveGraph(graph, toy.graph);
    Studio studio(toy.graph);
    AWAIT(offerText(studio).starts_with("This graph needs 2 files"));
    const auto linkedCell = [&](int column) {
      return studio.find<QTreeWidget>("downloadList").topLevelItem(1)->text(column).toStdString();
    };
    QCOMPARE(linkedCell(1), "maker/model");
    QCOMPARE(linkedCell(2), "");
    QVERIFY(toy.hub.requests().empty());

    studio.clickButton("checkDownload");
    AWAIT(offerText(studio).find("On this machine a run takes") != std::string::npos);
    VERIFY_CONTAINS(offerText(studio), formatBytes(2 * toy.weights.size()) + " to download");
    QCOMPARE(linkedCell(2), formatBytes(toy.weights.size()));
    QCOMPARE(linkedCell(3), "toy-terms");
    QCOMPARE_LT(toy.hub.weightBytesSent(), toy.weights.size() / 2);
    studio.enter("5", "steps", "2");
    QVERIFY(offerText(studio).find("On this machine") == std::string::npos);

    studio.clickButton("download");
    AWAIT(std::filesystem::exists(toy.model.parent_path() / "linked.safetensors"));
    AWAIT(!studio.item("7").run().picture.isNull());
    QCOMPARE(offerText(studio), "");
  }

  void typingOnAfterControlEnterDownloadsNothing() {
    const ToyHub toy;
    Studio studio(toy.graph);
    studio.click(studio.input("3", "text"));
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(offerText(studio).starts_with("One click first"));
    studio.type("a b");
    studio.click(studio.emptySpot());
    QCOMPARE(studio.value("3", "text"), "a b");
    QVERIFY(studio.find<QPushButton>("download").isVisible());
  }

  void aDownloadShowsProgressAndCanBeCancelled() {
    ToyHub toy;
    toy.hub.behave({.stallsAfterBytes = toy.weights.size() / 2});
    Studio studio(toy.graph);
    AWAIT(!offerText(studio).empty());
    studio.clickButton("download");
    AWAIT(studio.find<ui::ModelOffer>().findChild<QProgressBar*>()->value() > 0);
    studio.enter("5", "steps", "1");
    QCOMPARE(studio.value("5", "steps"), "1");
    studio.clickButton("cancelDownload");
    AWAIT(studio.find<QPushButton>("download").isVisible());
    QVERIFY(!std::filesystem::exists(toy.model));
    studio.clickButton("download");
    QCOMPARE(studio.awaitJob().status, JobStatus::Done);
  }

  void aDownloadHeldByAnotherProcessIsAwaited() {
    const ToyHub toy;
    std::optional<DownloadLock> other(std::in_place, toy.home / "data/models/.toy.lock", [] {});
    Studio studio(toy.graph);
    AWAIT(!offerText(studio).empty());
    studio.enter("5", "steps", "1");
    studio.clickButton("download");
    AWAIT(offerText(studio).find("Waiting for another") != std::string::npos);
    QVERIFY(toy.hub.requests().empty());
    other.reset();
    QCOMPARE(studio.awaitJob().status, JobStatus::Done);
  }

  void aNewcomerWithNoHubIsOfferedTheSelfTest() {
    const Home home;
    const std::string closedPort = FakeHub({}).endpoint();
    const ScopedVariable endpoint("HF_ENDPOINT", closedPort);
    const ScopedVariable hubHome("HF_HOME", home / "hub");
    Studio studio{Path()};
    QCOMPARE(studio.graph().title, "Text to image");
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(studio.find<QPushButton>("download").hasFocus());
    studio.clickButton("download");
    AWAIT(studio.find<QPushButton>("selfTest").hasFocus());
    VERIFY_CONTAINS(offerText(studio), "Hugging Face is not available");
    QCOMPARE(primaryButtons(studio), QStringList{"selfTest"});
    studio.press(Qt::Key_Return);
    QCOMPARE(studio.awaitJob().status, JobStatus::Done);
    QCOMPARE(studio.graph().title, "Self-test");
    QCOMPARE(studio.item("7").run().picture.size(), QSize(256, 256));
    QCOMPARE(offerText(studio), "");
  }
};

const Suite<ModelOfferTest> modelOfferSuite;

}  // namespace gesso::test

#include "model_offer_test.moc"
