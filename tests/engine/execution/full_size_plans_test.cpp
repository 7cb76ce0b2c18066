#include "engine/core/text.h"
#include "engine/devices/sim/sim_backend.h"
#include "engine/graph/flatten.h"
#include "engine/interop/graph_files/graph_file.h"
#include "nodes/registry.h"
#include "tests/parity/starters.h"
#include "tests/parity/templates.h"
#include "tests/parity/training_graphs.h"
#include "tests/support/suite.h"

namespace gesso::test {

// Full-size models, planned on the simulated device from their headers alone.
class FullSizePlansTest : public QObject {
  Q_OBJECT
  // A template that is given this file is planned with its prompt's rewriting switched on.
  static constexpr const char* rewriter =
      "text_encoders/qwen3.5_9b_qwen_image_2.1_pe_t2i.int8_convrot";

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

  // `files` are the manifests, each of one file, that stand for those that the template names.
  void mostUsedTemplatesFitSmallMachines_data() {
    QTest::addColumn<QMap<QString, QString>>("files");
    QTest::addColumn<int>("gibibytes");
    using Files = QMap<QString, QString>;
    QTest::newRow("image_qwen_image_2_1_image_edit")
        << Files{{"diffusion_models/qwen_image_2.1_int8_convrot", "qwen-image-21"},
                 {"text_encoders/qwen3vl_8b_int8_convrot", "qwen3-vl-8b-int8"},
                 {"vae/qwen_image_2.1_vae_bf16", "qwen-image-21-vae"}}
        << 6;
    QTest::newRow("image_qwen_image_2_1_t2i")
        << Files{{"diffusion_models/qwen_image_2.1_int8_convrot", "qwen-image-21"},
                 {"text_encoders/qwen3vl_8b_int8_convrot", "qwen3-vl-8b-int8"},
                 {rewriter, "qwen35-9b-int8"},
                 {"vae/qwen_image_2.1_vae_bf16", "qwen-image-21-vae"}}
        << 6;
    QTest::newRow("image_qwen_image_edit_2509")
        << Files{{"diffusion_models/qwen_image_edit_2509_fp8_e4m3fn", "qwen-image"},
                 {"loras/Qwen-Image-Edit-2509-Lightning-4steps-V1.0-bf16", "qwen-image-lightning"},
                 {"text_encoders/qwen_2.5_vl_7b_fp8_scaled", "qwen25-vl-7b-scaled"},
                 {"vae/qwen_image_vae", "causal-vae"}}
        << 6;
    QTest::newRow("image_qwen_image_edit_2511_int8")
        << Files{{"diffusion_models/qwen_image_edit_2511_int8_convrot", "qwen-image-edit-int8"},
                 {"text_encoders/qwen_2.5_vl_7b_fp8_scaled", "qwen25-vl-7b-scaled"},
                 {"vae/qwen_image_vae", "causal-vae"}}
        << 6;
    QTest::newRow("image_krea2_turbo_t2i")
        << Files{{"diffusion_models/krea2_turbo_fp8_scaled", "krea2-fp8"},
                 {"text_encoders/qwen3vl_4b_fp8_scaled", "qwen3-vl-4b-fp8"},
                 {"vae/qwen_image_vae", "causal-vae"}}
        << 6;
    QTest::newRow("image_flux2") << Files{{"diffusion_models/flux2_dev_fp8mixed", "flux2-dev-fp8"},
                                          {"text_encoders/mistral_3_small_flux2_bf16",
                                           "mistral-small"},
                                          {"vae/full_encoder_small_decoder", "flux2-small-decoder"}}
                                 << 8;
    QTest::newRow("image_flux2_klein_9b_kv_image_edit")
        << Files{{"diffusion_models/flux-2-klein-9b-kv-fp8", "flux2-klein-9b-fp8"},
                 {"text_encoders/qwen_3_8b_fp8mixed", "qwen3-8b-fp8"},
                 {"vae/flux2-vae", "flux2-vae"}}
        << 6;
    QTest::newRow("image_flux3_klein_t2i")
        << Files{{"diffusion_models/flux3-image-klein-base-int8-convrot", "flux3-base-int8"},
                 {"text_encoders/qwen3vl_4b_int8_convrot", "qwen3-vl-4b-int8"},
                 {"text_encoders/qwen3.5_9b_flux3_prompt_upsampler_w4a8", "qwen35-9b-w4a8"},
                 {"vae/flux2-vae", "flux2-vae"}}
        << 6;
    QTest::newRow("image_anima_base_v1") << Files{{"diffusion_models/anima-base-v1.0", "anima"},
                                                  {"text_encoders/qwen_3_06b_base", "qwen3-06b"},
                                                  {"vae/qwen_image_vae", "causal-vae"}}
                                         << 6;
  }
  void mostUsedTemplatesFitSmallMachines() {
    using Files = QMap<QString, QString>;
    QFETCH(const Files, files);
    QFETCH(const int, gibibytes);
    const Path source =
        sourceFolder() / "../shared/templates" / formatted("{}.json", QTest::currentDataTag());
    if (!std::filesystem::exists(source)) QSKIP("ComfyUI's templates are not in ../shared.");
    const ScratchFolder models;
    writeSeededModel("tiny-language-encoders", models.path(), Contents::HeadersOnly);
    for (const auto& [name, manifest] : files.asKeyValueRange()) {
      std::filesystem::rename(
          writeSeededModel(manifest.toStdString(), models.path(), Contents::HeadersOnly),
          models.path() / (name.toStdString() + ".safetensors"));
    }
    const NodeCatalogue catalogue = nodes::builtinRegistry().catalogue();
    Graph opened = openGraph(readFile(source, 4 << 20), source.string(), catalogue).graph;
    for (auto& [id, node] : opened.nodes) {
      if (files.contains(rewriter) && node.inputs.contains("switch"))
        node.inputs["switch"] = Value(true);
    }
    Graph graph = flatten(opened, catalogue).graph;
    for (auto& [id, node] : graph.nodes) {
      if (node.type == "LoadImage")
        node = {.type = "EmptyImage", .inputs = {{"width", 1024}, {"height", 1024}}};
    }
    graph.nodes["shown"] = {.type = "PreviewImage",
                            .inputs = {{"images", Link{firstNodeOfType(graph, "VAEDecode")}}}};
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    Workbench bench(*backend_, *tokenizers, models.path(), nodes::builtinRegistry());
    bench.caps = {.vram = static_cast<std::uint64_t>(gibibytes) << 30, .ram = 16ULL << 30};
    bench.planOnly = true;
    const Outcome outcome = bench.run(graph, {"shown"});
    const Forecast forecast = outcome.all<Forecast>().at(0);
    const std::set<std::string> measures = outcome.measures();
    qInfo("%s", formatted("{}, and {} on the host, by {}", formatBytes(forecast.peakBytes),
                          formatBytes(forecast.hostPeakBytes),
                          join(std::vector(measures.begin(), measures.end()), ", "))
                    .c_str());
    QCOMPARE_LE(forecast.peakBytes, bench.caps.vram);
    QCOMPARE_LE(forecast.hostPeakBytes, bench.caps.ram);
    // What follows a generated text fits even if the text is as long as it may be.
    QVERIFY(forecast.isBound() || !files.contains(rewriter));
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
