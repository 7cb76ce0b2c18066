#include <fstream>

#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "tests/engine/support/node_cases.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

using Settings = std::map<std::string, Binding>;

// The libraries' tables and the graph's texts, which no budget counts.
constexpr std::int64_t smallBufferBytes = 1 << 20;

// Pixels that no format can compress: each colour is anything, or if `extreme` is 0 or 1.
NodeRegistry noisyRegistry() {
  static constexpr Input<int> side{.name = "side", .tooltip = "", .range = {0, 20000}};
  static constexpr Input<int> frames{.name = "frames", .tooltip = "", .range = {0, 99}};
  static constexpr Input<int> channels{.name = "channels", .tooltip = "", .range = {0, 4}};
  static constexpr Input<bool> extreme{.name = "extreme", .tooltip = ""};
  static constexpr Output<Image> image{.name = "IMAGE", .tooltip = ""};
  const auto make = [](RunContext&, NodeCall& call) {
    const Shape shape{call.get(frames), call.get(side), call.get(side), call.get(channels)};
    if (DryRun::isActive()) return call.set(image, {ops::zeros(shape)});
    std::vector<float> values = seededValues("noise", shape[0] * shape[1] * shape[2] * shape[3]);
    const bool isExtreme = call.get(extreme);
    for (float& value : values) value = isExtreme ? (value > 0 ? 1 : 0) : (value + 1) / 2;
    call.set(image, {ops::fromValues(values, shape)});
  };
  NodeRegistry registry = witnessedRegistry();
  registry.add(
      "tests",
      {{{.id = "Noise", .inputs = {side, frames, channels, extreme}, .outputs = {image}}, make}});
  return registry;
}

// Node 2 saves the noise.
Graph savingNoise(const std::string& type, Settings settings, int side, int frames = 1,
                  int channels = 3, bool extreme = false) {
  const bool isVideo = type == "SaveVideo";
  settings[isVideo ? "video" : "images"] = Link{isVideo ? "3" : "1"};
  const Settings noise{
      {"side", side}, {"frames", frames}, {"channels", channels}, {"extreme", extreme}};
  return {.nodes = {{"1", {.type = "Noise", .inputs = noise}},
                    {"2", {.type = type, .inputs = settings}},
                    {"3", {.type = "CreateVideo", .inputs = {{"images", Link{"1"}}}}}}};
}

std::int64_t residentBytes(const std::string& field) {
  std::int64_t kibibytes = 0;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == field) status >> kibibytes;
  }
  return 1024 * kibibytes;
}

}  // namespace

class EncoderMemoryTest : public QObject {
  Q_OBJECT
  ScratchFolder scratch_;
  const NodeRegistry registry_ = noisyRegistry();
  const std::unique_ptr<Backend> backend_ = openCpuBackend();
  const std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  Executor executor_{registry_, *tokenizers_, *backend_, scratch_ / "timings"};

  struct Measured : Outcome {
    std::int64_t takenBytes = 0;  // By node 2, as the system saw it.
    std::int64_t plannedBytes = 0;
  };

  Measured run(const Graph& graph, std::uint64_t ram = 0) {
    const Job job{.graph = graph,
                  .inputFolder = scratch_.path(),
                  .outputFolder = scratch_.path(),
                  .wantsPixels = true,
                  .caps = {.ram = ram}};
    Measured measured;
    std::int64_t before = 0;
    std::int64_t codeBefore = 0;
    const auto watch = [&](const Event& event) {
      if (std::holds_alternative<Picture>(event)) return;
      measured.events.push_back(event);
      if (const auto* started = std::get_if<NodeStarted>(&event); started && started->node == "2") {
        ops::releaseHostCache();
        std::ofstream("/proc/self/clear_refs") << "5";  // Forgets the peak so far.
        before = residentBytes("VmRSS:");
        codeBefore = residentBytes("RssFile:");
      }
      if (const auto* ended = std::get_if<NodeFinished>(&event); ended && ended->node == "2") {
        // The program's code is read as it is first used, and the system may drop it at any time.
        const std::int64_t code = std::max<std::int64_t>(residentBytes("RssFile:") - codeBefore, 0);
        measured.takenBytes = residentBytes("VmHWM:") - before - code;
      }
    };
    measured.report = executor_.run(job, watch, {});
    for (const Forecast& forecast : measured.all<Forecast>()) {
      measured.plannedBytes = static_cast<std::int64_t>(
          std::ranges::find(forecast.nodes, "2", &NodeForecast::node)->activationBytes);
    }
    return measured;
  }

 private slots:
  void theSystemSeesNoMoreThanWasPlanned_data() {
    QTest::addColumn<Graph>("graph");
    const auto still = [](const char* format, const char* bits, int quality, int side,
                          int channels) {
      QTest::addRow("%s, %s bits, quality %d, %d channels", format, bits, quality, channels)
          << savingNoise("SaveImage",
                         {{"format", format}, {"bit_depth", bits}, {"quality", quality}}, side, 1,
                         channels, /*extreme=*/*bits == '8' && quality < 100);
    };
    still("png", "16", 100, 768, 4);
    still("jpeg", "8", 99, 1024, 3);
    still("tiff", "32", 100, 512, 4);
    still("exr", "32", 100, 512, 4);
    still("webp", "8", 99, 768, 3);
    still("webp", "8", 100, 768, 4);
    const Settings avif{
        {"format", "avif"}, {"format.bit_depth", "10-bit YUV420"}, {"format.crf", 1}};
    QTest::newRow("avif") << savingNoise("SaveImageAdvanced", avif, 768, 1, 4);
    Settings animated = avif;
    animated["format.save_mode"] = "animated";
    QTest::newRow("animated avif") << savingNoise("SaveImageAdvanced", animated, 384, 8);
    QTest::newRow("animated png") << savingNoise("SaveAnimatedPNG", {}, 384, 8);
    QTest::newRow("animated webp")
        << savingNoise("SaveAnimatedWEBP", {{"method", "fastest"}}, 256, 40);
    QTest::newRow("mp4") << savingNoise("SaveVideo", {}, 320, 20);
    QTest::newRow("preview") << savingNoise("PreviewImage", {}, 1024, 1, 4);
  }

  void theSystemSeesNoMoreThanWasPlanned() {
    QFETCH(const Graph, graph);
    // So that the library has made what it keeps for good.
    Graph small = graph;
    small.nodes.at("1").inputs["side"] = 16;
    run(small);
    const Measured saved = run(graph);
    QCOMPARE(saved.messages(), "");
    QCOMPARE_GT(saved.takenBytes, smallBufferBytes);
    QCOMPARE_LE(saved.takenBytes, saved.plannedBytes + smallBufferBytes);

    if (graph.nodes.at("2").type != "SaveImage") return;
    const std::string file = Path(saved.report.outputs.at(0)).filename();
    const Measured read =
        run({.nodes = {{"2", {.type = "LoadImageMask", .inputs = {{"image", file}}}},
                       {"3", {.type = "MaskPreview", .inputs = {{"mask", Link{"2"}}}}}}});
    QCOMPARE(read.messages(), "");
    QCOMPARE_LE(read.takenBytes, read.plannedBytes + smallBufferBytes);
  }

  void anEncoderThatWouldNotFitIsRefusedBeforeAnyWork() {
    constexpr std::uint64_t ram = 2ULL << 30;  // Of which the picture takes 768 MiB.
    const Measured webp = run(savingNoise("SaveImage", {{"format", "webp"}}, 8192), ram);
    QCOMPARE(webp.report.status, JobStatus::DoesNotFit);
    QCOMPARE(webp.report.problems.back().node, "2");
    QCOMPARE(webp.nodesRun(), std::vector<NodeId>());
  }

  void soIsAPictureThatItsFormatCannotHold() {
    const Measured webp = run(savingNoise("SaveImage", {{"format", "webp"}}, 16384));
    VERIFY_CONTAINS(webp.messages(), "a WebP's sides end at 16383");
    QCOMPARE(webp.report.problems.back().input, "format");
    QCOMPARE(webp.nodesRun(), std::vector<NodeId>());
  }
};

const Suite<EncoderMemoryTest> encoderMemorySuite;

}  // namespace gesso::test

#include "encoder_memory_test.moc"
