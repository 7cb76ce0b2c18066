#include <csignal>

#include "engine/core/text.h"
#include "tests/app/cli/workspace.h"
#include "tests/engine/library/downloads/fake_hub.h"
#include "tests/support/linked_graph.h"

namespace gesso::test {
namespace {

// The self-test model on a loopback hub, as the catalogue's `toy`, and a graph that needs it.
struct HubWorkspace : Workspace {
  HubWorkspace() {
    write("catalogue.json", formatted(R"({{"models": [{{
        "name": "toy", "title": "Toy", "summary": "Shapes.", "licence": "CC0", "repository": "{}",
        "kind": "checkpoints", "model": "toy.safetensors", "files": [
          {{"source": "w.safetensors", "target": "checkpoints/toy.safetensors", "bytes": 1}}]}}]}})",
                                      FakeHub::repository));
    write("g.json", replaceAll(comfyPrompt(), "gesso-self-test", "toy"));
    setVariable("GESSO_CATALOGUE", *this / "catalogue.json");
    setVariable("HF_ENDPOINT", hub.endpoint());
    setVariable("HF_HUB_OFFLINE", "0");
  }

  FakeHub hub{{{"w.safetensors", selfTestModelBytes()}}};
};

// A ComfyUI workflow whose loader gives its checkpoint's address.
std::string linkingWorkflow(Workspace& w, const std::string& address) {
  w.write("prompt.json", replaceAll(comfyPrompt(), "gesso-self-test", "linked"));
  w.run({"convert", "prompt.json", "plain.json", "--to", "comfy", "--force"});
  Json workflow = Json::parse(readFile(w / "plain.json", 1 << 20));
  for (Json& node : workflow.at("nodes")) {
    if (node.at("type") == "CheckpointLoaderSimple")
      node["properties"]["models"] = Json::array({checkpointLink("linked.safetensors", address)});
  }
  return workflow.dump();
}

constexpr const char* linkedAddress =
    "https://huggingface.co/maker/model/resolve/main/w.safetensors";

}  // namespace

class ModelsTest : public QObject {
  Q_OBJECT

 private slots:
  void renderDownloadsOnlyWhenAskedAndWorthwhile() {
    HubWorkspace w;
    const Outcome unasked = w.run({"render", "g.json"});
    VERIFY_EXIT(unasked, 2);
    VERIFY_CONTAINS(unasked.err, "gesso models get toy");
    VERIFY_CONTAINS(unasked.err, "--download");
    const Outcome faulty = w.run({"render", "g.json", "--download", "--set", "3.steps=0"});
    VERIFY_EXIT(faulty, 2);
    QVERIFY(w.hub.requests().empty());

    const Outcome asked = w.run({"render", "g.json", "--download", "--json"});
    VERIFY_EXIT(asked, 0);
    VERIFY_CONTAINS(asked.err, "Licence: CC0");
    QCOMPARE(asked.json()["problems"].toArray(), QJsonArray());
    QCOMPARE(w.filesIn("home/data/models"), QStringList{"checkpoints/toy.safetensors"});
    QCOMPARE(w.filesIn("out").size(), 1);
  }

  void allThatAModelNeedsIsAskedForBeforeAnyOfItArrives() {
    HubWorkspace w;
    FakeHub hub({{"w.safetensors", selfTestModelBytes()}, {"words.json", "{}"}});
    w.setVariable("HF_ENDPOINT", hub.endpoint());
    w.write("catalogue.json", formatted(R"({{"models": [
      {{"name": "toy", "title": "Toy", "summary": "", "licence": "CC0", "repository": "{0}",
        "kind": "checkpoints", "model": "toy.safetensors", "needs": ["words"], "files": [
          {{"source": "w.safetensors", "target": "checkpoints/toy.safetensors", "bytes": 1}}]}},
      {{"name": "words", "title": "Words", "summary": "", "licence": "CC0", "repository": "{0}",
        "kind": "tokenizers", "model": "words.json", "files": [
          {{"source": "words.json", "target": "tokenizers/words.json", "bytes": 2}}]}}]}})",
                                        FakeHub::repository));
    hub.behave({.gatedFile = "words.json"});
    const Outcome gated = w.run({"render", "g.json", "--download"});
    VERIFY_EXIT(gated, 1);
    VERIFY_CONTAINS(gated.err, "the model is gated");
    QCOMPARE(hub.weightRanges().size(), 0U);

    hub.behave({});
    const Outcome allowed = w.run({"render", "g.json", "--download"});
    VERIFY_EXIT(allowed, 0);
    QCOMPARE(w.filesIn("home/data/models"),
             (QStringList{"checkpoints/toy.safetensors", "tokenizers/words.json"}));
  }

  void aGraphsOwnAddressesNeedTheirOwnFlag() {
    HubWorkspace w;
    w.write("elsewhere.json", linkingWorkflow(w, "https://example.invalid/w.safetensors"));
    const Outcome elsewhere = w.run({"render", "elsewhere.json", "--download-linked"});
    VERIFY_EXIT(elsewhere, 2);
    VERIFY_CONTAINS(elsewhere.err, "example.invalid/w.safetensors");
    w.write("linked.json", linkingWorkflow(w, linkedAddress));
    const Outcome unasked = w.run({"render", "linked.json", "--download", "--json"});
    VERIFY_EXIT(unasked, 2);
    VERIFY_CONTAINS(unasked.err, "Add --download-linked");
    QVERIFY(unasked.json()["problems"][0]["download"].isNull());
    QVERIFY(w.hub.requests().empty());

    const Outcome asked = w.run({"render", "linked.json", "--download-linked"});
    VERIFY_EXIT(asked, 0);
    VERIFY_CONTAINS(asked.err,
                    "(" + formatBytes(selfTestModelBytes().size()) + ") from maker/model");
    VERIFY_CONTAINS(asked.err, "Licence: toy-terms");
    QCOMPARE(w.filesIn("home/data/models"), QStringList{"checkpoints/linked.safetensors"});
    QCOMPARE(w.filesIn("out").size(), 1);
  }

  void aPlanFromHeadersIsThePlanAfterTheDownload() {
    HubWorkspace w;
    w.write("linked.json", linkingWorkflow(w, linkedAddress));
    QStringList plan{"plan", "linked.json", "--card", "4090", "--ram", "4G", "--json"};
    const Outcome unasked = w.run(plan);
    VERIFY_EXIT(unasked, 2);
    VERIFY_CONTAINS(unasked.err, "Add --remote");
    QVERIFY(w.hub.requests().empty());

    const Outcome before = w.run(plan << "--remote");
    VERIFY_EXIT(before, 0);
    QCOMPARE(before.json()["download_bytes"].toInteger(), std::ssize(selfTestModelBytes()));
    QCOMPARE(before.json()["downloads"][0]["repository"].toString(), "maker/model");
    QCOMPARE(before.json()["downloads"][0]["licence"].toString(), "toy-terms");
    QCOMPARE_LT(w.hub.weightBytesSent(), selfTestModelBytes().size() / 4);
    QCOMPARE(w.filesIn("home/data/models"), QStringList());

    w.write("home/data/models/checkpoints/linked.safetensors", selfTestModelBytes());
    const Outcome after = w.run(plan);
    VERIFY_EXIT(after, 0);
    QCOMPARE(after.json()["download_bytes"].toInteger(), 0);
    // A loader has run by then, so its time is measured.
    const auto computingNodesIn = [](const Outcome& planned) {
      QJsonArray nodes;
      for (const auto& node : planned.json()["nodes"].toArray()) {
        if (node.toObject()["type"] != "CheckpointLoaderSimple") nodes << node;
      }
      return nodes;
    };
    QCOMPARE(computingNodesIn(before), computingNodesIn(after));
    QCOMPARE_GT(before.json()["forecast_seconds"].toDouble(), 0);
  }

  void aFolderWithNoModelsSaysSo() {
    Workspace w;
    w.write("empty/Models/Stable-Diffusion/readme.txt", "");
    VERIFY_CONTAINS(w.run({"models", "--models", "empty"}).err, "empty holds no models");
    w.write("empty/Models/Stable-Diffusion/mine.safetensors", selfTestModelBytes());
    const Outcome list = w.run({"models", "--models", "empty"});
    QCOMPARE(list.err, "");
    VERIFY_CONTAINS(list.out, "mine.safetensors");
  }

  void aPictureRecordsWhatASideFileDecided() {
    Workspace w;
    w.write("m/checkpoints/toy.safetensors", selfTestModelBytes());
    w.write("m/checkpoints/toy.swarm.json", R"({"modelspec.prediction_type": "x0"})");
    w.write("g.json", replaceAll(comfyPrompt(), "gesso-self-test", "toy"));
    const Outcome made = w.run({"render", "g.json", "--models", "m"});
    VERIFY_EXIT(made, 0);
    const QStringList check{"check", "out/" + w.filesIn("out").at(0), "--models", "m"};
    VERIFY_CONTAINS(w.run(check).err, "will be exact");
    std::filesystem::remove(w / "m/checkpoints/toy.swarm.json");
    const std::string report = w.run(check).err;
    VERIFY_CONTAINS(report, "will be different");
    VERIFY_CONTAINS(report, R"(toy.swarm.json beside it, with {"prediction_type": "x0"})");
  }

  void interruptedGetResumes() {
    HubWorkspace w;
    w.hub.behave({.stallsAfterBytes = 50'000});
    w.start({"models", "get", "toy", "--models", "m"});
    const Path part = w / "m/checkpoints/.toy.safetensors.part";
    std::error_code missing;
    QTRY_COMPARE_WITH_TIMEOUT(std::filesystem::file_size(part, missing), 50'000U, 60'000);
    ::kill(w.processId(), SIGINT);
    const Outcome interrupted = w.finish();
    VERIFY_EXIT(interrupted, 130);
    const auto installed = [&] {
      const QJsonValue list = w.run({"models", "list", "--models", "m", "--json"}).json();
      return std::pair(list["catalogue"][0]["installed"].toBool(), list["models"].toArray().size());
    };
    QCOMPARE(installed(), std::pair(false, qsizetype{1}));

    const Outcome resumed = w.run({"models", "get", "toy", "--models", "m"});
    VERIFY_EXIT(resumed, 0);
    QCOMPARE(w.hub.weightRanges().back(), "bytes=50000-");
    QVERIFY(readFile(trimmed(resumed.out), 64 << 20) == selfTestModelBytes());
    QCOMPARE(installed(), std::pair(true, qsizetype{2}));
  }

  void refusedDownloadOffersTheSelfTest() {
    HubWorkspace w;
    w.hub.behave({.refusal = 403});
    const Outcome outcome = w.run({"render", "g.json", "--download"});
    VERIFY_EXIT(outcome, 1);
    VERIFY_CONTAINS(outcome.err, "HTTP 403");
    VERIFY_CONTAINS(outcome.err, "hello.gesso.json");
    QCOMPARE(w.filesIn("home/data"), QStringList());
  }

  void unknownNameGetsASuggestion() {
    const Outcome outcome = Workspace().run({"models", "get", "sdturbo"});
    VERIFY_EXIT(outcome, 2);
    VERIFY_CONTAINS(outcome.err, "Did you mean \"sd-turbo\"?");
  }

  void listAndInspectReadTheFiles() {
    Workspace w;
    w.write("m/checkpoints/sub/good.safetensors", selfTestModelBytes());
    w.write("m/checkpoints/page.safetensors", "<html><body>Not found</body></html>");
    const Outcome list = w.run({"models", "--models", "m"});
    VERIFY_EXIT(list, 0);
    VERIFY_CONTAINS(list.out, "sub/good.safetensors");
    VERIFY_CONTAINS(list.out, "is an HTML page");
    for (const char* name : {"sub/good", "m/checkpoints/sub/good.safetensors"}) {
      const QJsonValue json = w.run({"models", "inspect", name, "--models", "m", "--json"}).json();
      QCOMPARE(json["model"]["bytes"].toInteger(), std::ssize(selfTestModelBytes()));
      QVERIFY(json["model"]["has_vae"].toBool());
    }
    const Outcome page = w.run({"models", "inspect", "page.safetensors", "--models", "m"});
    VERIFY_EXIT(page, 2);
  }

  void aFolderOfLooseModelsIsExplained() {
    Workspace w;
    w.write("loose/a.safetensors", "x");
    VERIFY_CONTAINS(w.run({"check", helloGraph(), "--models", "loose"}).err,
                    "one that holds checkpoints/");
  }

  void a1111sFolderIsNeverWrittenTo() {
    HubWorkspace w;
    w.write("webui/models/Stable-diffusion/toy.safetensors", "theirs");
    const Outcome found = w.run({"models", "get", "toy", "--models", "webui"});
    VERIFY_EXIT(found, 0);
    VERIFY_CONTAINS(found.out, "Stable-diffusion/toy.safetensors");
    QVERIFY(w.hub.requests().empty());

    std::filesystem::remove(w / "webui/models/Stable-diffusion/toy.safetensors");
    const Outcome fetched = w.run({"models", "get", "toy", "--models", "webui"});
    VERIFY_EXIT(fetched, 0);
    QCOMPARE(w.filesIn("webui"), QStringList());
    QCOMPARE(w.filesIn("home/data/models"), QStringList{"checkpoints/toy.safetensors"});
  }
};

const Suite<ModelsTest> modelsSuite;

}  // namespace gesso::test

#include "models_test.moc"
