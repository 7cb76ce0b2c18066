#include <sys/resource.h>

#include <csignal>

#include "engine/devices/sim/sim_backend.h"
#include "engine/families/model.h"
#include "engine/memory/residency.h"
#include "engine/memory/tracer.h"
#include "engine/models/autoencoders/pictures.h"
#include "engine/models/autoencoders/vae_file.h"
#include "engine/models/layers/map_operators.h"
#include "engine/models/upscalers/upscaler.h"
#include "engine/ops/noise.h"
#include "engine/os/scratch_file.h"
#include "tests/engine/support/comparison.h"
#include "tests/engine/support/pixel_graphs.h"
#include "tests/parity/seeded_models.h"
#include "tests/parity/test_nodes.h"
#include "tests/support/hello_graph.h"

namespace gesso::test {

// No budget may change what a VAE or an upscaler gives by more than rounding.
class BandsTest : public QObject {
  Q_OBJECT
  // Of the largest value. For pixels from 0 to 1, that is at least 80 dB.
  static constexpr double rounding = 1e-4;
  static constexpr std::int64_t mostBands = 1000;
  using Network = std::function<Tensor(RunContext&)>;

  ScratchFolder models_;

  static std::unique_ptr<Backend> open(const QString& device) {
    return device == "sim" ? sim::openBackend() : openCpuBackend();
  }

  static Splits inBands(std::int64_t bands, bool onDisk = false) {
    Splits splits;
    splits[Split::Bands] = bands;
    splits[Split::Disk] = onDisk ? 2 : 1;
    return splits;
  }

  static Tensor resultOf(const Network& network, Backend& backend, const Splits& splits) {
    Residency weights(backend);
    RunContext run(weights, {.compute = backend.compute(), .splits = splits});
    return network(run);
  }

  static NodeTrace traceOf(const Network& network, const Splits& splits) {
    DryRun dryRun;
    const DryRun::Scope dry(dryRun);
    Tracer tracer(dryRun);
    RunContext run(tracer, {.compute = {{Device::Kind::Simulated}}, .splits = splits});
    network(run);
    return tracer.finish();
  }

  // `name` is what it does and its file. No side is a multiple of a band's rows.
  Network networkOf(const QString& name) const {
    const Path file = models_ / (name.section(' ', 1).toStdString() + ".safetensors");
    NoiseGenerator random(1, {});
    if (name.startsWith("upscale")) {
      return [upscaler = loadUpscaler(file),
              pixels = random.normal({1, 19, 7, 3}) * 0.2 + 0.5](RunContext& run) {
        return upscalePictures(run, *upscaler, pixels, [](std::int64_t, std::int64_t) {});
      };
    }
    const auto vae = name.contains("checkpoints") ? loadModel(file).vae
                                                  : loadVae(file, ModelFolders({models_.path()}));
    if (name.startsWith("encode")) {
      return [vae, pixels = random.normal({2, 59, 19, 3}) * 0.2 + 0.5](RunContext& run) {
        return encodePictures(run, *vae, pixels);
      };
    }
    return [vae, latents = random.normal({2, vae->latentChannels(), 7, 2})](RunContext& run) {
      return decodePictures(run, *vae, latents);
    };
  }

  // The wire that the last node gives.
  static Link sketchOf(const QString& name, Sketch& s) {
    if (name == "self-test") {
      s.graph = helloGraph();
      s.graph.nodes.erase("7");
      s.graph.nodes.at("5").inputs["steps"] = 2;
      return {"6", 0};
    }
    if (name.endsWith('x')) {
      const Link model =
          s.add("UpscaleModelLoader", {{"model_name", name.toStdString() + ".safetensors"}});
      // Wider than one of ComfyUI's tiles.
      return s.add("ImageUpscaleWithModel",
                   {{"upscale_model", model}, {"image", s.seeded("Image", 530, 21)}});
    }
    const std::string type = name.section(' ', 0, 0).toStdString();
    const bool isVideo = name.endsWith("video");
    const Link vae =
        isVideo
            ? Link{s.add("ImageOnlyCheckpointLoader", {{"ckpt_name", "tiny-svd.safetensors"}}).node,
                   2}
            : s.add("VAELoader",
                    {{"vae_name", name.endsWith("taesd") ? "taesd" : "tiny-sd1.safetensors"}});
    decltype(Node::inputs) inputs{{"vae", vae}};
    if (type.ends_with("Tiled")) inputs.insert({{"tile_size", 128}, {"overlap", 32}});
    if (type.starts_with("VAEEncode")) {
      inputs["pixels"] = s.seeded("Image", 77, 139);
    } else {
      inputs["samples"] = s.seeded("Latent", isVideo ? 3 : 9, 17, isVideo ? 8 : 1);
    }
    return s.add(type, inputs);
  }

 private slots:
  void initTestCase() {
    for (const char* manifest :
         {"tiny-upscalers", "tiny-vaes", "taesd", "tiny-svd", "tiny-sd1", "tiny-causal-vae"})
      writeSeededModel(manifest, models_.path());
    const Path selfTest = "checkpoints/gesso-self-test.safetensors";
    std::filesystem::copy_file(resourceFolder() / "models" / selfTest, models_.path() / selfTest);
  }

  void bandsGiveWhatTheWholeDoes_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("device");
    for (const char* name :
         {"decode vae/tiny-sd1", "encode vae/tiny-sd1", "decode vae_approx/taesd_decoder",
          "encode vae_approx/taesd_decoder", "decode checkpoints/tiny-svd",
          "decode vae/tiny-causal-vae", "encode vae/tiny-causal-vae",
          "upscale upscale_models/plus-8x", "upscale upscale_models/real-1x",
          "upscale upscale_models/real-2x", "upscale upscale_models/compact-3x"}) {
      for (const char* device : {"cpu", "sim"})
        QTest::addRow("%s on %s", name, device) << name << device;
    }
  }
  void bandsGiveWhatTheWholeDoes() {
    QFETCH(const QString, name);
    QFETCH(const QString, device);
    const Network network = networkOf(name);
    const std::unique_ptr<Backend> backend = open(device);
    const Tensor whole = resultOf(network, *backend, {});
    QVERIFY(ops::standardDeviation(whole) > 0.01);
    for (const std::int64_t bands : {std::int64_t{3}, mostBands}) {
      const Tensor onHost = resultOf(network, *backend, inBands(bands));
      VERIFY_CLOSE(onHost, whole, rounding);
      if (bands < mostBands)
        VERIFY_CLOSE(resultOf(network, *backend, inBands(bands, true)), onHost, 0);
    }
  }

  void everyBudgetGivesTheSamePicture_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("device");
    for (const char* name : {"self-test", "VAEDecode", "VAEEncode", "VAEDecodeTiled",
                             "VAEDecode video", "real-4x", "compact-2x"})
      QTest::addRow("%s on sim", name) << name << "sim";
    for (const char* name : {"self-test", "VAEDecode", "VAEEncode", "VAEDecode taesd",
                             "VAEEncodeTiled", "VAEDecodeTiled video", "compact-2x"})
      QTest::addRow("%s on cpu", name) << name << "cpu";
  }
  void everyBudgetGivesTheSamePicture() {
    QFETCH(const QString, name);
    QFETCH(const QString, device);
    Sketch s;
    const Link wire = sketchOf(name, s);
    const std::unique_ptr<Backend> backend = open(device);
    const auto under = [&](MemoryCaps caps) {
      return witness(*backend, models_.path(), s.graph, {wire}, caps);
    };
    const Testimony whole = under({});
    QVERIFY2(whole.outcome.report.status == JobStatus::Done, whole.outcome.messages().c_str());
    QVERIFY(whole.outcome.measures().empty());

    const auto capsOf = [&](std::uint64_t bytes) {
      return device == "sim" ? MemoryCaps{.vram = bytes} : MemoryCaps{.ram = bytes};
    };
    const std::uint64_t least = under(capsOf(1)).outcome.report.neededBytes;
    QCOMPARE(under(capsOf(least - 1)).outcome.report.status, JobStatus::DoesNotFit);
    std::array budgets{capsOf(least + (whole.outcome.report.peakBytes - least) / 3), capsOf(least)};
    if (device == "sim")
      budgets.back().ram = under({.vram = least, .ram = 1}).outcome.report.neededBytes;

    std::set<std::string> measures;
    for (const MemoryCaps& caps : budgets) {
      const Testimony capped = under(caps);
      const Outcome& outcome = capped.outcome;
      QVERIFY2(outcome.report.status == JobStatus::Done, outcome.messages().c_str());
      QCOMPARE(outcome.all<Forecast>().size(), 1U);
      const Forecast forecast = outcome.all<Forecast>().front();
      QCOMPARE_LE(forecast.peakBytes, forecast.budgetBytes);
      QCOMPARE_LE(outcome.report.peakBytes, forecast.peakBytes);
      QCOMPARE(outcome.finished(wire.node).activationBytes,
               std::ranges::find(forecast.nodes, wire.node, &NodeForecast::node)->activationBytes);
      VERIFY_CLOSE(capped.real[0].tensors.at(0), whole.real[0].tensors.at(0), rounding);
      measures.merge(outcome.measures());
    }
    QVERIFY(measures.contains("bands"));
    // These tiny upscalers' pictures outweigh their maps.
    if (!name.endsWith('x')) QVERIFY(measures.contains("disk"));
  }

  void trainingLearnsTheSameFromPicturesEncodedInBands() {
    std::filesystem::create_directories(models_ / "input");
    std::filesystem::copy_file(referenceFolder() / "golden/images/rgb.png",
                               models_ / "input/fox.png");
    Sketch s;
    const NodeId model =
        s.add("CheckpointLoaderSimple", {{"ckpt_name", "tiny-sd1.safetensors"}}).node;
    const Link set = s.add("LoadTrainingSet", {{"clip", Link{model, 1}},
                                               {"vae", Link{model, 2}},
                                               {"dataset_folder", "."},
                                               {"instance_prompt", "a fox"},
                                               {"size", Value(256)}});
    const NodeId trainer = s.add("TrainLora", {{"model", Link{model, 0}},
                                               {"clip", Link{model, 1}},
                                               {"vae", Link{model, 2}},
                                               {"training_set", set},
                                               {"steps", Value(2)}})
                               .node;
    const std::unique_ptr<Backend> device = sim::openBackend();
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    const auto train = [&](const char* name, MemoryCaps caps) {
      std::filesystem::remove_all(cacheFolder() / "latents");
      s.graph.nodes.at(trainer).inputs["name"] = Value(name);
      Workbench bench(*device, *tokenizers, models_.path(), witnessedRegistry());
      bench.caps = caps;
      return bench.run(s.graph, {trainer},
                       caps.vram == 1 ? JobStatus::DoesNotFit : JobStatus::Done);
    };
    const auto weightsOf = [](const Outcome& outcome) {
      const Path state = Path(outcome.report.outputs.back()).replace_filename("state.safetensors");
      std::vector<Tensor> all;
      for (const auto& [name, tensor] : readTensors(state)) {
        if (name.ends_with("weight") && !name.starts_with("mean"))
          all.push_back(ops::reshape(tensor, {-1}));
      }
      return ops::concat(all, 0);
    };
    const Outcome whole = train("whole", {});
    const std::uint64_t least = train("refused", {.vram = 1}).report.neededBytes;
    const Outcome banded = train("banded", {.vram = least});
    QVERIFY(!whole.measures().contains("bands"));
    QCOMPARE(banded.finished(set.node).measures.back().kind, "bands");
    VERIFY_CLOSE(weightsOf(banded), weightsOf(whole), rounding);
  }

  void bandsInBfloat16AreAsCloseToFp32AsTheWholeIs() {
    const Network network = networkOf("decode vae/tiny-sd1");
    const std::unique_ptr<Backend> device = sim::openBackend();
    const Tensor exact = resultOf(network, *device, {});
    AdjustedBackend narrow(*device);
    narrow.types.halfWithFullRange = DType::BFloat16;
    const double whole = psnr(resultOf(network, narrow, {}), exact);
    QCOMPARE_LT(whole, 70);
    for (const bool onDisk : {false, true})
      QCOMPARE_GT(psnr(resultOf(network, narrow, inBands(mostBands, onDisk)), exact), whole - 1);
  }

  void aNormKeepsItsPrecisionFarFromZero() {
    const Tensor x = NoiseGenerator(2, {}).normal({2, 40, 50, 8}) + 300.0;
    const Network norm = [&](RunContext& run) {
      const Tensor zeros = ops::zeros({8});
      return maps::groupNorm(FeatureMap::input(run, x, Precision::Full, 40), zeros + 1.0, zeros,
                             {.groups = 4}, maps::Batch::Pictures)
          .toHost();
    };
    const std::unique_ptr<Backend> cpu = openCpuBackend();
    VERIFY_CLOSE(resultOf(norm, *cpu, inBands(4)), resultOf(norm, *cpu, {}), rounding);
  }

  void eachWeightIsLoadedOnceForAllTheBands() {
    for (const char* name : {"decode checkpoints/tiny-svd", "upscale upscale_models/plus-8x"}) {
      const auto loads = [network = networkOf(name)](Splits splits) {
        splits[Split::Layers] = 2;
        return leanestReplay(traceOf(network, splits), {}).loads;
      };
      QCOMPARE(loads(inBands(mostBands)), loads({}));
    }
  }

  void theForecastCountsTheBusAndTheDisk() {
    const Tensor x = ops::zeros({1, 60, 10, 4});
    const Network throughStore = [&](RunContext& run) {
      return FeatureMap::input(run, x, Precision::Full, 60).stored().toHost();
    };
    const auto thereAndBack = static_cast<double>(2 * x.bytes());
    QCOMPARE(traceOf(throughStore, {}).work().busBytes, 0);
    const Work onHost = traceOf(throughStore, inBands(5)).work();
    QCOMPARE(onHost.busBytes, thereAndBack);
    QCOMPARE(onHost.scratchBytes, 0);
    QCOMPARE(traceOf(throughStore, inBands(5, true)).work().scratchBytes, thereAndBack);
    const Rates rates{1, 1, 1, 1, 1, 1, 4};
    QCOMPARE(rates.seconds({.busBytes = 8, .scratchBytes = 3 * Rates::scratchBytes}, 0, 0), 5);
  }

  void aCancelTakesEffectAtTheNextBand() {
    const std::unique_ptr<Backend> cpu = openCpuBackend();
    Residency weights(*cpu);
    std::stop_source stop;
    RunContext run(weights, {.splits = inBands(10), .stop = stop.get_token()});
    int bands = 0;
    const FeatureMap map = FeatureMap::input(run, ops::zeros({1, 60, 2, 2}), Precision::Full, 60)
                               .mapped([&](const Tensor& rows) {
                                 if (++bands == 3) stop.request_stop();
                                 return rows;
                               });
    QVERIFY_THROWS_EXCEPTION(Cancelled, map.stored());
    QCOMPARE(bands, 3);
  }

  void aDiskWithNoRoomFailsARunAndNotADryRun() {
    const Network network = networkOf("decode vae/tiny-sd1");
    rlimit usual{};
    ::getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{100, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small);
    const std::string dry = errorOf([&] { traceOf(network, inBands(3, true)); });
    const std::string real =
        errorOf([&] { resultOf(network, *openCpuBackend(), inBands(3, true)); });
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    QCOMPARE(dry, "(no error)");
    VERIFY_CONTAINS(real, ScratchFile::usualFolder().string() + ": File too large. Raise --ram");
  }

  void aScratchFileHasNoNameAndIsNeverInMemory() {
    const QTemporaryDir folder(QString::fromStdString(ScratchFile::usualFolder().parent_path()) +
                               "/scratch-XXXXXX");
    const Path path = folder.path().toStdString();
    const ScratchFile file(path / "new", 64);
    QVERIFY(std::filesystem::is_empty(path / "new"));
    writeFileAtomically(path / "file", "");
    VERIFY_CONTAINS(errorOf([&] { ScratchFile(path / "file/under", 64); }), "Not a directory");
    VERIFY_CONTAINS(errorOf([] { ScratchFile("/dev/shm/gesso/cache", 64); }), "it is in memory");
    const QByteArray home = qgetenv("GESSO_HOME");
    qputenv("GESSO_HOME", "/dev/shm/gesso");
    const Path instead = ScratchFile::usualFolder();
    qputenv("GESSO_HOME", home);
    QCOMPARE(instead, "/var/tmp");
  }
};

const Suite<BandsTest> suite;

}  // namespace gesso::test

#include "bands_test.moc"
