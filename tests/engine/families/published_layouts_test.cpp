#include <zlib.h>

#include <QRegularExpression>

#include "engine/check/check.h"
#include "engine/check/model_facts.h"
#include "engine/core/text.h"
#include "engine/families/model.h"
#include "engine/families/sd/sd_text_encoder.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/models/autoencoders/vae_file.h"
#include "engine/models/encoders/clip_vision_model.h"
#include "engine/models/encoders/embeddings.h"
#include "engine/models/upscalers/upscaler.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/sparse_model.h"
#include "tests/support/suite.h"

namespace gesso::test {

// ../shared/layouts has the tensors' names and shapes of published files, which its index.tsv
// lists.
class PublishedLayoutsTest : public QObject {
  Q_OBJECT
  ScratchFolder models_;
  int loaded_ = 0;
  int refused_ = 0;

  static Path layoutsFolder() { return sourceFolder() / "../shared/layouts"; }

  Path fileOf(const std::string& folder, const std::string& name) const {
    Path path = models_ / folder / (name + ".safetensors");
    if (std::filesystem::exists(path)) return path;
    const std::unique_ptr<gzFile_s, decltype(&gzclose)> packed(
        gzopen((layoutsFolder() / (name + ".json.gz")).c_str(), "rb"), gzclose);
    std::string text(16 << 20, '\0');
    text.resize(std::max(gzread(packed.get(), text.data(), text.size()), 0));
    writeSparseModel(path, Json::parse(text));
    return path;
  }

  // What `gesso check` says of the file in its loader, a LoRA on a checkpoint of its family.
  std::vector<Problem> problemsWith(const std::string& folder, const std::string& name,
                                    const std::string& family) const {
    static const std::map<std::string, std::pair<const char*, const char*>> loaders{
        {"checkpoints", {"CheckpointLoaderSimple", "ckpt_name"}},
        {"diffusion_models", {"UNETLoader", "unet_name"}},
        {"text_encoders", {"CLIPLoader", "clip_name"}},
        {"vae", {"VAELoader", "vae_name"}},
        {"loras", {"LoraLoader", "lora_name"}},
        {"controlnet", {"ControlNetLoader", "control_net_name"}},
        {"clip_vision", {"CLIPVisionLoader", "clip_name"}},
        {"upscale_models", {"UpscaleModelLoader", "model_name"}}};
    if (!loaders.contains(folder)) return {};
    const auto& [type, input] = loaders.at(folder);
    Graph graph{
        .nodes = {{"1", {.type = type, .inputs = {{input, Value(name + ".safetensors")}}}}}};
    if (folder == "loras") {
      const Path base = fileOf("checkpoints", family == "SD1"    ? "sd15-pruned"
                                              : family == "SDXL" ? "sdxl-base"
                                                                 : "flux-dev-aio");
      graph.nodes["0"] = {.type = "CheckpointLoaderSimple",
                          .inputs = {{"ckpt_name", Value(base.filename().string())}}};
      graph.nodes["1"].inputs["model"] = Link{"0", 0};
      graph.nodes["1"].inputs["clip"] = Link{"0", 1};
    }
    if (folder == "loras" && family == "SD3") {
      graph.nodes["0"].inputs["ckpt_name"] =
          Value(fileOf("checkpoints", "sd35-large").filename().string());
      graph.nodes["1"].type = "LoraLoaderModelOnly";
      graph.nodes["1"].inputs.erase("clip");
    }
    if (folder == "loras" && (family == "qwen" || family == "anima")) {
      const Path base = writeSeededModel(family == "qwen" ? "qwen-image" : "anima", models_.path(),
                                         Contents::HeadersOnly);
      graph.nodes["0"] = {.type = "UNETLoader",
                          .inputs = {{"unet_name", Value(base.filename().string())}}};
      graph.nodes["1"].type = "LoraLoaderModelOnly";
      graph.nodes["1"].inputs.erase("clip");
    }
    static const NodeCatalogue nodes = builtinNodeCatalogue();
    return checkGraph(graph, nodes, ModelFolders({models_.path()}), ModelCatalogue(),
                      std::array<NodeId, 1>{"1"});
  }

  void load(const std::string& folder, const Path& path) const {
    if (folder == "checkpoints" || folder == "diffusion_models") loadModel(path);
    if (folder == "text_encoders") loadTextModel({path}, "sd3");
    if (folder == "vae") loadVae(path, ModelFolders());
    if (folder == "controlnet") loadControlModel(path);
    if (folder == "clip_vision") ClipVisionModel::load(path);
    if (folder == "upscale_models") loadUpscaler(path);
    if (folder != "embeddings") return;
    const Model model = loadModel(fileOf("checkpoints", "sd15-pruned"));
    const auto& clip = dynamic_cast<const sd::SdTextEncoder&>(*model.text->encoder).clip();
    const TextOptions options{
        .findEmbedding = [&](const std::string&) { return std::optional(path); },
        .warn = [](const std::string& warning) { throw badInput("{}", warning); }};
    if (!PromptEmbeddings(clip, options).isUsable("word")) throw badInput("It is not usable.");
  }

 private slots:
  void initTestCase() {
    if (!std::filesystem::exists(layoutsFolder())) QSKIP("../shared/layouts is not there.");
  }
  void cleanupTestCase() const { qInfo("%d load, and %d are refused.", loaded_, refused_); }

  // The published dump has only the first block of each kind. The manifest has them all.
  void zImagesManifestHasThePublishedTensors() {
    const ScratchFolder seeded;
    const auto layoutOf = [](const Path& file) {
      static const QRegularExpression laterBlock(R"(^(layers|\w+_refiner)\.[1-9])");
      QStringList lines;
      for (const auto& [name, entry] : readTensorFileHeader(file).tensors) {
        const QString line = QString::fromStdString(
            formatted("{} {} {}", name, entry.dtype, formatShape(entry.shape)));
        if (!line.contains(laterBlock)) lines << line;
      }
      return lines;
    };
    QStringList published = layoutOf(fileOf("diffusion_models", "z-image-transformer-comfyui"));
    // Some files have this norm of Lumina 2's, at that model's width. No reference reads it.
    QVERIFY(published.removeOne("norm_final.weight BF16 [2304]"));
    QCOMPARE(layoutOf(writeSeededModel("z-image", seeded.path(), Contents::HeadersOnly)),
             published);
  }

  void quantisedFilesHaveThePlainOnesTensors() {
    const auto shapesOf = [](const Path& file) {
      std::map<std::string, Shape> shapes;
      for (const auto& [name, entry] : readTensorFileHeader(file).tensors) {
        if (!name.starts_with("vae.") && !name.starts_with("text_encoders."))
          shapes[replaceAll(name, "model.diffusion_model.", "")] = entry.shape;
      }
      return shapes;
    };
    const auto plain = shapesOf(fileOf("diffusion_models", "flux1-dev"));
    QCOMPARE(shapesOf(fileOf("checkpoints", "flux-dev-bnb-nf4")), plain);
    for (const std::string type : {"fp8-comfy-quant", "int8-tensorwise", "nvfp4", "scaled-fp8"})
      QVERIFY2(shapesOf(fileOf("diffusion_models", "flux-dev-" + type)) == plain, type.c_str());
  }

  void qwenVlsManifestHasThePublishedTensors() {
    const ScratchFolder seeded;
    const TensorFileHeader whole = readTensorFileHeader(
        writeSeededModel("qwen25-vl-7b-scaled", seeded.path(), Contents::HeadersOnly));
    const Path published = fileOf("text_encoders", "te-qwen-vl");
    VERIFY_CONTAINS(readModelFacts(published, "text_encoders").family, "Qwen2.5-VL");
    for (const auto& [name, entry] : readTensorFileHeader(published).tensors) {
      QVERIFY2(whole.find(name) != nullptr, name.c_str());
      QCOMPARE(formatShape(whole.find(name)->shape), formatShape(entry.shape));
    }
  }

  void loadsOrIsRefusedByName_data() {
    QTest::addColumn<QStringList>("row");
    const QStringList lines =
        QString::fromStdString(readFile(layoutsFolder() / "index.tsv", 1 << 20))
            .split('\n', Qt::SkipEmptyParts);
    for (const QString& line : lines.mid(1)) {
      // Qwen2.5-VL's dump lacks a layer that every picture needs, so it is compared above instead.
      if (!line.startsWith("te-qwen-vl\t"))
        QTest::newRow(qPrintable(line.section('\t', 0, 0))) << line.split('\t');
    }
  }

  void loadsOrIsRefusedByName() {
    static const std::map<std::string, const char*> refusals{
        {"sd2-depth", "is a Stable Diffusion 2 depth model"},
        {"lora-lycoris-oft", "uses OFT"},
        {"ipadapter-flux-xlabs", "is an IP-Adapter"},
        {"ipadapter-sd15-plus-face", "is an IP-Adapter"},
        {"SwinIR-L_x4_GAN", "is a SwinIR model"}};
    QFETCH(const QStringList, row);
    const std::string name = row.at(0).toStdString();
    const std::string folder = row.at(1).toStdString();
    const Path path = fileOf(folder, name);
    const std::string inspected = readModelFacts(path, folder).fault;
    const std::vector<Problem> problems = problemsWith(folder, name, row.at(3).toStdString());
    if (refusals.contains(name)) {
      VERIFY_CONTAINS(inspected, refusals.at(name));
      if (folder != "ipadapter") QCOMPARE(problems.at(0).message, inspected);
      ++refused_;
      return;
    }
    QCOMPARE(inspected, "");
    // Its names are a trainer's, but three of its shapes are not those of the published model.
    if (name == "lora-anima-kohya") {
      VERIFY_CONTAINS(problems.at(0).message, "2048×2048 and does not fit the model's 256×2048");
      ++refused_;
      return;
    }
    // So too this one, whose Kronecker factors have the shapes of a plain LoRA's.
    if (name == "lora-qwen-image-kohya") {
      QCOMPARE(readModelFacts(path, folder).family, "Qwen-Image LoRA");
      VERIFY_CONTAINS(problems.at(0).message, "49152×49152 and does not fit the model's 3072×3072");
      ++refused_;
      return;
    }
    for (const Problem& problem : problems)
      QVERIFY2(problem.severity == Severity::Note, problem.message.c_str());
    if (folder == "loras") QCOMPARE(problems.size(), 1U);
    if (name == "lora-flux-uso") VERIFY_CONTAINS(problems[0].message, "152 of 152");
    const std::string failure = errorOf([&] { load(folder, path); });
    QVERIFY2(failure == "(no error)", failure.c_str());
    ++loaded_;
  }
};

const Suite<PublishedLayoutsTest> publishedLayoutsSuite;

}  // namespace gesso::test

#include "published_layouts_test.moc"
