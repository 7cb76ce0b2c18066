#include "engine/families/model.h"
#include "engine/families/qwen_image_21/prefix_cache.h"
#include "engine/families/qwen_image_21/sequence.h"
#include "engine/family_registry/lora_families.h"
#include "engine/memory/residency.h"
#include "engine/models/autoencoders/autoencoder.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/noise.h"
#include "tests/engine/support/starter_rig.h"
#include "tests/support/sparse_model.h"

namespace gesso::test {

// NodeParityTest holds its numbers to diffusers', and TemplatesTest runs ComfyUI's templates.
class QwenImage21Test : public QObject {
  Q_OBJECT
  const StarterRig models_{
      qwenImage21("tiny-"),
      {"tiny-qwen-image-21", "tiny-language-encoders", "tiny-z-image", "tiny-encoders"}};

  // At the size of its picture, 96×64.
  Graph editing() const {
    Graph graph = models_.starter();
    setEverywhere(graph, {{"resolution", 0}});
    return graph;
  }

  Graph withCache(const char* device, const char* dtype = "default") const {
    Graph graph = editing();
    changeModel(graph, {.type = "QwenImage21Cache",
                        .inputs = {{"device", Value(device)}, {"dtype", Value(dtype)}}});
    return graph;
  }

  // One step of two pictures on the simulated GPU, with the plan's choice for the keys.
  Tensor evaluate(const Prompt& prompt, std::int64_t rung, int bits = 0) const {
    const std::unique_ptr<Backend> backend = sim::openBackend();
    AdjustedBackend exact(*backend);
    exact.types = {.device = exact.types.device};
    Residency weights(exact);
    RunSettings settings{.compute = exact.compute()};
    settings.splits[Split::Keys] = rung;
    RunContext run(weights, settings);
    DiffusionModel model =
        *loadModel(models_.file("diffusion_models/tiny-qwen-image-21")).diffusion;
    model.sitePatches.add(std::make_shared<qwen_image_21::PrefixCache>(KeyKeeping{.bits = bits}),
                          *model.denoiser);
    const Tensor start = NoiseGenerator(2, {}).normal({2, 64, 3, 4});
    const Pass pass = model.denoiser->prepare(run, {model, {{prompt}}, {0, 0, 3, 4}, start});
    const PassInput input = PassInput::at(run.place(start, Precision::Full), 0.5, 0.5);
    return ops::toHost(pass(run, input).at(0));
  }

  static Prompt promptWithReferences(std::int64_t batch) {
    NoiseGenerator random(1, {});
    Prompt prompt{random.normal({1, 7, 64})};
    prompt.references = {random.normal({batch, 64, 9, 8}) * 4, random.normal({1, 64, 2, 5}) * 4};
    prompt.attachments.set(qwen_image_21::ReferenceSlots{{2}});
    return prompt;
  }

 private slots:
  void whereTheKeysAreKeptChangesNoBit() {
    for (const int bits : {0, 8, 4}) {
      const Prompt prompt = promptWithReferences(1);
      const Tensor onTheDevice = evaluate(prompt, 1, bits);
      QCOMPARE(relativeError(evaluate(prompt, 2, bits), onTheDevice), 0.0);
      QCOMPARE(relativeError(evaluate(prompt, 3, bits), onTheDevice), 0.0);
    }
  }

  // The rotation shares the one huge channel among 16, so the steps are about a quarter as large.
  void roundedKeysKeepWithinHalfAStep() {
    const std::unique_ptr<Backend> backend = openCpuBackend();
    Residency weights(*backend);
    RunContext run(weights, {});
    std::vector<float> outlier(32);
    outlier[5] = 100;
    const Tensor x = NoiseGenerator(1, {}).normal({2, 50, 32}) + ops::fromValues(outlier, {32});
    for (const auto& [bits, largestCode] : {std::pair{8, 127.0}, {4, 7.0}}) {
      KeptKeys kept(run, {.bits = bits}, 32, 1);
      kept.add({x, x * -1.0});
      const double step = (100 / 4.0 + 3) / largestCode;
      for (const Tensor& error : {kept.at(0).keys - x, kept.at(0).values + x}) {
        QCOMPARE_LT(ops::standardDeviation(error), step / 2);
        QCOMPARE_GT(ops::standardDeviation(error), step / 8);
      }
    }
  }

  void aBatchOfReferencesGivesEachPictureItsOwn() {
    const Prompt both = promptWithReferences(2);
    const Tensor together = evaluate(both, 1);
    for (const std::int64_t own : {0, 1}) {
      Prompt one = both;
      one.references.front() = ops::slice(both.references.front(), 0, own, 1);
      const Tensor alone = evaluate(one, 1);
      VERIFY_CLOSE(ops::slice(together, 0, own, 1), ops::slice(alone, 0, own, 1), 1e-5);
      QCOMPARE_GT(
          relativeError(ops::slice(together, 0, 1 - own, 1), ops::slice(alone, 0, 1 - own, 1)),
          1e-2);
    }
  }

  // diffusers makes every side even, so no recorded case has this rule of ComfyUI's.
  void aReferencesMiddleIsThePictures() {
    const std::unique_ptr<Backend> backend = openCpuBackend();
    Residency weights(*backend);
    RunContext run(weights, {});
    Prompt prompt{ops::zeros({1, 1, 64})};
    prompt.references = {ops::zeros({1, 64, 3, 2})};
    const qwen_image_21::Sequence sequence(prompt, {0, 0, 2, 3});
    // With one pair for each axis, the angles are the positions.
    const ops::Rotation rotation = sequence.prefixRotation(run, {2, 2, 2});
    const std::vector<float> sines = ops::toFloats(ops::slice(rotation.sines, 0, 1, 1));
    QCOMPARE(sines.at(0), std::sin(1.0F));
    QCOMPARE(sines.at(1), std::sin(-1.5F));
    QCOMPARE(sines.at(2), std::sin(-1.5F));
  }

  void theCacheNodeChangesThePictureOnlyByRounding() {
    const Tensor usual = models_.result(editing(), "5");
    for (const char* device : {"gpu", "cpu", "off"})
      QCOMPARE(relativeError(models_.result(withCache(device), "5"), usual), 0.0);
    QCOMPARE_GT(relativeError(models_.result(withCache("auto", "int8"), "5"), usual), 0.0);
    VERIFY_CONTAINS(models_.run(withCache("off", "int4"), {Link{"5"}}).outcome.messages(),
                    "nothing is rounded");
  }

  void aSavedPictureKeepsItsAlphaAndRecordsRounding() {
    Graph graph = withCache("auto", "int4");
    const Tensor decoded = models_.result(graph, "6");
    QCOMPARE(decoded.shape(), (Shape{1, 64, 96, 4}));
    QCOMPARE_GT(ops::standardDeviation(ops::slice(decoded, 3, 3, 1)), 0.05);
    for (const char* saver : {"SaveImage", "SaveImageAdvanced"}) {
      graph.nodes["7"] = {.type = saver, .inputs = {{"images", Link{"6"}}}};
      const Outcome outcome = models_.run(graph).outcome;
      QCOMPARE(outcome.messages(), "");
      const std::string png = readFile(outcome.report.outputs.at(0), 1 << 20);
      constexpr std::size_t colourType = 25;
      constexpr char rgba = 6;
      QCOMPARE(png.at(colourType), rgba);
      VERIFY_CONTAINS(png, "rounded_keys");
    }
  }

  // A preview has a pixel for each latent cell.
  void eachStepHasAPreview() {
    Graph graph = editing();
    graph.nodes["shown"] = {.type = "PreviewImage", .inputs = {{"images", Link{"6"}}}};
    const NodeRegistry registry = witnessedRegistry();
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    std::set<std::string> seen;
    Executor(registry, *tokenizers, *openCpuBackend(), models_.path() / "timings")
        .run({.graph = graph, .modelFolders = {models_.path()}, .wantsPixels = true},
             [&](const Event& event) {
               if (const auto* each = std::get_if<Picture>(&event);
                   each != nullptr && each->isPreview)
                 seen.insert(each->rgb);
             },
             {});
    QCOMPARE(seen.size(), 3U);
    QCOMPARE(seen.begin()->size(), 6U * 4 * 3);
  }

  void itsAutoencoderWorksInBands() {
    const auto vae = loadAutoencoder(models_.file("vae/tiny-qwen-image-21-vae"), ModelFolders());
    const Tensor pixels = NoiseGenerator(1, {}).normal({1, 144, 32, 4}) * 0.5;
    const auto roundTrip = [&](std::int64_t bands, std::int64_t disk) {
      const std::unique_ptr<Backend> backend = openCpuBackend();
      Residency weights(*backend);
      RunSettings settings;
      settings.splits[Split::Bands] = bands;
      settings.splits[Split::Disk] = disk;
      RunContext run(weights, settings);
      const Tensor latent = vae->encode(run, pixels);
      return std::pair{latent, vae->decode(run, latent)};
    };
    const auto whole = roundTrip(1, 1);
    for (const auto& banded : {roundTrip(5, 1), roundTrip(1000, 2)}) {
      VERIFY_CLOSE(banded.first, whole.first, 1e-4);
      VERIFY_CLOSE(banded.second, whole.second, 1e-4);
    }
  }

  // bf16 has 8 bits of precision, and the tiny model is made to be sensitive.
  void itRunsInBf16() {
    const std::unique_ptr<Backend> device = sim::openBackend();
    AdjustedBackend card(*device);
    card.types.half = card.types.halfWithFullRange = DType::BFloat16;
    for (const char* dtype : {"default", "int8"}) {
      Graph graph = withCache("cpu", dtype);
      setEverywhere(graph, {{"steps", 1}});
      const Tensor latent =
          witness(card, models_.path(), graph, {Link{"5"}}).real.at(0).tensors.at(0);
      const double error = relativeError(latent, models_.latentOf(graph));
      QCOMPARE_GT(error, 1e-4);
      QCOMPARE_LT(error, 0.1);
    }
  }

  void everyLayerOfEachDialectIsApplied() {
    for (const std::string dialect : {"comfy", "diffusers", "diffsynth", "kohya", "lokr"}) {
      const std::string name = "tiny-qwen-image-21-" + dialect;
      Graph graph = editing();
      changeModel(graph, {.type = "LoraLoaderModelOnly",
                          .inputs = {{"lora_name", Value(name + ".safetensors")}}});
      QCOMPARE(models_.run(graph, {Link{"5"}}).outcome.messages(), "");
      QCOMPARE(familyOfLora(readTensorFileHeader(models_.file("loras/" + name))), "Qwen-Image 2.1");
    }
  }

  void aLoraOfAttentionAloneIsToldByItsWidth() {
    const auto familyAt = [&](std::int64_t width) {
      const std::string layer = "transformer.transformer_blocks.0.attn.to_k.";
      writeSparseModel(models_.file("loras/wide"),
                       {{layer + "lora_A.weight", Json::array({"F16", {1, width}})},
                        {layer + "lora_B.weight", Json::array({"F16", {width, 1}})}});
      return familyOfLora(readTensorFileHeader(models_.file("loras/wide")));
    };
    QCOMPARE(familyAt(4096), "Qwen-Image 2.1");
    QCOMPARE_NE(familyAt(3072), "Qwen-Image 2.1");
  }

  void aSavedModelHasComfyUisNamesAndItsLora() {
    Graph graph = models_.withLora("tiny-qwen-image-21-diffusers");
    setEverywhere(graph, {{"resolution", 0}, {"steps", 1}});
    // The file is in half precision.
    VERIFY_CLOSE(models_.latentOf(models_.withSavedModel(graph)), models_.latentOf(graph), 1e-2);
    const TensorFileHeader saved = readTensorFileHeader(models_.file("diffusion_models/saved"));
    QVERIFY(saved.find(denoiserPrefix(saved) + "transformer_blocks.0.img_mlp.gate_up.weight"));
  }

  void anotherFamilysPartsAreRefusedByName() {
    Graph graph = editing();
    graph.nodes.at("8").inputs["clip_name"] = Value("tiny-qwen25-vl.safetensors");
    VERIFY_CONTAINS(models_.refusalOf(graph), "not the text encoder of Qwen-Image 2.1");
    graph = editing();
    graph.nodes.at("9").inputs["vae_name"] = Value("tiny-ae.safetensors");
    VERIFY_CONTAINS(models_.refusalOf(graph), "This VAE makes 16 channels");
    graph = withCache("auto");
    graph.nodes.at("1").inputs["unet_name"] = Value("tiny-z-image.safetensors");
    VERIFY_CONTAINS(models_.refusalOf(graph), "QwenImage21Cache is only for Qwen-Image 2.1");
  }
};

const Suite<QwenImage21Test> qwenImage21Suite;

}  // namespace gesso::test

#include "qwen_image_21_test.moc"
