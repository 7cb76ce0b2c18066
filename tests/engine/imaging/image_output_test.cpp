#include "engine/formats/bytes/byte_order.h"
#include "engine/formats/metadata/image_texts.h"
#include "engine/formats/metadata/png_text.h"
#include "engine/imaging/image_writer.h"
#include "engine/imaging/video_file.h"
#include "engine/interop/a1111/a1111_parameters.h"
#include "engine/library/hashing/file_hash.h"
#include "tests/engine/support/comparison.h"
#include "tests/engine/support/node_cases.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/hello_graph.h"
#include "tests/support/shared_files.h"

namespace gesso::test {
namespace {

using Inputs = std::map<std::string, Binding>;

// Two frames of gradients, with values between the 8-bit steps.
Tensor gradients(int channels) {
  std::vector<float> values;
  for (int frame = 0; frame < 2; ++frame) {
    for (int y = 0; y < 16; ++y) {
      for (int x = 0; x < 24; ++x) {
        for (int c = 0; c < channels; ++c)
          values.push_back(0.1 + 0.13 * c + 0.007 * x + 0.0051 * y + 0.2 * frame);
      }
    }
  }
  return ops::fromValues(values, {2, 16, 24, channels});
}

Tensor& caught() {
  static Tensor tensor;
  return tensor;
}

NodeRegistry savingRegistry() {
  static constexpr Input<int> channels{
      .name = "channels", .tooltip = "", .initial = 3, .range = {3, 4}};
  static constexpr Output<Image> image{.name = "IMAGE", .tooltip = ""};
  static constexpr Input<Datum> in{.name = "in", .tooltip = ""};
  NodeRegistry registry = witnessedRegistry();
  registry.add(
      "tests",
      {{{.id = "Gradients", .inputs = {channels}, .outputs = {image}},
        [](RunContext&, NodeCall& call) { call.set(image, {gradients(call.get(channels))}); }},
       {{.id = "Catch", .inputs = {in}, .isOutput = true},
        [](RunContext&, NodeCall& call) { caught() = call.get(in).tensors.front(); }}});
  return registry;
}

Graph saving(const char* type, Inputs inputs, int channels = 3) {
  inputs["images"] = Link{"1"};
  return {.nodes = {{"1", {.type = "Gradients", .inputs = {{"channels", channels}}}},
                    {"2", {.type = type, .inputs = inputs}}}};
}

Graph smallHello() {
  Graph graph = helloGraph();
  graph.nodes["2"].inputs["text"] = "crème brûlée, 猫 🦊";
  graph.nodes["4"].inputs["width"] = graph.nodes["4"].inputs["height"] = 64;
  graph.nodes["5"].inputs["steps"] = 1;
  return graph;
}

std::string bytesOf(const Outcome& outcome) {
  return readFile(outcome.report.outputs.at(0), 1 << 24);
}

}  // namespace

class ImageOutputTest : public QObject {
  Q_OBJECT
  ScratchFolder scratch_;
  const NodeRegistry registry_ = savingRegistry();
  const std::unique_ptr<Backend> backend_ = openCpuBackend();
  const std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  Executor executor_{registry_, *tokenizers_, *backend_, scratch_ / "timings"};

  Outcome run(const Graph& graph, const Path& inputs = {}) {
    const Job job{.graph = graph,
                  .modelFolders = {resourceFolder() / "models"},
                  .inputFolder = inputs,
                  .outputFolder = scratch_ / "out",
                  .wantsPixels = true};
    Outcome outcome;
    outcome.report =
        executor_.run(job, [&](const Event& event) { outcome.events.push_back(event); }, {});
    return outcome;
  }

  Tensor loaded(const Path& file, int output = 0, const char* type = "LoadImage",
                const char* input = "image") {
    const Outcome outcome =
        run({.nodes = {{"1", {.type = type, .inputs = {{input, file.filename().string()}}}},
                       {"2", {.type = "Catch", .inputs = {{"in", Link{"1", output}}}}}}},
            file.parent_path());
    if (!outcome.messages().empty()) throw runFailed("{}", outcome.messages());
    if (outcome.report.peakBytes > outcome.all<Forecast>().at(0).peakBytes)
      throw runFailed("The peak is over its forecast.");
    return std::exchange(caught(), {});
  }

 private slots:
  void aPictureSurvivesEachFormat_data() {
    QTest::addColumn<QString>("format");
    QTest::addColumn<QString>("bits");
    QTest::addColumn<int>("quality");
    QTest::addColumn<double>("tolerance");
    // Each tolerance is one step of the format, over the largest colour, 0.6.
    QTest::newRow("png") << "png" << "8" << 95 << 1 / 255.0 / 0.59;
    QTest::newRow("png 16") << "png" << "16" << 95 << 1 / 65535.0 / 0.59;
    QTest::newRow("tiff") << "tiff" << "8" << 95 << 1 / 255.0 / 0.59;
    QTest::newRow("tiff 16") << "tiff" << "16" << 95 << 1 / 65535.0 / 0.59;
    QTest::newRow("tiff 32") << "tiff" << "32" << 95 << 1e-7;
    QTest::newRow("exr 16") << "exr" << "8" << 95 << 1 / 1024.0;
    QTest::newRow("exr 32") << "exr" << "32" << 95 << 1e-6;
    QTest::newRow("lossless webp") << "webp" << "8" << 100 << 1 / 255.0 / 0.59;
    QTest::newRow("lossy webp") << "webp" << "8" << 95 << 0.04;
    QTest::newRow("jpeg") << "jpeg" << "8" << 95 << 0.04;
  }

  void aPictureSurvivesEachFormat() {
    QFETCH(const QString, format);
    QFETCH(const QString, bits);
    QFETCH(const int, quality);
    QFETCH(const double, tolerance);
    for (const int channels : {3, 4}) {
      const bool dropsAlpha = channels == 4 && format == "jpeg";
      const Graph graph = saving("SaveImage",
                                 {{"format", format.toStdString()},
                                  {"bit_depth", bits.toStdString()},
                                  {"quality", quality}},
                                 channels);
      const Outcome outcome = run(graph);
      QCOMPARE(outcome.messages(),
               dropsAlpha ? "A JPEG has no alpha. Choose another format to keep it. " : "");
      QCOMPARE(outcome.report.outputs.size(), 2U);
      QVERIFY(outcome.report.peakBytes <= outcome.all<Forecast>().at(0).peakBytes);
      QVERIFY(parseGraph(bytesOf(outcome), "saved") == graph);
      const Tensor first = ops::slice(gradients(channels), 0, 0, 1);
      VERIFY_CLOSE(loaded(outcome.report.outputs[0]), ops::slice(first, 3, 0, 3), tolerance);
      if (channels == 3 || dropsAlpha) continue;
      const float mask = ops::toFloats(loaded(outcome.report.outputs[0], 1)).front();
      QVERIFY(std::abs(1 - mask - ops::toFloats(first)[3]) <= tolerance);
    }
  }

  void theAdvancedSaverKeepsColoursAlphaAndTheGraph_data() {
    QTest::addColumn<QString>("format");
    QTest::addColumn<QString>("depth");
    QTest::addColumn<double>("tolerance");
    QTest::newRow("png") << "png" << "8-bit" << 1 / 255.0 / 0.59;
    QTest::newRow("png 16") << "png" << "16-bit" << 1 / 65535.0 / 0.59;
    QTest::newRow("exr 16") << "exr" << "16-bit float" << 1 / 1024.0;
    QTest::newRow("exr 32") << "exr" << "32-bit float" << 1e-6;
    QTest::newRow("avif") << "avif" << "auto" << 0.04;
    QTest::newRow("avif 10") << "avif" << "10-bit YUV420" << 0.04;
  }

  void theAdvancedSaverKeepsColoursAlphaAndTheGraph() {
    QFETCH(const QString, format);
    QFETCH(const QString, depth);
    QFETCH(const double, tolerance);
    const Graph graph = saving("SaveImageAdvanced",
                               {{"format", format.toStdString()},
                                {"format.bit_depth", depth.toStdString()},
                                {"format.crf", 3}},
                               4);
    const Outcome outcome = run(graph);
    QCOMPARE(outcome.messages(), "");
    QCOMPARE(outcome.report.outputs.size(), 2U);
    QVERIFY(parseGraph(bytesOf(outcome), "saved") == graph);
    const Tensor first = ops::slice(gradients(4), 0, 0, 1);
    VERIFY_CLOSE(loaded(outcome.report.outputs[0]), ops::slice(first, 3, 0, 3), tolerance);
    const float mask = ops::toFloats(loaded(outcome.report.outputs[0], 1)).front();
    QCOMPARE_LE(std::abs(1 - mask - ops::toFloats(first)[3]), tolerance);
  }

  void aPngHasTheChosenChannels() {
    constexpr std::size_t colourTypeAt = 25;
    const auto saved = [&](const char* choice, int given) {
      return run(saving("SaveImageAdvanced", {{"format.channels", choice}}, given));
    };
    QCOMPARE(bytesOf(saved("RGB (3 channels)", 4)).at(colourTypeAt), 2);
    const Outcome opaque = saved("RGBA (4 channels)", 3);
    QCOMPARE(bytesOf(opaque).at(colourTypeAt), 6);
    QCOMPARE(ops::toFloats(loaded(opaque.report.outputs.at(0), 1)).front(), 0);
    const Outcome grey = saved("grayscale (1 channel)", 4);
    QCOMPARE(bytesOf(grey).at(colourTypeAt), 0);
    // 0.299 · 0.1 + 0.587 · 0.23 + 0.114 · 0.36 is 52.5 in 255ths.
    QCOMPARE(std::lround(255 * ops::toFloats(loaded(grey.report.outputs.at(0))).front()), 52);
  }

  void anExrHoldsTheLightThatItsValuesStandFor() {
    const auto saved = [&](const char* space) {
      return run(saving("SaveImageAdvanced", {{"format", "exr"},
                                              {"format.bit_depth", "32-bit float"},
                                              {"format.input_color_space", space}}));
    };
    const Outcome linear = saved("linear");
    const float firstRed = ops::toFloats(loaded(linear.report.outputs.at(0))).front();
    QCOMPARE_LT(std::abs(firstRed - 0.34919), 1e-4);  // Linear 0.1 in sRGB.
    QCOMPARE(bytesOf(linear).find("chromaticities"), std::string::npos);
    VERIFY_CONTAINS(bytesOf(saved("HDR")), "chromaticities");
    VERIFY_CONTAINS(saved("HDR PQ").messages(), "Choose one of: sRGB, HDR, linear");
  }

  void anAnimatedAvifIsOneFile() {
    const Graph graph =
        saving("SaveImageAdvanced", {{"format", "avif"}, {"format.save_mode", "animated"}});
    const Outcome outcome = run(graph);
    QCOMPARE(outcome.report.outputs.size(), 1U);
    QVERIFY(parseGraph(bytesOf(outcome), "saved") == graph);
    VERIFY_CLOSE(loaded(outcome.report.outputs[0]), gradients(3), 0.04);
    // A file that is cut short anywhere has its texts or none.
    const std::string bytes = bytesOf(outcome);
    const ImageTexts whole = readImageTexts(bytes);
    for (std::size_t length = 0; length < bytes.size(); length += 7) {
      for (const auto& [key, text] : readImageTexts(bytes.substr(0, length)))
        QCOMPARE(text, whole.at(key));
    }
  }

  void comparedPicturesTakeTurns() {
    const auto shown = [&](const Inputs& inputs) {
      Graph graph = saving("ImageCompare", {});
      graph.nodes["2"].inputs = inputs;
      graph.nodes["3"] = {.type = "EmptyImage", .inputs = {{"width", 5}, {"height", 5}}};
      std::string order;
      for (const Picture& picture : run(graph).all<Picture>())
        order += formatted("{}:{} ", picture.index, picture.width);
      return order;
    };
    QCOMPARE(shown({{"image_a", Link{"1"}}, {"image_b", Link{"3"}}}), "0:24 1:5 2:24 ");
    QCOMPARE(shown({{"image_b", Link{"1"}}}), "1:24 3:24 ");
  }

  void deepFilesFromOtherProgramsKeepTheirBits() {
    const auto picture = [](const std::vector<float>& values) {
      return ops::fromValues(values, {1, 1, 3, 3});
    };
    for (const char* name : {"deep.png", "deep.tif"}) {
      const std::vector<float> values = ops::toFloats(loaded(sharedFilesFolder() / name));
      QCOMPARE(std::lround(values.at(0) * 65535), 1);
      QCOMPARE(std::lround(values.at(3) * 65535), 300);
    }
    constexpr float half = 0.735357;  // Linear 0.5 in sRGB.
    VERIFY_CLOSE(loaded(sharedFilesFolder() / "deep.exr"),
                 picture({0, 0, 0, half, half, half, 0, 1, 0}), 1e-5);
    QCOMPARE(ops::toFloats(loaded(sharedFilesFolder() / "deep.exr", 1)),
             (std::vector<float>{1, 0.5, 0}));
    const std::string exr = sharedFile("deep.exr");
    writeFileAtomically(scratch_ / "cut.exr", exr.substr(0, exr.size() - 36));
    VERIFY_CONTAINS(errorOf([&] { loaded(scratch_ / "cut.exr"); }), "cut.exr is damaged");
    const std::string side = numberBytes(19999, 4, Endian::Little);
    writeFileAtomically(scratch_ / "huge.exr",
                        std::string(exr).replace(exr.find("displayWindow") + 32, 8, side + side));
    VERIFY_CONTAINS(errorOf([&] { loaded(scratch_ / "huge.exr"); }),
                    "20000×20000, and the limit is 150 million");
  }

  void everyFormatCarriesEveryTextOrNone() {
    const std::string hash =
        sha256OfFile(resourceFolder() / "models/checkpoints/gesso-self-test.safetensors");
    Graph graph = smallHello();
    graph.nodes["9"] = {.type = "Note", .inputs = {{"text", std::string(70'000, 'n')}}};
    graph.nodes["7"].inputs["whole_graph"] = true;
    for (const char* format : {"png", "jpeg", "webp", "tiff", "exr"}) {
      graph.nodes["7"].inputs["format"] = format;
      graph.nodes["7"].inputs["metadata"] = true;
      const Outcome outcome = run(graph);
      ImageTexts texts = readImageTexts(bytesOf(outcome));
      QCOMPARE(texts.size(), imageTextKeys.size() - 3);  // No approximations, side files or inputs.
      QVERIFY(parseGraph(texts["gesso"], format) == graph);
      QCOMPARE(parseA1111Parameters(texts["parameters"]).value().prompt, "crème brûlée, 猫 🦊");
      VERIFY_CONTAINS(texts["parameters"], "Size: 64x64, Model hash: " + hash.substr(0, 10) +
                                               ", Model: gesso-self-test");
      VERIFY_CONTAINS(texts["gesso_models"], hash);
      QCOMPARE(loaded(outcome.report.outputs[0]).size(1), 64);
      graph.nodes["7"].inputs["metadata"] = false;
      const std::string bare = bytesOf(run(graph));
      QVERIFY(readImageTexts(bare).empty() && bare.find("gesso") == std::string::npos);
    }
  }

  void aDeletedOutputIsSavedAgainFromTheCache() {
    std::filesystem::remove(run(smallHello()).report.outputs.at(0));
    const Outcome again = run(smallHello());
    QCOMPARE(again.nodesRun(), std::vector<NodeId>{"7"});
    QVERIFY(std::filesystem::exists(again.report.outputs.at(0)));
  }

  void aVideoHoldsEveryFrameAndItsGraph() {
    Graph graph = saving("CreateVideo", {{"fps", 4.0}});
    graph.nodes["3"] = {.type = "SaveVideo", .inputs = {{"video", Link{"2"}}}};
    const Outcome outcome = run(graph);
    QVERIFY(outcome.report.outputs.at(0).ends_with(".mp4"));
    VERIFY_CONTAINS(readImageTexts(bytesOf(outcome)).at("prompt"), "CreateVideo");
    std::vector<float> values;
    std::vector<int> durations;
    decodeVideo(outcome.report.outputs[0], 100, [&](const VideoFrame& frame) {
      for (const unsigned char byte : frame.rgb) values.push_back(static_cast<float>(byte) / 255);
      durations.push_back(frame.milliseconds);
      return true;
    });
    QCOMPARE(durations, (std::vector{250, 250}));
    QCOMPARE_GT(psnr(ops::fromValues(values, {2, 16, 24, 3}), gradients(3)), 35);

    writeFileAtomically(scratch_ / "cut.mp4", bytesOf(outcome).substr(0, 200));
    VERIFY_CONTAINS(errorOf([&] {
                      decodeVideo(scratch_ / "cut.mp4", 100,
                                  [](const VideoFrame&) { return true; });
                    }),
                    "cut.mp4");
  }

  void animationsHoldEveryFrame() {
    const Outcome webp = run(saving("SaveAnimatedWEBP", {}));
    VERIFY_CLOSE(loaded(webp.report.outputs.at(0)), gradients(3), 1 / 255.0 / 0.79);
    QVERIFY(readImageTexts(bytesOf(webp)).contains("prompt"));

    // Each frame's data must make a still picture with the same header.
    std::string header;
    std::vector<Tensor> frames;
    forEachPngChunk(bytesOf(run(saving("SaveAnimatedPNG", {{"fps", 4}}))),
                    [&](std::string_view type, std::string_view data) {
                      if (type == "IHDR") header = std::string(pngSignature) + pngChunk(type, data);
                      if (type == "fcTL")
                        QCOMPARE(numberAt(data, 20, 4, Endian::Big), 250U << 16 | 1000U);
                      if (type != "IDAT" && type != "fdAT") return;
                      writeFileAtomically(
                          scratch_ / "frame.png",
                          header + pngChunk("IDAT", data.substr(type == "fdAT" ? 4 : 0)) +
                              pngChunk("IEND", ""));
                      frames.push_back(loaded(scratch_ / "frame.png"));
                    });
    VERIFY_CLOSE(ops::concat(frames, 0), gradients(3), 1 / 255.0 / 0.79);
  }

  void aLatentSurvivesItsFile() {
    const Path original = referenceFolder() / "golden/images/old.latent";
    const Outcome outcome =
        run({.nodes = {{"1", {.type = "LoadLatent", .inputs = {{"latent", "old.latent"}}}},
                       {"2", {.type = "SaveLatent", .inputs = {{"samples", Link{"1"}}}}}}},
            original.parent_path());
    VERIFY_CONTAINS(outcome.report.outputs.at(0), "out/latents/gesso_00001.latent");
    QCOMPARE(ops::toFloats(loaded(outcome.report.outputs[0], 0, "LoadLatent", "latent")),
             ops::toFloats(loaded(original, 0, "LoadLatent", "latent")));
  }

  void nothingIsSavedOutsideTheOutputFolderOrPastAFormatsLimits() {
    for (const char* type : {"SaveImage", "SaveAnimatedPNG", "SaveAnimatedWEBP"}) {
      for (const char* prefix : {"../fox", "%date:..%/fox"})
        VERIFY_CONTAINS(run(saving(type, {{"filename_prefix", prefix}})).messages(),
                        "outside the output folder");
    }
    VERIFY_CONTAINS(run(saving("SaveImage", {{"bit_depth", "32"}})).messages(), "at most 16 bits");
    VERIFY_CONTAINS(errorOf([] { encodeImage({20000, 1}, {.format = "webp"}, {}); }),
                    "a WebP's sides end at 16383");
  }
};

const Suite<ImageOutputTest> suite;

}  // namespace gesso::test

#include "image_output_test.moc"
