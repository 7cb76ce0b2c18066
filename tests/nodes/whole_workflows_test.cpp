#include <algorithm>

#include "engine/core/text.h"
#include "engine/graph/flatten.h"
#include "engine/graph/validate.h"
#include "engine/interop/graph_files/graph_file.h"
#include "tests/engine/support/node_cases.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

struct StandIn {
  const char* folder;
  const char* partOfName;
  const char* manifest;
  const char* name;
};

// The first that fits.
constexpr auto standIns = std::to_array<StandIn>({
    {"checkpoints", "sd3", "tiny-sd3", "tiny-sd3.safetensors"},
    {"checkpoints", "flux", "tiny-flux", "tiny-flux-schnell.safetensors"},
    {"checkpoints", "svd", "tiny-svd", "tiny-svd.safetensors"},
    {"diffusion_models", "qwen_image_2.1", "tiny-qwen-image-21",
     "tiny-qwen-image-21-int8.safetensors"},
    {"text_encoders", "qwen3vl_8b", "tiny-language-encoders", "tiny-qwen3-vl.safetensors"},
    {"vae", "qwen_image_2.1", "tiny-qwen-image-21", "tiny-qwen-image-21-vae.safetensors"},
    {"diffusion_models", "hidream", "tiny-hidream", "tiny-hidream.safetensors"},
    {"diffusion_models", "z_image", "tiny-z-image", "tiny-z-image.safetensors"},
    {"diffusion_models", "flux2_dev", "tiny-flux2", "tiny-flux2-dev-fp8.safetensors"},
    {"diffusion_models", "flux-2-klein", "tiny-flux2", "tiny-flux2-klein-fp8.safetensors"},
    {"diffusion_models", "flux3", "tiny-flux3", "tiny-flux3-int8.safetensors"},
    {"diffusion_models", "qwen_image_2512", "tiny-qwen-image", "tiny-qwen-image-fp8.safetensors"},
    {"diffusion_models", "qwen_image_edit", "tiny-qwen-image",
     "tiny-qwen-image-2511-fp8.safetensors"},
    {"diffusion_models", "krea2", "tiny-krea2", "tiny-krea2-fp8.safetensors"},
    {"diffusion_models", "anima-", "tiny-anima", "tiny-anima.safetensors"},
    {"diffusion_models", "fill", "tiny-flux", "tiny-flux-fill.safetensors"},
    {"diffusion_models", "canny", "tiny-flux", "tiny-flux-canny.safetensors"},
    {"diffusion_models", "flux", "tiny-flux", "tiny-flux.safetensors"},
    {"text_encoders", "clip_l_hidream", "tiny-encoders", "tiny-clip_l_hidream.safetensors"},
    {"text_encoders", "clip_g_hidream", "tiny-encoders", "tiny-clip_g_hidream.safetensors"},
    {"text_encoders", "clip_l", "tiny-encoders", "tiny-clip_l.safetensors"},
    {"text_encoders", "clip_g", "tiny-encoders", "tiny-clip_g.safetensors"},
    {"text_encoders", "t5xxl", "tiny-encoders", "tiny-t5xxl.safetensors"},
    {"text_encoders", "qwen_2.5_vl", "tiny-language-encoders", "tiny-qwen25-vl.safetensors"},
    {"text_encoders", "qwen3vl_4b", "tiny-language-encoders", "tiny-qwen3-vl.safetensors"},
    {"text_encoders", "llama", "tiny-encoders", "tiny-llama.safetensors"},
    {"text_encoders", "mistral", "tiny-language-encoders", "tiny-mistral-small.safetensors"},
    {"text_encoders", "qwen_3", "tiny-language-encoders", "tiny-qwen3-36.safetensors"},
    {"loras", "flux1-depth", "tiny-large-loras", "flux-control.safetensors"},
    {"controlnet", "flux", "tiny-large-controls", "tiny-flux-union.safetensors"},
    {"controlnet", "sd3.5", "tiny-large-controls", "tiny-sd35-canny.safetensors"},
    {"controlnet", "sd3", "tiny-large-controls", "tiny-sd3-instantx.safetensors"},
    {"style_models", "", "tiny-large-controls", "tiny-redux.safetensors"},
    {"clip_vision", "sigclip", "tiny-large-controls", "tiny-siglip.safetensors"},
    {"checkpoints", "refiner_1", "tiny-sdxl-refiner", "tiny-sdxl-refiner.safetensors"},
    {"checkpoints", "cosxl_edit", "tiny-sdxl-edit", "tiny-sdxl-edit.safetensors"},
    {"checkpoints", "xl", "tiny-sdxl", "tiny-sdxl.safetensors"},
    {"checkpoints", "inpainting", "tiny-sd1-inpaint", "tiny-sd1-inpaint.safetensors"},
    {"checkpoints", "v2-1", "tiny-sd2", "tiny-sd2.safetensors"},
    {"checkpoints", "", "tiny-sd1", "tiny-sd1.safetensors"},
    {"diffusers", "", "tiny-diffusers", "tiny-diffusers"},
    {"loras", "xl", "tiny-loras", "sdxl.safetensors"},
    {"loras", "", "tiny-loras", "kohya.safetensors"},
    {"controlnet", "t2i", "tiny-adapter", "tiny-adapter.safetensors"},
    {"controlnet", "diff_", "tiny-control-sd1-difference",
     "tiny-control-sd1-difference.safetensors"},
    {"controlnet", "", "tiny-control-sd1", "tiny-control-sd1.safetensors"},
    {"vae", "flux2", "tiny-flux2-vae", "tiny-flux2-vae.safetensors"},
    {"vae", "qwen_image_vae", "tiny-causal-vae", "tiny-causal-vae.safetensors"},
    {"vae", "ae.safetensors", "tiny-encoders", "tiny-ae.safetensors"},
    {"vae", "", "tiny-vaes", "tiny-sd1.safetensors"},
    {"upscale_models", "", "tiny-upscalers", "real-2x.safetensors"},
    {"clip_vision", "", "tiny-vision", "tiny-vision.safetensors"},
});

// Sizes and places to a tenth, and steps to a few.
Value shrunk(const InputSpec& input, const Value& value) {
  const bool countsSteps = input.name == "steps" || input.name.ends_with("_at_step");
  if (input.name == "megapixels") return input.minimum;
  if (input.kind != InputKind::Integer || (input.unit != "px" && !countsSteps)) return value;
  const std::int64_t whole = value.asInteger();
  const std::int64_t small = countsSteps ? (whole + 9) / 10 : whole / 80 * 8;
  return std::max(small, static_cast<std::int64_t>(input.minimum));
}

// The sample files are too small for a VAE.
void seedImages(Graph& graph, int width, int height) {
  const auto source = [&](const char* type) {
    return Node{.type = type, .inputs = {{"width", Value(width)}, {"height", Value(height)}}};
  };
  graph.nodes["image"] = source("SeededImage");
  graph.nodes["mask"] = source("SeededMask");
  for (auto& [id, node] : graph.nodes) {
    for (auto& [name, binding] : node.inputs) {
      const auto* link = std::get_if<Link>(&binding);
      if (link != nullptr && graph.nodes.at(link->node).type == "LoadImage")
        binding = Link{link->output == 0 ? "image" : "mask"};
    }
  }
  std::erase_if(graph.nodes, [](const auto& entry) { return entry.second.type == "LoadImage"; });
}

void addRows(const Path& folder, const std::function<bool(const std::string&)>& isWanted) {
  QTest::addColumn<QString>("file");
  const std::set<Path> files(std::filesystem::recursive_directory_iterator(folder), {});
  for (const Path& file : files) {
    const std::string name = file.lexically_relative(folder);
    if (name.ends_with(".json") && isWanted(name)) QTest::newRow(name.c_str()) << file.c_str();
  }
}

}  // namespace

// Whole graphs as people have them, with tiny models in the place of theirs.
class WholeWorkflowsTest : public QObject {
  Q_OBJECT
  ScratchFolder models_;
  std::set<std::string> written_;
  const NodeCatalogue catalogue_ = witnessedRegistry().catalogue();

  Value standInFor(const InputSpec& input, const Value& value) {
    if (input.kind != InputKind::ModelName) return shrunk(input, value);
    for (const StandIn& model : standIns) {
      if (input.modelFolder != model.folder ||
          lowerAscii(value.toString()).find(model.partOfName) == std::string::npos)
        continue;
      if (written_.insert(model.manifest).second) writeSeededModel(model.manifest, models_.path());
      return model.name;
    }
    return value;
  }

  Graph miniature(const Graph& source, int width = 64, int height = 48) {
    Graph graph = flatten(source, catalogue_).graph;
    for (auto& [id, node] : graph.nodes) {
      // It would bring the picture back to a megapixel.
      if (node.type == "FluxKontextImageScale") node.type = "ImageInvert";
      const NodeSpec* spec = catalogue_.find(node.type);
      if (spec == nullptr) continue;  // The run names it.
      for (const InputSpec& input : spec->inputs) {
        if (input.kind != InputKind::Socket && node.link(input.name) == nullptr)
          node.inputs[input.name] = standInFor(input, node.value(input));
      }
    }
    seedImages(graph, width, height);
    for (auto& [id, node] : graph.nodes) {
      if (node.type == "TrainLora") node.inputs["steps"] = node.inputs["sample_steps"] = 2;
      if (node.type != "LoadTrainingSet") continue;
      node.inputs["dataset_folder"] = Value(".");
      node.inputs["skip_faulty"] = Value(true);
    }
    return graph;
  }

  void run(const Graph& source) {
    const Graph graph = miniature(source);
    const Outcome outcome = witness(*openCpuBackend(), models_.path(), graph, {}).outcome;
    QVERIFY2(outcome.report.status == JobStatus::Done, outcome.messages().c_str());
    QVERIFY(!outcome.all<Picture>().empty());
    // What follows training is planned again, with the LoRA that it made.
    const std::vector<Forecast> forecasts = outcome.all<Forecast>();
    const bool trains = std::ranges::any_of(
        graph.nodes, [](const auto& entry) { return entry.second.type == "TrainLora"; });
    QCOMPARE(forecasts.size(), trains ? 2U : 1U);
    QVERIFY(outcome.report.peakBytes <=
            std::ranges::max(forecasts, {}, &Forecast::peakBytes).peakBytes);
  }

 private slots:
  void startersRun_data() {
    addRows(sourceFolder() / "resources/workflows", [](const std::string&) { return true; });
  }
  void startersRun() {
    QFETCH(const QString, file);
    run(loadGraph(file.toStdString()));
  }

  // The sides are no multiples of 8, which a VAE would crop.
  void theOutpaintStarterKeepsTheOriginalsPixels() {
    const Graph graph =
        miniature(loadGraph(sourceFolder() / "resources/workflows/outpaint.gesso.json"), 61, 43);
    const Testimony seen = witness(*openCpuBackend(), models_.path(), graph,
                                   {Link{"image"}, *graph.nodes.at("7").link("images")});
    QCOMPARE(seen.outcome.messages(), "");
    const Tensor& saved = seen.real[1].tensors[0];
    QCOMPARE(saved.shape(), (Shape{1, 43, 8 + 61 + 8, 3}));
    QCOMPARE(relativeError(ops::copy(ops::slice(saved, 2, 8, 61)), seen.real[0].tensors[0]), 0);
    // Grey is what the borders are before they are painted.
    QCOMPARE(std::ranges::count(ops::toFloats(ops::copy(ops::slice(saved, 2, 0, 8))), 0.5F), 0);
  }

  void theInpaintStarterKeepsWhatIsNotMasked() {
    Graph graph =
        miniature(loadGraph(sourceFolder() / "resources/workflows/inpaint.gesso.json"), 61, 43);
    graph.nodes["noise"] = graph.nodes.at("mask");
    graph.nodes["mask"] = {.type = "ThresholdMask", .inputs = {{"mask", Link{"noise"}}}};
    const Testimony seen =
        witness(*openCpuBackend(), models_.path(), graph,
                {Link{"image"}, Link{"mask"}, *graph.nodes.at("7").link("images")});
    QCOMPARE(seen.outcome.messages(), "");
    const std::vector<float> before = ops::toFloats(seen.real[0].tensors[0]);
    const std::vector<float> masked = ops::toFloats(seen.real[1].tensors[0]);
    const std::vector<float> after = ops::toFloats(seen.real[2].tensors[0]);
    QCOMPARE(after.size(), before.size());
    for (std::size_t i = 0; i < before.size(); ++i)
      QCOMPARE(after[i] != before[i], masked[i / 3] > 0);
  }

  void comfyUisExamplesAreValidAndRun_data() {
    const Path folder = sourceFolder().parent_path() / "shared/workflows";
    if (!std::filesystem::exists(folder)) QSKIP("No ../shared/workflows with real ComfyUI files.");
    addRows(folder, [](const std::string& name) {
      constexpr std::array otherFamilies{"qwen"};
      return std::ranges::none_of(otherFamilies,
                                  [&](const char* one) { return name.starts_with(one); });
    });
  }
  void comfyUisExamplesAreValidAndRun() {
    QFETCH(const QString, file);
    const Graph graph = loadGraph(file.toStdString());
    QVERIFY(!hasErrors(validate(graph, catalogue_)));
    // RealWorkflowsTest shows that the editor's form gives the prompt's.
    if (file.endsWith(".ui.json")) run(graph);
  }
};

const Suite<WholeWorkflowsTest> suite;

}  // namespace gesso::test

#include "whole_workflows_test.moc"
