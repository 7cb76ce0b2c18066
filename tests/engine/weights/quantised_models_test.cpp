#include "engine/check/model_facts.h"
#include "engine/core/text.h"
#include "engine/families/model.h"
#include "engine/family_registry/inspection.h"
#include "tests/engine/support/edited_graphs.h"
#include "tests/parity/memory_checks.h"
#include "tests/parity/starters.h"

namespace gesso::test {

// Z-Image stands for every family, none of which has code for a stored type. NodeParityTest holds
// these files to ComfyUI.
class QuantisedModelsTest : public QObject {
  Q_OBJECT
  const ModelsFolder models_{"tiny-quantised", "tiny-z-image", "tiny-language", "tiny-encoders"};

  static void addForms() {
    QTest::addColumn<QByteArray>("type");
    QTest::newRow("int8_convrot") << QByteArray("int8 ConvRot");
    QTest::newRow("mxfp8") << QByteArray("MXFP8");
    QTest::newRow("nvfp4") << QByteArray("NVFP4");
    QTest::newRow("w4a8") << QByteArray("W4A8");
    QTest::newRow("nf4_nested") << QByteArray("NF4");
  }

  // Its loader is node 1, its prompt 2 and its sampler 5.
  Graph starter(const std::string& form) const {
    Stand stand = zImage("tiny-");
    stand.manifests.clear();
    stand.files["unet_name"] = "tiny-z-image-" + form;
    Graph graph = tinyGraph(models_.path(), stand);
    setEverywhere(graph, {{"steps", 1}});
    return graph;
  }

  static void addLora(Graph& graph) {
    changeModel(graph, {.type = "LoraLoaderModelOnly",
                        .inputs = {{"lora_name", Value("z-image-ai-toolkit.safetensors")}}});
  }

 private slots:
  void cleanup() { sim::configure({}); }

  void itIsInspectedAsItsPlainFileIs_data() { addForms(); }
  void itIsInspectedAsItsPlainFileIs() {
    QFETCH(const QByteArray, type);
    const Path file =
        models_.file(formatted("diffusion_models/tiny-z-image-{}", QTest::currentDataTag()));
    const ModelSummary plain = inspectModel(models_.file("diffusion_models/tiny-z-image"));
    QCOMPARE(inspectModel(file).architecture, plain.architecture);
    QCOMPARE(inspectModel(file).parameters, plain.parameters);
    QCOMPARE(readModelFacts(file, "diffusion_models").precision, type.toStdString());
  }

  void noBudgetChangesThePicture_data() { addForms(); }
  void noBudgetChangesThePicture() {
    Graph graph = starter(QTest::currentDataTag());
    addLora(graph);
    const auto backend = sim::openBackend();
    const Outcome resident = Workbench(*backend, anyTokenizers(), models_.path()).run(graph, {"5"});
    const NodeForecast roomy = samplerIn(resident);
    Workbench bench(*backend, anyTokenizers(), models_.path());
    bench.run(graph, {"2"});
    bench.caps = capsLeaving(*backend, roomy.activationBytes + roomy.residentBytes / 2);
    const Outcome streamed = bench.run(graph, {"5"});
    QCOMPARE(roomy.streamedBytes, 0U);
    QCOMPARE_GT(samplerIn(streamed).streamedBytes, roomy.residentBytes / 4);
    QCOMPARE(forecastFault(streamed, *backend), "");
    VERIFY_CLOSE(streamed.tensors.at("5"), resident.tensors.at("5"), 0);
  }

  void aSavedMergeDrawsWhatTheMergeDrew() {
    Graph graph = starter("nvfp4");
    const Tensor unmerged = models_.result(graph, "5");
    graph.nodes["other"] = graph.nodes.at("1");
    graph.nodes["other"].inputs["unet_name"] = Value("tiny-z-image-int8_convrot.safetensors");
    graph.nodes["merge"] = {.type = "ModelMergeSimple",
                            .inputs = {{"model1", graph.nodes.at("5").inputs.at("model")},
                                       {"model2", Link{"other"}},
                                       {"ratio", Value(0.5)}}};
    graph.nodes.at("5").inputs["model"] = Link{"merge"};
    const Tensor merged = models_.result(graph, "5");
    QCOMPARE_GT(relativeError(unmerged, merged), 0.1);
    graph.nodes["save"] = {.type = "ModelSave", .inputs = {{"model", Link{"merge"}}}};
    const Outcome saving = models_.run(graph).outcome;
    QVERIFY2(saving.report.status == JobStatus::Done, saving.messages().c_str());
    std::filesystem::rename(saving.report.outputs.at(0),
                            models_.file("diffusion_models/tiny-z-image-saved"));
    // The file is in half precision.
    VERIFY_CLOSE(models_.result(starter("saved"), "5"), merged, 1e-2);
  }

  void aControlNetLoads() {
    const WeightGroup weights =
        loadControlModel(models_.file("controlnet/tiny-flux-xlabs-int8")).network->weights();
    QVERIFY(std::ranges::any_of(weights, [](const Weight& weight) {
      return weight->file->entry(weight->parts.front()).dtype == "int8 ConvRot";
    }));
  }

  // Resident or streamed, a weight takes what its file gives it.
  void aFullSizeModelStaysCompact() {
    const ScratchFolder models;
    Stand stand = zImage("");
    stand.manifests.front() = "z-image-int8";
    stand.files["unet_name"] = "z-image-int8";
    const Graph graph = graphOf(stand, models.path(), Contents::HeadersOnly);
    const std::uint64_t stored =
        std::filesystem::file_size(models / "diffusion_models/z-image-int8.safetensors");
    const auto simulated = sim::openBackend({.capacityBytes = 24ULL << 30});
    const auto host = openCpuBackend();
    const MemoryCaps roomy{.vram = 16ULL << 30, .ram = 16ULL << 30};
    const MemoryCaps small{.vram = 3ULL << 30, .ram = 16ULL << 30};
    for (const auto& [backend, caps] : {std::pair{simulated.get(), roomy},
                                        {simulated.get(), small},
                                        {host.get(), MemoryCaps{.ram = 8ULL << 30}}}) {
      Workbench bench(*backend, anyTokenizers(), models.path());
      bench.planOnly = true;
      bench.caps = caps;
      const NodeForecast sampler = samplerIn(bench.run(graph, {"5"}));
      qInfo("%s", formatted("Of {} stored, {} are resident and {} streamed, in {}.",
                            formatBytes(stored), formatBytes(sampler.residentBytes),
                            formatBytes(sampler.streamedBytes), formatBytes(sampler.peakBytes))
                      .c_str());
      QCOMPARE_GT(sampler.residentBytes + sampler.streamedBytes, stored * 99 / 100);
      QCOMPARE_LT(sampler.residentBytes + sampler.streamedBytes, stored * 101 / 100);
    }
  }
};

const Suite<QuantisedModelsTest> quantisedModelsSuite;

}  // namespace gesso::test

#include "quantised_models_test.moc"
