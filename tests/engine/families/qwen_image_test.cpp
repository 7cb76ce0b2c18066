#include "engine/check/model_facts.h"
#include "engine/families/model.h"
#include "engine/models/autoencoders/autoencoder.h"
#include "engine/ops/arithmetic.h"
#include "tests/engine/support/starter_rig.h"

namespace gesso::test {

// NodeParityTest holds the numbers of Qwen-Image, its VAE and the model patches to ComfyUI's and
// diffusers'.
class QwenImageTest : public QObject {
  Q_OBJECT
  const StarterRig models_{qwenImage("tiny-"),
                           {"tiny-qwen-image", "tiny-qwen-image-controls", "tiny-causal-vae",
                            "tiny-language-encoders", "tiny-z-image", "tiny-z-image-controls",
                            "tiny-language", "tiny-encoders", "tiny-qwen-image-diffusers"}};

  // Its loader is node 1, its prompts 2 and 3, its latent 4, its sampler 5 and its VAE 9.
  Graph starter(Stand stand = qwenImage("tiny-")) const {
    stand.manifests.clear();
    Graph graph = tinyGraph(models_.path(), stand);
    graph.nodes["picture"] = {.type = "SeededImage", .inputs = {{"width", 40}, {"height", 32}}};
    return graph;
  }

  static Graph patched(Graph graph, const std::string& file,
                       const char* type = "QwenImageDiffsynthControlnet") {
    graph.nodes["patch"] = {.type = "ModelPatchLoader",
                            .inputs = {{"name", Value(file + ".safetensors")}}};
    changeModel(graph, {.type = type,
                        .inputs = {{"model_patch", Link{"patch"}},
                                   {"vae", Link{"9"}},
                                   {"image", Link{"picture"}}}});
    return graph;
  }

  static Graph withReference(Graph graph) {
    graph.nodes["encoded"] = {.type = "VAEEncode",
                              .inputs = {{"pixels", Link{"picture"}}, {"vae", Link{"9"}}}};
    graph.nodes["reference"] = {
        .type = "ReferenceLatent",
        .inputs = {{"conditioning", Link{"2"}}, {"latent", Link{"encoded"}}}};
    graph.nodes.at("5").inputs["positive"] = Link{"reference"};
    return graph;
  }

 private slots:
  void eachFileIsNamed() {
    for (const auto& [file, name] :
         {std::pair{"diffusion_models/tiny-qwen-image", "Qwen-Image"},
          {"diffusion_models/tiny-qwen-image-2511-int8", "Qwen-Image-Edit 2511"},
          {"diffusion_models/tiny-qwen-image-layered", "Qwen-Image-Layered"},
          {"controlnet/tiny-qwen-image-union", "ControlNet"},
          {"controlnet/tiny-qwen-image-fun", "ControlNet"},
          {"model_patches/tiny-qwen-image-canny", "Qwen-Image DiffSynth ControlNet"},
          {"model_patches/tiny-z-image-fun-2.1", "Z-Image Fun ControlNet"},
          {"loras/qwen-image-musubi", "Qwen-Image LoRA"},
          {"vae/tiny-causal-vae", "VAE"}}) {
      const ModelFacts facts =
          readModelFacts(models_.file(file), Path(file).parent_path().string());
      QCOMPARE(facts.fault, "");
      QCOMPARE(facts.family, name);
    }
  }

  void aFileInTheWrongFolderIsToldWhereItBelongs() {
    VERIFY_CONTAINS(
        readModelFacts(models_.file("model_patches/tiny-z-image-fun-1.0"), "controlnet").fault,
        "Move it to the model_patches folder, and load it with ModelPatchLoader.");
    VERIFY_CONTAINS(
        readModelFacts(models_.file("controlnet/tiny-qwen-image-union"), "model_patches").fault,
        "Move it to the controlnet folder");
    VERIFY_CONTAINS(errorOf([&] { loadModelPatch(models_.file("vae/tiny-causal-vae")); }),
                    "is no model patch that Gesso can run");
  }

  void aPatchForAnotherModelIsRefused() {
    VERIFY_CONTAINS(models_.refusalOf(patched(starter(), "tiny-z-image-fun-1.0")),
                    "The Z-Image Fun ControlNet tiny-z-image-fun-1.0.safetensors was not made for");
    VERIFY_CONTAINS(models_.refusalOf(patched(starter(zImage("tiny-")), "tiny-qwen-image-canny")),
                    "was not made for this model");
  }

  void whatAPatchCannotReadIsNamed() {
    Graph graph = patched(starter(zImage("tiny-")), "tiny-z-image-fun-1.0", "ZImageFunControlnet");
    auto& inputs = graph.nodes.at("ZImageFunControlnet").inputs;
    graph.nodes["mask"] = {.type = "SolidMask"};
    inputs["mask"] = Link{"mask"};
    VERIFY_CONTAINS(models_.messagesOf(graph), "the mask changes nothing");
    inputs["inpaint_image"] = Link{"picture"};
    VERIFY_CONTAINS(models_.refusalOf(graph), "reads no picture to inpaint");
    inputs.erase("inpaint_image");
    inputs.erase("image");
    VERIFY_CONTAINS(models_.refusalOf(graph), "has nothing to follow");
  }

  // ComfyUI 0.29 has no such range, so the run is held to two runs: one with the patch, and the
  // rest without.
  void aPatchActsOnlyWithinItsRange() {
    for (const auto& [stand, file] : {std::pair{qwenImage("tiny-"), "tiny-qwen-image-canny"},
                                      {zImage("tiny-"), "tiny-z-image-fun-2.1"}}) {
      Graph plain = starter(stand);
      plain.nodes.at("5").inputs["sampler_name"] = Value("euler");
      Graph graph = patched(plain, file);
      const Tensor throughout = models_.result(graph, "5");

      Node first{.type = "KSamplerAdvanced", .inputs = graph.nodes.at("5").inputs};
      first.inputs["noise_seed"] = first.inputs.extract("seed").mapped();
      first.inputs.erase("denoise");
      Node rest = first;
      first.inputs.insert({{"end_at_step", 2}, {"return_with_leftover_noise", Value("enable")}});
      rest.inputs.insert({{"start_at_step", 2}, {"add_noise", Value("disable")}});
      rest.inputs["latent_image"] = Link{"first"};
      rest.inputs["model"] = plain.nodes.at("5").inputs.at("model");
      graph.nodes.insert({{"first", first}, {"rest", rest}});
      const Tensor expected = models_.result(graph, "rest");

      graph.nodes.at("QwenImageDiffsynthControlnet").inputs["end_percent"] = Value(0.5);
      VERIFY_CLOSE(models_.result(graph, "5"), expected, 1e-4);
      QCOMPARE_GT(relativeError(throughout, expected), 0.01);
      const Testimony replayed =
          witness(*sim::openBackend({.capturesGraphs = 1}), models_.path(), graph, {Link{"5"}});
      VERIFY_CLOSE(replayed.real.at(0).tensors.at(0), expected, 1e-4);
    }
  }

  void anInpaintingControlNetAsksForItsMask() {
    Graph graph = starter();
    graph.nodes["net"] = {
        .type = "ControlNetLoader",
        .inputs = {{"control_net_name", Value("tiny-qwen-image-inpainting.safetensors")}}};
    graph.nodes["apply"] = {.type = "ControlNetApplyAdvanced",
                            .inputs = {{"positive", Link{"2"}},
                                       {"negative", Link{"3"}},
                                       {"control_net", Link{"net"}},
                                       {"vae", Link{"9"}},
                                       {"image", Link{"picture"}}}};
    graph.nodes.at("5").inputs["positive"] = Link{"apply"};
    VERIFY_CONTAINS(models_.refusalOf(graph), "Apply it with ControlNetInpaintingAliMamaApply.");
  }

  void layersAreRefusedWhereOnlyStillsGo() {
    Graph graph = starter();
    graph.nodes.at("4").type = "EmptyQwenImageLayeredLatentImage";
    VERIFY_CONTAINS(models_.refusalOf(graph), "The latent has 4 layers or frames");
    graph.nodes.at("1").inputs["unet_name"] = Value("tiny-qwen-image-layered.safetensors");
    VERIFY_CONTAINS(models_.refusalOf(graph, "6"), "cannot run video through a causal VAE yet");
  }

  void theVaeReadsOnePlaneOfEachKernel() {
    const Path file = models_.file("vae/tiny-causal-vae");
    std::uint64_t bytes = 0;
    const auto vae = loadAutoencoder(file, ModelFolders());
    for (const Weight& weight : vae->weights())
      bytes += weight->file->entry(weight->parts.front()).bytes;
    QCOMPARE_LT(bytes, std::filesystem::file_size(file) / 2);
  }

  void aLatentFileHasComfyUisTimeAxis() {
    Graph graph = starter();
    const Tensor expected = models_.result(graph, "5");
    graph.nodes["save"] = {.type = "SaveLatent", .inputs = {{"samples", Link{"5"}}}};
    const Outcome saving = models_.run(graph).outcome;
    QVERIFY2(saving.report.status == JobStatus::Done, saving.messages().c_str());
    const Path saved = saving.report.outputs.at(0);
    QCOMPARE(readTensorFileHeader(saved).find("latent_tensor")->shape, (Shape{1, 16, 1, 8, 12}));

    graph.nodes["5"] = {.type = "LoadLatent",
                        .inputs = {{"latent", Value(saved.filename().string())}}};
    const NodeRegistry registry = witnessedRegistry();
    Job job{.graph = graph,
            .modelFolders = {models_.path()},
            .inputFolder = saved.parent_path(),
            .outputFolder = models_.path() / "again"};
    job.targets = {"save"};
    const Path again =
        Executor(registry, anyTokenizers(), *openCpuBackend(), models_.path() / "timings")
            .run(job, [](const Event&) {}, {})
            .outputs.at(0);
    const Tensor values = WeightFile::open(again)->values("latent_tensor");
    QCOMPARE(values.shape(), (Shape{1, 16, 1, 8, 12}));
    QCOMPARE(ops::toFloats(values), ops::toFloats(expected));
  }

  void aSavedModelStillReadsItsReferencesAsClean() {
    Graph graph = withReference(starter());
    graph.nodes["1"] = {.type = "DiffusersLoader",
                        .inputs = {{"model_path", Value("tiny-qwen-image-diffusers")}}};
    graph.nodes["save"] = {.type = "ModelSave", .inputs = {{"model", Link{"1"}}}};
    const Outcome saving = models_.run(graph).outcome;
    QVERIFY2(saving.report.status == JobStatus::Done, saving.messages().c_str());
    QCOMPARE(inspectModel(saving.report.outputs.at(0)).architecture, "Qwen-Image-Edit 2511");
  }

  // There are enough tokens for the plan to cut them into chunks.
  void cleanReferencesAndAPatchSurviveTheLeastMemory() {
    Graph graph = patched(withReference(starter()), "tiny-qwen-image-canny");
    graph.nodes.at("1").inputs["unet_name"] = Value("tiny-qwen-image-2511-int8.safetensors");
    setEverywhere(graph, {{"width", 320}, {"height", 272}, {"steps", 1}});
    graph.nodes.at("picture").inputs["width"] = 400;
    VERIFY_CLOSE(models_.inLeastMemory(graph).real.at(0).tensors.at(0), models_.latentOf(graph),
                 1e-4);
  }

  void everyLayerOfEachDialectIsApplied() {
    for (const std::string dialect :
         {"lightning", "ai-toolkit", "diffusers", "diffsynth", "musubi", "simpletuner"}) {
      QCOMPARE(models_.messagesOf(models_.withLora("qwen-image-" + dialect)), "");
    }
  }
};

const Suite<QwenImageTest> qwenImageSuite;

}  // namespace gesso::test

#include "qwen_image_test.moc"
