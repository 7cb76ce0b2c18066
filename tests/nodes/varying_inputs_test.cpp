#include "engine/core/json.h"
#include "engine/graph/validate.h"
#include "engine/interop/graph_files/graph_file.h"
#include "engine/sampling/conditioning.h"
#include "nodes/registry.h"
#include "tests/engine/support/pixel_graphs.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/suite.h"

namespace gesso::test {

// Menus with inputs of their own, JSON values and editor's views, from ComfyUI's files and back.
class VaryingInputsTest : public QObject {
  Q_OBJECT
  const NodeCatalogue catalogue_ = nodes::builtinRegistry().catalogue();
  ScratchFolder models_;

  Json written(const Graph& graph, GraphFormat format) const {
    return Json::parse(writeGraph(graph, format, catalogue_).text);
  }

  std::string messagesOf(const Sketch& sketch, const Link& wire) const {
    return witness(*openCpuBackend(), models_.path(), sketch.graph, {wire}).outcome.messages();
  }

 private slots:
  void valuesKeepTheirNamesAndPlaces_data() {
    QTest::addColumn<QByteArray>("type");
    QTest::addColumn<QByteArray>("values");
    QTest::addColumn<QByteArray>("named");
    const auto row = [](const char* name, const char* type, const char* values, const char* named) {
      QTest::newRow(name) << QByteArray(type) << QByteArray(values) << QByteArray(named);
    };
    row("a name under a later choice", "ResizeImageMaskNode", R"(["scale height", 96, "area"])",
        R"({"resize_type": "scale height", "resize_type.height": 96, "scale_method": "area"})");
    row("a menu in a menu", "SaveImageAdvanced",
        R"(["a", "avif", "auto", "HDR", 9, "animated", 2.5, 3])",
        R"({"filename_prefix": "a", "format": "avif", "format.bit_depth": "auto",
            "format.input_color_space": "HDR", "format.crf": 9, "format.save_mode": "animated",
            "format.save_mode.fps": 2.5, "format.save_mode.loop_count": 3})");
    row("the chosen one's defaults", "SaveImageAdvanced", R"(["a", "exr"])",
        R"({"filename_prefix": "a", "format": "exr", "format.bit_depth": "16-bit float",
            "format.input_color_space": "sRGB"})");
    row("an object", "ImageCropV2", R"([{"x": 3}, 0, 0, 512, 512])",
        R"({"crop_region": {"x": 3}})");
    row("an optional view", "CameraAngle", R"([1, 2, 3.5, "camera"])",
        R"({"horizontal_angle": 1, "vertical_angle": 2, "zoom": 3.5})");
    row("a required view", "ImageCompare", R"(["its last pictures"])", R"({"compare_view": ""})");
  }

  void valuesKeepTheirNamesAndPlaces() {
    QFETCH(const QByteArray, type);
    QFETCH(const QByteArray, values);
    QFETCH(const QByteArray, named);
    const Json list = Json::parse(values.toStdString());
    const Json node{{"id", 1}, {"type", type.toStdString()}, {"widgets_values", list}};
    const OpenedGraph opened =
        openGraph(Json{{"nodes", Json::array({node})}}.dump(), "workflow", catalogue_);
    QCOMPARE(opened.notes.size(), 0U);
    const Json workflow = written(opened.graph, GraphFormat::ComfyWorkflow);
    QCOMPARE(workflow["nodes"][0]["widgets_values"].dump(), list.dump());
    const Json prompt = written(opened.graph, GraphFormat::ComfyPrompt);
    QCOMPARE(prompt["1"]["inputs"].dump(), Json::parse(named.toStdString()).dump());
    for (const Problem& problem :
         validate(openGraph(prompt.dump(), "prompt", catalogue_).graph, catalogue_))
      QVERIFY2(problem.input.empty() || problem.message.starts_with("Nothing is connected"),
               problem.message.c_str());
  }

  void aSeedUnderAMenuHasNoControl() {
    const Graph graph{.nodes = {{"1", freshNode(*catalogue_.find("TextGenerate"))}}};
    const Json values = written(graph, GraphFormat::ComfyWorkflow)["nodes"][0]["widgets_values"];
    QCOMPARE_GT(values.size(), 9U);
    QCOMPARE(std::count(values.begin(), values.end(), "fixed"), 0);
  }

  void aLinkReachesTheChosenDeclaration() {
    Sketch sketch;
    const Link picture = sketch.seeded("Image", 8, 4);
    const Link width = sketch.add("GetImageSize", {{"image", sketch.seeded("Image", 6, 6)}});
    const Link resized = sketch.add(
        "ResizeImageMaskNode",
        {{"input", picture}, {"resize_type", "scale width"}, {"resize_type.width", width}});
    const Testimony seen = witness(*openCpuBackend(), models_.path(), sketch.graph, {resized});
    QCOMPARE(seen.outcome.messages(), "");
    QCOMPARE(seen.real[0].tensors[0].shape(), (Shape{1, 3, 6, 3}));
  }

  void aResizedMaskIsNoPicture() {
    Sketch sketch;
    const Link resized = sketch.add("ResizeImageMaskNode", {{"input", sketch.solid(1, 4, 4)}});
    VERIFY_CONTAINS(messagesOf(sketch, sketch.add("ImageInvert", {{"image", resized}})),
                    "gives MASK");
  }

  void aConditioningFileIsUsedWholeOrRefused() {
    const auto loaded = [&](const char* other, const Json& shape) {
      const Json tensors{{"conditioning", {"F32", {1, 3, 4}, 1, 0}}, {other, {"F32", shape, 0, 0}}};
      std::filesystem::create_directories(models_ / "embeddings");
      const std::string name = std::string(other) + ".safetensors";
      writeSeededSafetensors(models_ / "embeddings" / name, {{"tensors", tensors}},
                             Contents::Seeded);
      Sketch sketch;
      const Link node = sketch.add("ConditioningLoader", {{"conditioning_name", name}});
      return witness(*openCpuBackend(), models_.path(), sketch.graph, {node});
    };
    const auto promptOf = [](const Testimony& seen) {
      if (!seen.outcome.messages().empty()) throw runFailed("{}", seen.outcome.messages());
      return static_cast<const Conditioning*>(seen.real[0].value.get())->prompts.front();
    };
    QCOMPARE(promptOf(loaded("pooled_output", {1, 5})).pooled.shape(), (Shape{1, 5}));
    QCOMPARE(promptOf(loaded("attention_mask", {1, 3})).tokenMask, std::vector<bool>(3, false));
    VERIFY_CONTAINS(loaded("reference_latents.0", {1, 4}).outcome.messages(),
                    "also holds \"reference_latents.0\"");
  }

  void badValuesAreRefusedWithTheirRemedy_data() {
    QTest::addColumn<QByteArray>("type");
    QTest::addColumn<QByteArray>("input");
    QTest::addColumn<QByteArray>("value");
    QTest::addColumn<QByteArray>("message");
    const auto row = [](const char* type, const char* input, const char* value,
                        const char* message) {
      QTest::newRow(message) << QByteArray(type) << QByteArray(input) << QByteArray(value)
                             << QByteArray(message);
    };
    row("ImageCropV2", "crop_region", "[1", "is not valid JSON");
    row("ImageCropV2", "crop_region", "7", "neither a list nor an object");
    row("ImageCropV2", "crop_region", "[]", "a list of boxes");
    row("ImageCropV2", "crop_region", R"({"width": -1})", "In its width, -1 is out of range");
    row("Painter", "bg_color", "red", "Write it as #RRGGBB");
    row("Painter", "mask", "../a.png", "outside the inputs folder");
    row("ManualSigmas", "sigmas", "none", "It has 0 numbers");
    row("ManualSigmas", "sigmas", "1, -1", "a negative level");
  }

  void badValuesAreRefusedWithTheirRemedy() {
    QFETCH(const QByteArray, type);
    QFETCH(const QByteArray, input);
    QFETCH(const QByteArray, value);
    QFETCH(const QByteArray, message);
    Sketch sketch;
    const Link node = sketch.add(type.toStdString(), {{input.toStdString(), value.toStdString()}});
    if (type == "ImageCropV2") {
      const Link picture = sketch.seeded("Image", 4, 4);
      sketch.graph.nodes.at(node.node).inputs["image"] = picture;
    }
    VERIFY_CONTAINS(messagesOf(sketch, node), message.toStdString());
  }
};

const Suite<VaryingInputsTest> suite;

}  // namespace gesso::test

#include "varying_inputs_test.moc"
