#include "engine/check/check.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/library/settings.h"
#include "tests/support/hello_graph.h"
#include "tests/support/safetensors_bytes.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

namespace fs = std::filesystem;

// Just enough of a UNet to be recognised, and one more entry.
std::string bareUNet(std::string_view extraName = "other", int inputChannels = 4) {
  return safetensorsBytes(
      formatted(
          R"({{"input_blocks.0.0.weight": {{"dtype": "F16", "shape": [0, {}, 3, 3], "data_offsets": [0, 0]}},
      "out.2.weight": {{"dtype": "F16", "shape": [4, 0, 3, 3], "data_offsets": [0, 0]}},
      "{}": {{"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}}})",
          inputChannels, extraName),
      "12345678");
}

std::vector<Problem> checkWith(const Path& models, const std::string& name,
                               const ModelCatalogue& downloads = ModelCatalogue()) {
  Graph graph = helloGraph();
  graph.nodes["1"].inputs["ckpt_name"] = name;
  return checkGraph(graph, builtinNodeCatalogue(), ModelFolders({models}), downloads);
}

}  // namespace

class ModelCheckTest : public QObject {
  Q_OBJECT

 private slots:
  void saysWhatABadFileIs_data() {
    QTest::addColumn<QByteArray>("bytes");
    QTest::addColumn<QByteArray>("cause");
    const auto row = [](const char* name, const std::string& bytes, const char* cause) {
      QTest::newRow(name) << QByteArray::fromStdString(bytes) << QByteArray(cause);
    };
    const std::string whole = bareUNet();
    row("a type of GGUF's",
        safetensorsBytes(R"({"w": {"dtype": "Q8_0", "shape": [96, 32], "data_offsets": [0, 4]}})",
                         "1234"),
        "does not match its shape");
    row("empty", "", "is empty. Download it again.");
    row("cut in the data", whole.substr(0, whole.size() - 1), "is truncated");
    row("cut in the header", whole.substr(0, 40), "is truncated");
    row("web page", "\xEF\xBB\xBF\r\n<!DOCTYPE html><html>", "is an HTML page");
    row("LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
        "git lfs pull");
    row("pickle", "PK\x03\x04 and so on", "is truncated");
    row("junk", std::string(300, '{'), "not a safetensors file");
    row("bad JSON", safetensorsBytes("{nope}", ""), "header is not valid JSON");
    row("wrong size",
        safetensorsBytes(R"({"a": {"dtype": "F32", "shape": [3], "data_offsets": [0, 4]}})",
                         "1234"),
        "does not match its shape");
    row("overflow",
        safetensorsBytes(
            R"({"a": {"dtype": "F32", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}})",
            ""),
        "does not match its shape");
    row("negative",
        safetensorsBytes(R"({"a": {"dtype": "F32", "shape": [1], "data_offsets": [-4, 0]}})", ""),
        "is malformed");
    row("deep",
        safetensorsBytes(
            R"({"a": {"shape": )" + std::string(200'000, '[') + std::string(200'000, ']') + "}}",
            ""),
        "is malformed");
    row("no tensors", safetensorsBytes("{}", ""), "holds no diffusion model");
    row("unCLIP", bareUNet("label_emb.0.0.bias"), "unCLIP");
    row("Playground", bareUNet("edm_mean"), "Playground 2.5");
    row("depth", bareUNet("other", 5), "a Stable Diffusion 2 depth model");
  }

  void saysWhatABadFileIs() {
    QFETCH(const QByteArray, bytes);
    QFETCH(const QByteArray, cause);
    const ScratchFolder models;
    writeFileAtomically(models / "checkpoints/m.safetensors", bytes.toStdString());
    const auto problems = checkWith(models.path(), "m.safetensors");
    QCOMPARE(problems.size(), 1U);
    QCOMPARE(problems[0].node + "." + problems[0].input, "1.ckpt_name");
    VERIFY_CONTAINS(problems[0].message, "m.safetensors");
    VERIFY_CONTAINS(problems[0].message, cause.toStdString());
  }

  void aFileWithOnlyAUNetCannotGiveClipOrVae() {
    const ScratchFolder models;
    writeFileAtomically(models / "checkpoints/unet.safetensors", bareUNet());
    const auto problems = checkWith(models.path(), "unet.safetensors");
    QCOMPARE(problems.size(), 3U);
    VERIFY_CONTAINS(problems[0].message,
                    "has no text encoder. Take CLIP from CLIPLoader or DualCLIPLoader");
    VERIFY_CONTAINS(problems[2].message, "has no VAE. Take VAE from VAELoader");
  }

  void anUpscalerThatCannotBeRunIsNamed() {
    const ScratchFolder models;
    writeFileAtomically(
        models / "upscale_models/up.safetensors",
        safetensorsBytes(
            R"({"layers.0.residual_group.blocks.0.norm1.weight": {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}})",
            ""));
    const Graph graph{
        .nodes = {
            {"1", {.type = "UpscaleModelLoader", .inputs = {{"model_name", "up.safetensors"}}}}}};
    VERIFY_CONTAINS(
        checkGraph(graph, builtinNodeCatalogue(), ModelFolders({models.path()}), ModelCatalogue())
            .at(0)
            .message,
        "is a SwinIR model");
  }

  void aMissingModelSaysHowToGetIt() {
    const ScratchFolder models;
    writeFileAtomically(models / "checkpoints/fox-v2.safetensors", "");
    VERIFY_CONTAINS(checkWith(models.path(), "fox-v1.safetensors").at(0).message,
                    "is missing. Did you mean \"fox-v2.safetensors\"?");
    const ModelCatalogue downloads(
        {{.name = "owl", .kind = "checkpoints", .modelName = "owl.safetensors"}});
    const Problem offered = checkWith(models.path(), "owl.safetensors", downloads).at(0);
    QCOMPARE(offered.download, "owl");
    VERIFY_CONTAINS(offered.message, "`gesso models get owl`");
  }

  void linksAreFollowedOnce() {
    const ScratchFolder models;
    const ScratchFolder otherDisk;
    writeFileAtomically(models / "checkpoints/own/a.safetensors", "");
    writeFileAtomically(otherDisk / "B.SafeTensors", "");
    fs::create_directory_symlink(otherDisk.path(), models / "checkpoints/disk");
    fs::create_directory_symlink("own", models / "checkpoints/alias");
    fs::create_directory_symlink(".", models / "checkpoints/self");
    fs::create_symlink("gone", models / "checkpoints/dead");
    const ModelFolders folders({models.path()});
    const ModelListing listing = folders.list("checkpoints");
    QVERIFY(listing.names == (std::vector<std::string>{"disk/B.SafeTensors", "own/a.safetensors"}));
    QCOMPARE(listing.warnings.size(), 1U);
    QVERIFY(fs::equivalent(folders.require("checkpoints", "Disk\\b.safetensors"),
                           otherDisk / "B.SafeTensors"));
    QVERIFY(!folders.find("checkpoints", (otherDisk / "B.SafeTensors").string()));
  }

  void pyTorchFilesAreListed() {
    const ScratchFolder models;
    for (const char* name : {"a.ckpt", "b.PT", "c.pth", "d.bin", "a.vae.pt", "a.yaml"})
      writeFileAtomically(models / "checkpoints" / name, "");
    QVERIFY(ModelFolders({models.path()}).list("checkpoints").names ==
            (std::vector<std::string>{"a.ckpt", "b.PT", "c.pth", "d.bin"}));
  }

  void theCatalogueHasEveryStartersModels() {
    const ModelFolders builtIn({resourceFolder() / "models"});
    for (const auto& file : fs::directory_iterator(resourceFolder() / "workflows")) {
      const Graph graph = loadGraph(file.path());
      for (const Problem& problem :
           checkGraph(graph, builtinNodeCatalogue(), builtIn, ModelCatalogue::builtin())) {
        QVERIFY2(problem.message.find("is missing") == std::string::npos,
                 (file.path().filename().string() + ": " + problem.message).c_str());
      }
    }
  }

  void savedFoldersAreSearchedAndOtherSettingsKept() {
    const Path file = configFolder() / "settings.json";
    const auto cleanUp = qScopeGuard([&] { fs::remove(file); });
    writeFileAtomically(file, R"({"version": 1, "later": true})");
    saveModelFolders({"/models/猫"});
    const std::vector<Path> chosen{"/chosen"};
    QVERIFY(ModelFolders::standard(chosen).roots() ==
            (std::vector<Path>{"/chosen", dataFolder() / "models", "/models/猫",
                               resourceFolder() / "models"}));
    VERIFY_CONTAINS(readFile(file, 1000), R"("later": true)");
  }
};

const Suite<ModelCheckTest> suite;

}  // namespace gesso::test

#include "model_check_test.moc"
