#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/families/model.h"
#include "engine/family_registry/inspection.h"
#include "engine/formats/tensors/quantisation.h"
#include "engine/formats/tensors/shards.h"
#include "engine/models/autoencoders/vae_file.h"
#include "engine/models/encoders/clip_vision_model.h"
#include "engine/models/encoders/language_encoder.h"
#include "engine/models/loading/model_patch.h"
#include "tests/engine/support/edited_graphs.h"
#include "tests/support/safetensors_bytes.h"

namespace gesso::test {
namespace {

// In the file's own names.
std::set<std::string> unusedTensors(const Path& file, const WeightGroup& weights) {
  const TensorFileHeader header = readTensorFileHeader(file);
  // By their places, since a family renames its tensors and may take one in parts.
  std::map<std::uint64_t, std::uint64_t> used;
  for (const Weight& weight : weights) {
    if (weight->file->header().path != file) continue;
    for (const std::string& name : weight->parts)
      used[weight->file->entry(name).offset] = weight->file->entry(name).bytes;
  }
  std::set<std::string> unused;
  for (const auto& [name, entry] : header.tensors) {
    std::uint64_t end = entry.offset;
    while (end < entry.offset + entry.bytes && used.contains(end)) end += used.at(end);
    // A still meets only the last plane of a causal kernel.
    const bool isCausal =
        entry.shape.size() == 5 && entry.shape[2] > 1 && entry.shape[3] > 1 &&
        used.lower_bound(entry.offset) != used.lower_bound(entry.offset + entry.bytes);
    if (end != entry.offset + entry.bytes && !isCausal) unused.insert(name);
  }
  return unused;
}

// Tensors that published files carry and no reference uses for a picture: a second copy of T5's
// table, and heads that predict words or pool. `control_type` is read as a setting, and a batch
// norm's count is only for training.
bool isSpare(const std::string& name) {
  return name.ends_with("encoder.embed_tokens.weight") || name == "lm_head.weight" ||
         name == "control_type" || name == "bn.num_batches_tracked" || name == "output.weight" ||
         name.starts_with("vision_model.head.") ||
         name == "text_encoders.clip_l.transformer.text_projection.weight";
}

std::string leftOver(const Path& path, const WeightGroup& weights) {
  std::vector<std::string> names;
  for (const HeaderPtr& header : readModelFiles(path).headers()) {
    for (const std::string& name : unusedTensors(header->path, weights)) {
      if (!isSpare(name)) names.push_back(name);
    }
  }
  return join(names, " ");
}

Graph drawingWithFlux(const std::string& file) {
  Graph graph = drawing("tiny-flux-schnell");
  graph.nodes["2"] = {.type = "UNETLoader", .inputs = {{"unet_name", Value(file)}}};
  return drawing(graph, "2", {"1", 1});
}

}  // namespace

// The files of SD 3, FLUX, HiDream, Z-Image and SVD.
class LargeFilesTest : public QObject {
  Q_OBJECT
  ModelsFolder models_{"tiny-flux", "tiny-encoders", "tiny-compact", "tiny-large-loras",
                       "tiny-flux-diffusers"};
  ModelsFolder fullSize_{{"encoders", "encoders-gguf", "qwen3", "large-controls"},
                         Contents::HeadersOnly};
  ScratchFolder scratch_;

 private slots:
  void fullSizeModelsLoadWhole_data() {
    QTest::addColumn<QByteArray>("architecture");
    const auto add = [](const char* architecture, std::initializer_list<const char*> manifests) {
      for (const char* manifest : manifests) QTest::newRow(manifest) << QByteArray(architecture);
    };
    add("Stable Diffusion 3", {"sd3-medium", "sd35-medium", "sd35-large", "sd35-diffusers"});
    add("FLUX.1", {"flux-dev", "flux-dev-gguf", "flux-fill", "flux-schnell", "flux-diffusers"});
    add("FLUX.2", {"flux2-dev-fp8", "flux2-klein-4b", "flux2-klein-9b-fp8"});
    add("FLUX 3", {"flux3-base", "flux3-int8"});
    add("Qwen-Image", {"qwen-image", "qwen-image-edit-int8"});
    add("Qwen-Image 2.1", {"qwen-image-21"});
    add("HiDream", {"hidream", "hidream-diffusers"});
    add("Z-Image", {"z-image", "z-image-diffusers"});
    add("Krea 2", {"krea2-fp8", "krea2-int8", "krea2-diffusers"});
    add("Anima", {"anima", "anima-diffusers"});
    add("Stable Video Diffusion", {"svd-xt", "svd-diffusers"});
  }
  void fullSizeModelsLoadWhole() {
    QFETCH(const QByteArray, architecture);
    const ScratchFolder models;
    const Path path =
        writeSeededModel(QTest::currentDataTag(), models.path(), Contents::HeadersOnly);
    VERIFY_CONTAINS(inspectModel(path).architecture, architecture.toStdString());
    // No still meets a causal VAE's layers along time.
    QStringList unread = QString::fromStdString(leftOver(path, loadModel(path).weights)).split(' ');
    unread.removeIf([](const QString& name) { return name.contains(".time_conv."); });
    QCOMPARE(unread.join(' '), "");
  }

  void fullSizeLanguageEncodersLoadWhole_data() {
    QTest::addColumn<QByteArray>("title");
    for (const auto& [manifest, title] : {std::pair{"qwen25-vl-7b-scaled", "Qwen2.5-VL 7B"},
                                          {"qwen3-06b", "Qwen3 0.6B"},
                                          {"qwen3-8b-fp8", "Qwen3 8B"},
                                          {"qwen3-vl-4b-fp8", "Qwen3-VL 4B"},
                                          {"qwen3-vl-4b-int8", "Qwen3-VL 4B"},
                                          {"qwen3-vl-8b-int8", "Qwen3-VL 8B"},
                                          {"qwen35-9b-int8", "Qwen3.5 9B"},
                                          {"qwen35-9b-w4a8", "Qwen3.5 9B"},
                                          {"mistral-small", "Mistral"}})
      QTest::newRow(manifest) << QByteArray(title);
  }
  void fullSizeLanguageEncodersLoadWhole() {
    QFETCH(const QByteArray, title);
    const ScratchFolder models;
    const Path path =
        writeSeededModel(QTest::currentDataTag(), models.path(), Contents::HeadersOnly);
    const TextModel model = loadTextModel({path}, "stable_diffusion");
    QCOMPARE(model.encoder->languageEncoder()->title(), title.toStdString());
    // Mistral's vocabulary is no weight.
    QCOMPARE(leftOver(path, model.encoder->weights()), title == "Mistral" ? "tekken_model" : "");
  }

  // Its VAE keeps six layers along time from the video model that it came from. No still meets
  // them.
  void qwenImage21LeavesOnlyItsVaesTimeLayers() {
    const ScratchFolder models;
    const Path folder =
        writeSeededModel("qwen-image-21-diffusers", models.path(), Contents::HeadersOnly);
    const Path vae = writeSeededModel("qwen-image-21-vae", models.path(), Contents::HeadersOnly);
    for (const std::string& names : {leftOver(folder, loadModel(folder).weights),
                                     leftOver(vae, loadVae(vae, ModelFolders())->weights())}) {
      const QStringList unread = QString::fromStdString(names).split(' ');
      QCOMPARE(unread.filter(".time_conv."), unread);
      QCOMPARE(unread.size(), 12);
    }
  }

  void fullSizePartsLoadWhole() {
    const auto check = [&](const char* type, const std::vector<std::string>& names) {
      std::vector<Path> files;
      files.reserve(names.size());
      for (const std::string& name : names)
        files.push_back(fullSize_.path() / "text_encoders" / name);
      const TextModel model = loadTextModel(files, type);
      for (const Path& file : files) QCOMPARE(leftOver(file, model.encoder->weights()), "");
    };
    check("sd3", {"clip_l.safetensors", "clip_g.safetensors", "t5xxl.safetensors"});
    check("flux", {"clip_l.safetensors", "t5xxl.gguf"});
    check("hidream",
          {"clip_l_hidream.safetensors", "clip_g_hidream.safetensors", "llama.safetensors"});
    check("hidream", {"llama.gguf"});
    check("lumina2", {"qwen3.safetensors"});
    const Path vae = fullSize_.file("vae/ae");
    QCOMPARE(leftOver(vae, loadVae(vae, ModelFolders())->weights()), "");
    for (const char* name : {"flux2-vae", "flux2-small-decoder"}) {
      const Path packed = writeSeededModel(name, scratch_.path(), Contents::HeadersOnly);
      QCOMPARE(leftOver(packed, loadVae(packed, ModelFolders())->weights()), "");
    }
    const Path projector = writeSeededModel("uso", scratch_.path(), Contents::HeadersOnly);
    QCOMPARE(leftOver(projector, loadModelPatch(projector)->weights()), "");
    const Path vision = fullSize_.file("clip_vision/siglip");
    QCOMPARE(leftOver(vision, ClipVisionModel::load(vision)->weights()), "");
    for (const auto& file : std::filesystem::directory_iterator(fullSize_.path() / "controlnet"))
      QCOMPARE(leftOver(file, loadControlModel(file).network->weights()), "");
  }

  void fullSizeControlsAndPatchesLoadWhole() {
    const ModelsFolder models({"qwen-image-controls", "z-image-controls"}, Contents::HeadersOnly);
    for (const auto& file : std::filesystem::directory_iterator(models.path() / "controlnet"))
      QCOMPARE(leftOver(file, loadControlModel(file).network->weights()), "");
    for (const auto& file : std::filesystem::directory_iterator(models.path() / "model_patches"))
      QCOMPARE(leftOver(file, loadModelPatch(file)->weights()), "");
  }

  // Its kernels are read in part, so names are compared. Only later frames meet `time_conv`.
  void theCausalVaeReadsAllThatAStillMeets() {
    const ScratchFolder models;
    const Path path = writeSeededModel("causal-vae", models.path(), Contents::HeadersOnly);
    auto unread = readTensorFileHeader(path).tensors;
    const auto vae = loadVae(path, ModelFolders());
    for (const Weight& weight : vae->weights()) unread.erase(weight->parts.front());
    QCOMPARE(unread.size(), 8U);
    for (const auto& [name, entry] : unread) VERIFY_CONTAINS(name, ".time_conv.");
  }

  void everyQuantisationExpandsAsTheGgufPackageDoes() {
    const auto file = WeightFile::open(referenceFolder() / "golden/quantised.gguf");
    const GoldenTensors expected("quantised");
    std::set<std::string> types;
    for (const auto& [name, entry] : file->header().tensors) {
      types.insert(entry.dtype);
      VERIFY_CLOSE(file->values(name), expected[name], 1e-6);
    }
    for (const Quantisation& each : quantisations) QVERIFY(types.contains(std::string(each.name)));
  }

  void aGgufFileCutAnywhereIsRefusedByName() {
    const std::string whole = readFile(referenceFolder() / "golden/quantised.gguf", 1 << 20);
    for (std::size_t length = 5; length + 32 < whole.size(); length += 1 + length / 8) {
      writeFileAtomically(scratch_ / "cut.gguf", whole.substr(0, length));
      VERIFY_CONTAINS(errorOf([&] { readTensorFileHeader(scratch_ / "cut.gguf"); }), "cut.gguf");
    }
    writeFileAtomically(scratch_ / "new.gguf", "GGUF\x04" + whole.substr(5));
    VERIFY_CONTAINS(errorOf([&] { readTensorFileHeader(scratch_ / "new.gguf"); }), "version 4");
  }

  void faultsInShardsAreNamed() {
    const Path folder = writeSeededModel("tiny-flux-diffusers", scratch_.path());
    const Path index = folder / "transformer/diffusion_pytorch_model.safetensors.index.json";
    const Path last = shardsOf(index).back();
    std::filesystem::resize_file(last, std::filesystem::file_size(last) - 1);
    VERIFY_CONTAINS(errorOf([&] { loadModel(folder); }), last.filename().string());
    std::filesystem::remove(last);
    VERIFY_CONTAINS(errorOf([&] { loadModel(folder); }), last.filename().string() + " is missing");
    for (const char* text : {"[]", R"({"weight_map": {"a": "../vae/x.safetensors"}})"}) {
      writeFileAtomically(index, text);
      VERIFY_CONTAINS(errorOf([&] { loadModel(folder); }), "files beside it");
    }
  }

  void otherFamiliesAreRefusedByName() {
    for (const auto& [family, tensor] : {std::pair{"Lumina 2", "cap_embedder.1.weight"},
                                         {"Lens", "transformer_blocks.0.attn.img_qkv.weight"},
                                         {"Wan", "model.diffusion_model.head.modulation"}}) {
      writeTensors(scratch_ / "other.safetensors", {{tensor, ops::zeros({3840, 2})}});
      VERIFY_CONTAINS(errorOf([&] { loadModel(scratch_ / "other.safetensors"); }),
                      formatted("is a {} model, which Gesso cannot run yet", family));
    }
  }

  void compactWeightsStayCompactOnTheDevice() {
    for (const char* name : {"tiny-flux.gguf", "tiny-flux-scaled.safetensors"}) {
      const Outcome outcome =
          models_.run(drawingWithFlux(name), {Link{"sampler"}}, {.vram = 1 << 30}).outcome;
      QCOMPARE(outcome.messages(), "");
      const std::vector<NodeForecast> nodes = outcome.all<Forecast>().at(0).nodes;
      const std::uint64_t held =
          std::ranges::find(nodes, "sampler", &NodeForecast::node)->residentBytes;
      // Expanded to fp16, they would take twice as much or more.
      QCOMPARE_LT(held,
                  std::filesystem::file_size(models_.path() / "diffusion_models" / name) * 5 / 4);
    }
  }

  void aSavedModelDrawsWhatItsLoraDrew() {
    Graph graph = drawingWithFlux("tiny-flux.gguf");
    graph.nodes["3"] = {
        .type = "LoraLoaderModelOnly",
        .inputs = {{"model", Link{"2"}}, {"lora_name", Value("flux-diffusers.safetensors")}}};
    graph = drawing(graph, "3", {"1", 1});
    const Tensor expected = models_.result(graph);
    graph.nodes["save"] = {.type = "ModelSave", .inputs = {{"model", Link{"3"}}}};
    const Outcome saving = models_.run(graph).outcome;
    QVERIFY2(saving.report.status == JobStatus::Done, saving.messages().c_str());
    std::filesystem::rename(saving.report.outputs.at(0), models_.file("diffusion_models/saved"));
    // The file is in half precision.
    VERIFY_CLOSE(models_.result(drawingWithFlux("saved.safetensors")), expected, 1e-2);
    QCOMPARE_GT(relativeError(models_.result(drawingWithFlux("tiny-flux.gguf")), expected), 0.1);
  }
};

const Suite<LargeFilesTest> suite;

}  // namespace gesso::test

#include "large_files_test.moc"
