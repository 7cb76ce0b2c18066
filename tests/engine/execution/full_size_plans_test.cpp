#include "engine/core/text.h"
#include "engine/devices/sim/sim_backend.h"
#include "engine/planning/first_starter.h"
#include "nodes/registry.h"
#include "tests/parity/family_templates.h"
#include "tests/parity/starters.h"
#include "tests/parity/templates.h"
#include "tests/parity/training_graphs.h"
#include "tests/support/suite.h"

namespace gesso::test {

// Full-size models, planned on the simulated device from their headers alone.
class FullSizePlansTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase() { backend_ = sim::openBackend(); }
  void cleanup() { sim::configure({}); }

  void largeModelsFitSmallCards() {
    const ScratchFolder models;
    const auto plan = [&](const Graph& graph, const char* name, std::uint64_t gibibytes) {
      Workbench bench(*backend_, anyTokenizers(), models.path());
      bench.planOnly = true;
      bench.caps.vram = gibibytes << 30;
      const Outcome outcome = bench.run(graph, {"6"});
      const std::set<std::string> measures = outcome.measures();
      const std::uint64_t peak = outcome.all<Forecast>().at(0).peakBytes;
      qInfo("%s", formatted("{} in {}G: {}, by {}", name, gibibytes, formatBytes(peak),
                            join(std::vector(measures.begin(), measures.end()), ", "))
                      .c_str());
      QCOMPARE_LE(peak, bench.caps.vram);
    };
    const auto full = [&](const Stand& stand) {
      return graphOf(stand, models.path(), Contents::HeadersOnly);
    };
    sim::configure({.capacityBytes = 24ULL << 30});
    plan(full(flux("")), "FLUX.1 dev", 4);
    plan(largeSd35(models.path()), "SD 3.5 large", 4);
    plan(full(hiDream("")), "HiDream", 6);
    plan(full(zImage("")), "Z-Image", 3);
    Graph videos = full(checkpoint("image-to-video", "svd-xt"));
    videos.nodes.at("3").inputs["batch_size"] = 4;
    plan(videos, "SVD-XT, four videos", 24);
  }

  // Each reference has about a megapixel.
  void anEditsKeysMakeRoomOnSmallCards_data() {
    QTest::addColumn<int>("references");
    QTest::addColumn<QByteArray>("measure");
    QTest::newRow("two") << 2 << QByteArray("offload_keys");
    QTest::newRow("seven") << 7 << QByteArray("recompute_keys");
  }
  void anEditsKeysMakeRoomOnSmallCards() {
    QFETCH(const int, references);
    QFETCH(const QByteArray, measure);
    const ScratchFolder models;
    Graph graph = graphOf(qwenImage21(""), models.path(), Contents::HeadersOnly);
    for (int i = 2; i <= references; ++i)
      graph.nodes.at("2").inputs[formatted("images.image_{}", i)] = Link{"4"};
    sim::configure({.capacityBytes = 24ULL << 30});
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    Workbench bench(*backend_, *tokenizers, models.path());
    bench.planOnly = true;
    bench.caps = {.vram = 6ULL << 30, .ram = 16ULL << 30};
    const Outcome outcome = bench.run(graph, {"6"});
    QCOMPARE_LE(outcome.all<Forecast>().at(0).peakBytes, bench.caps.vram);
    for (const char* kind : {"offload_keys", "recompute_keys"})
      QCOMPARE(outcome.measures().contains(kind), measure == kind);
  }

  void trainingFitsSmallCards() {
    WorkflowCase sample = workflowCases("workflows").front();
    const RecordedTokenizers tokenizers(sample);
    const ScratchFolder models;
    writeSeededModel("sd15", models.path(), Contents::HeadersOnly);
    sample.graph.nodes.at("1").inputs["ckpt_name"] = Value("sd15.safetensors");
    sample.graph.nodes.at("4").inputs = {{"width", Value(512)}, {"height", Value(512)}};
    for (const auto& [type, gibibytes] : {std::pair{"TrainLora", 3ULL}, {"TrainDreamBooth", 6}}) {
      Workbench bench(*backend_, tokenizers, models.path());
      bench.planOnly = true;
      bench.caps = {gibibytes << 30, 16ULL << 30};
      const Outcome outcome = bench.run(trainingGraph(sample.graph, type, {}), {"train"});
      const Forecast forecast = outcome.all<Forecast>().at(0);
      qInfo("%s", formatted("{} in {}G: {}, and {} on the host, by {}", type, gibibytes,
                            formatBytes(forecast.peakBytes), formatBytes(forecast.hostPeakBytes),
                            placementOf(outcome))
                      .c_str());
      QCOMPARE_LE(forecast.peakBytes, bench.caps.vram);
    }
  }

  void theFirstStarterTakesAboutAMinuteAtMost() {
    const std::map<std::string, Stand> stands{{"z-image-turbo", zImage("")},
                                              {"flux2-klein", flux2Klein("")}};
    std::map<std::string, const Card*> slowest;
    for (const Card& card : knownCards()) {
      const Card*& known = slowest[firstStarterFor(card, 16ULL << 30)];
      if (known == nullptr || card.rates().matrixFlops < known->rates().matrixFlops) known = &card;
    }
    slowest.erase("text-to-image");  // It is what is left, however long it takes.
    QCOMPARE(slowest.size(), stands.size());
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    const NodeRegistry registry = nodes::builtinRegistry();
    for (const auto& [starter, card] : slowest) {
      const ScratchFolder models;
      Outcome outcome;
      outcome.report =
          Executor(registry, *tokenizers, *backend_, models / "timings")
              .run({.graph = graphOf(stands.at(starter), models.path(), Contents::HeadersOnly),
                    .modelFolders = {models.path()},
                    .targets = {"6"},
                    .planOnly = true,
                    .caps = {.ram = 12ULL << 30},
                    .card = card->name()},
                   [&](const Event& event) { outcome.events.push_back(event); }, {});
      QVERIFY2(outcome.report.status == JobStatus::Done, outcome.messages().c_str());
      const double seconds = outcome.all<Forecast>().at(0).seconds;
      qInfo("%s on a %s: %.0f s", starter.c_str(), card->name().c_str(), seconds);
      QCOMPARE_LT(seconds, 75);
    }
  }

  void mostUsedTemplatesFitSmallMachines_data() {
    QTest::addColumn<int>("index");
    for (int i = 0; const FamilyTemplate& which : familyTemplates())
      QTest::newRow(which.name) << i++;
  }
  void mostUsedTemplatesFitSmallMachines() {
    QFETCH(const int, index);
    const FamilyTemplate& which = familyTemplates()[index];
    const ScratchFolder models;
    const std::optional<Graph> graph = prepareTemplate(which, models.path());
    if (!graph) QSKIP("ComfyUI's templates are not in ../shared.");
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    Workbench bench(*backend_, *tokenizers, models.path(), nodes::builtinRegistry());
    bench.caps = {.vram = static_cast<std::uint64_t>(which.gibibytes) << 30, .ram = 16ULL << 30};
    bench.planOnly = true;
    const Outcome outcome = bench.run(*graph, {"shown"});
    const Forecast forecast = outcome.all<Forecast>().at(0);
    const std::set<std::string> measures = outcome.measures();
    qInfo("%s", formatted("{}, and {} on the host, by {}", formatBytes(forecast.peakBytes),
                          formatBytes(forecast.hostPeakBytes),
                          join(std::vector(measures.begin(), measures.end()), ", "))
                    .c_str());
    QCOMPARE_LE(forecast.peakBytes, bench.caps.vram);
    QCOMPARE_LE(forecast.hostPeakBytes, bench.caps.ram);
    // What follows a generated text fits even if the text is as long as it may be.
    QVERIFY(forecast.isBound() || !which.files.contains(rewriterFile));
    QVERIFY2(forecast.boundReason.find("leaves out") == std::string::npos,
             forecast.boundReason.c_str());
  }

  void templatesFitWithNoWarning() {
    const ScratchFolder models;
    for (const Template& which : {sdxlTemplate, fluxTemplate}) {
      if (!isAvailable(which)) QSKIP("ComfyUI's templates or their layouts are not in ../shared.");
      const Graph graph = openTemplate(which);
      writeCheckpointOf(which, models.path(), Contents::HeadersOnly);
      Workbench bench(*backend_, wordTokenizers(), models.path());
      bench.caps = {.vram = 7ULL << 30, .ram = 16ULL << 30};
      bench.planOnly = true;
      const Outcome outcome = bench.run(graph, {firstNodeOfType(graph, "VAEDecode")});
      const Forecast forecast = outcome.all<Forecast>().at(0);
      QCOMPARE_LE(forecast.peakBytes, forecast.budgetBytes);
      QCOMPARE_LE(forecast.budgetBytes, bench.caps.vram);
      QCOMPARE(outcome.messages(), "");
    }
  }

 private:
  std::unique_ptr<Backend> backend_;
};

const Suite<FullSizePlansTest> suite;

}  // namespace gesso::test

#include "full_size_plans_test.moc"
