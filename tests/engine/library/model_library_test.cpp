#include <QScopeGuard>

#include "engine/check/model_index.h"
#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/library/folder_layout.h"
#include "engine/library/model_folders.h"
#include "engine/os/gpu_driver.h"
#include "engine/os/locations.h"
#include "tests/support/safetensors_bytes.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

namespace fs = std::filesystem;

using Names = std::vector<std::string>;

std::string oneTensor(const std::string& name, const char* type, int columns, int elementBytes) {
  const int bytes = columns * elementBytes;
  const Json header{
      {name, {{"dtype", type}, {"shape", {1, columns}}, {"data_offsets", {0, bytes}}}}};
  return safetensorsBytes(header.dump(), std::string(bytes, '\0'));
}

std::string foldersIn(const Path& file, const Path& home) {
  Names folders;
  for (const Path& folder : FolderLayout(file).foldersOf("text_encoders"))
    folders.push_back(normalFolder(folder).lexically_relative(home));
  return join(folders, " | ");
}

}  // namespace

class ModelLibraryTest : public QObject {
  Q_OBJECT

 private slots:
  void aMissingOrOldDriverIsExplained() {
    const ScratchFolder root;
    const Path card = root / "sys/bus/pci/devices/0000:01:00.0";
    const auto fault = [&] { return nvidiaDriverFault(root.path()).value_or("none"); };
    writeFileAtomically(card / "vendor", "0x10de\n");
    writeFileAtomically(card / "class", "0x040300\n");  // Its sound output.
    QCOMPARE(fault(), "none");
    writeFileAtomically(card / "class", "0x030000\n");
    VERIFY_CONTAINS(fault(), "card with no driver");
    std::filesystem::create_symlink("../../drivers/nouveau", card / "driver");
    VERIFY_CONTAINS(fault(), "the nouveau driver");
    writeFileAtomically(root / "dev/nvidiactl", "");
    writeFileAtomically(root / "sys/module/nvidia/version", "470.256.02\n");
    VERIFY_CONTAINS(fault(), "version 470.256.02, and CUDA 12 needs 525");
    writeFileAtomically(root / "sys/module/nvidia/version", "525.60.13\n");
    QCOMPARE(fault(), "none");
  }

  void comfyUiIsFoundFromAnyOfItsFolders() {
    const ScratchFolder disk;
    writeFileAtomically(disk / "ComfyUI/models/checkpoints/own.safetensors", "");
    writeFileAtomically(disk / "ComfyUI/models/unet/old.safetensors", "");
    writeFileAtomically(disk / "ComfyUI/output/checkpoints/merged.safetensors", "");
    writeFileAtomically(disk / "shared/sd/extra.safetensors", "");
    writeFileAtomically(disk / "ComfyUI/extra_model_paths.yaml",
                        "shared:\n  base_path: ../shared\n  checkpoints: |\n    sd\n    gone\n");
    for (const char* given : {"ComfyUI/", "ComfyUI/models", "ComfyUI/models/checkpoints"}) {
      const ModelFolders folders({normalFolder(disk / given)});
      const ModelListing listing = folders.list("checkpoints");
      QCOMPARE(listing.names,
               (Names{"extra.safetensors", "merged.safetensors", "own.safetensors"}));
      QCOMPARE(listing.warnings.size(), 1U);
      VERIFY_CONTAINS(listing.warnings[0], "shared/gone is not there");
      QCOMPARE(folders.list("diffusion_models").names, Names{"old.safetensors"});
      QVERIFY(folders.require("checkpoints", "EXTRA.safetensors") ==
              disk / "shared/sd/extra.safetensors");
      QVERIFY(folders.downloadFolder() == disk / "ComfyUI/models");
    }
  }

  void a1111IsUsedInPlaceAndTakesNoDownloads() {
    const ScratchFolder disk;
    for (const char* file :
         {"models/Stable-diffusion/anime/a.safetensors",
          "models/Stable-diffusion/anime/a.vae.safetensors", "models/Lora/l.safetensors",
          "models/VAE/v.safetensors", "embeddings/e.safetensors"}) {
      writeFileAtomically(disk / "webui" / file, "");
    }
    for (const char* given : {"webui", "webui/models", "webui/models/Stable-diffusion"}) {
      const ModelFolders folders({disk / given, disk / "own"});
      QCOMPARE(folders.list("checkpoints").names, Names{"anime/a.safetensors"});
      QCOMPARE(folders.list("loras").names, Names{"l.safetensors"});
      QCOMPARE(folders.list("vae").names, (Names{"anime/a.vae.safetensors", "v.safetensors"}));
      QCOMPARE(folders.list("embeddings").names, Names{"e.safetensors"});
      QVERIFY(folders.find("checkpoints", "anime\\a.safetensors"));
      QVERIFY(!folders.find("checkpoints", "../Lora/l.safetensors"));
      QVERIFY(folders.downloadFolder() == disk / "own");
    }
  }

  // The order is the one that ComfyUI's load_extra_path_config gives for the same text.
  void extraPathsAreReadAsComfyUiReadsThem() {
    const ScratchFolder disk;
    const QByteArray home = qgetenv("HOME");
    const auto restore = qScopeGuard([&] { qputenv("HOME", home); });
    qputenv("HOME", (disk / "me").c_str());
    qputenv("GESSO_TEST_DISK", (disk / "big").c_str());
    const std::string text =
        "# Notes\n"
        "empty:\n"
        "plain:\n"
        "    text_encoders: near/\n"
        "    loras: other\n"
        "home:\n"
        "    clip: |\n"
        "         old name\n"
        "\n"
        "         猫\n"
        "    base_path: ~/ai\n"
        "variables:\n"
        "    base_path: ${GESSO_TEST_DISK}/$GESSO_TEST_UNSET\n"
        "    is_default: yes\n"
        "    text_encoders: |\n"
        "        one\n"
        "        two\n"
        "bare:\n"
        "    base_path: $GESSO_TEST_DISK/x/..\n"
        "    text_encoders: t\n";
    const Path file = disk / "config/paths.yaml";
    for (const std::string& spelling : {text, "\xEF\xBB\xBF" + replaceAll(text, "\n", "\r\n")}) {
      writeFileAtomically(file, spelling);
      QCOMPARE(foldersIn(file, disk.path()),
               "big/$GESSO_TEST_UNSET/two | big/$GESSO_TEST_UNSET/one | config/near | "
               "me/ai/old name | me/ai/猫 | big/t");
    }
    writeFileAtomically(file, "a:\r  clip:\n  - b\\c\n  - d\n  vae:\n  is_default:\n");
    QCOMPARE(foldersIn(file, disk.path()), "config/b/c | config/d");
    writeFileAtomically(file, "#comfyui:\n");
    QCOMPARE(FolderLayout(file).fault(), "");
  }

  void aDefaultPathHidesComfyUisOwn() {
    const ScratchFolder disk;
    writeFileAtomically(disk / "models/checkpoints/m.safetensors", "");
    writeFileAtomically(disk / "fast/m.safetensors", "");
    const ModelFolders folders({disk.path()});
    for (const bool isDefault : {false, true}) {
      writeFileAtomically(disk / "extra_model_paths.yaml",
                          formatted("a:\n  is_default: {}\n  checkpoints: fast\n", isDefault));
      const Path expected = disk / (isDefault ? "fast" : "models/checkpoints") / "m.safetensors";
      QVERIFY(folders.find("checkpoints", "m.safetensors") == expected);
      QVERIFY(folders.list("checkpoints").paths == std::vector<Path>{expected});
    }
  }

  void aBrokenExtraPathsFileGivesItsLine() {
    const ScratchFolder disk;
    writeFileAtomically(disk / "checkpoints/own.safetensors", "");
    const std::map<std::string, std::string> faults{
        {"a:\n  checkpoints: x\n    vae: y\n", "line 3: "},
        {"a:\n  vae: x\n\n  is_default: maybe\n", "line 4: \"is_default\" must be true or false"},
        {"#comfyui:\n   base_path: x\n", "line 2: \"base_path\" must be a section"},
        {"a:\n  base_path: \"C:\\models\"\n", "line 2: "},
        {"a:\n  checkpoints:\n    b: c\n", "line 2: \"checkpoints\" must be a path"},
        {"just words", "line 1: it must start with a section"}};
    for (const auto& [text, words] : faults) {
      writeFileAtomically(disk / "extra_model_paths.yaml", text);
      const ModelFolders folders({disk.path()});
      QVERIFY(folders.find("checkpoints", "own.safetensors"));
      VERIFY_CONTAINS(errorOf([&] { folders.require("checkpoints", "other.safetensors"); }),
                      "extra_model_paths.yaml, " + words);
    }
  }

  void factsComeFromHeadersEvenForModelsThatCannotRun() {
    const ModelFacts own =
        readModelFacts(resourceFolder() / "models/checkpoints" / selfTestModelName);
    QCOMPARE(own.summary(), "SD 1.x · " + formatBytes(own.bytes) + " · fp16");
    QVERIFY(own.fault.empty() && own.hasVae && own.bytes > 9'000'000);

    const ScratchFolder disk;
    const std::map<std::string, std::string> files{
        {"SDXL bf16", oneTensor("model.diffusion_model.label_emb.0.0.weight", "BF16", 2816, 2)},
        {"Chroma fp8", oneTensor("distilled_guidance_layer.in_proj.weight", "F8_E4M3", 4, 1)},
        {"LoRA fp32", oneTensor("lora_unet_x.lora_down.weight", "F32", 4, 4)},
        {" ", "<!DOCTYPE html>"}};
    for (const auto& [expected, bytes] : files) {
      writeFileAtomically(disk / "m.safetensors", bytes);
      const ModelFacts facts = readModelFacts(disk / "m.safetensors");
      QCOMPARE(facts.family + " " + facts.precision, expected);
      QCOMPARE(facts.bytes, bytes.size());
      VERIFY_CONTAINS(facts.fault, "m.safetensors");
    }
  }

  void theIndexOutlivesARestartButNotAChangedFile() {
    const ScratchFolder disk;
    const Path model = disk / "m.safetensors";
    writeFileAtomically(model, oneTensor("x.lora_A.weight", "F16", 4, 2));
    ModelIndex first(disk / "index.json");
    QVERIFY(!first.known(model));
    const ModelFacts facts = first.learn(model);
    first.save();
    QVERIFY(ModelIndex(disk / "index.json").known(model) == facts);

    writeFileAtomically(model, oneTensor("x.lora_B.weight", "F16", 4, 2));
    QVERIFY(!ModelIndex(disk / "index.json").known(model));
    first.learn(model);
    first.save();
    fs::resize_file(disk / "index.json", 40);
    QVERIFY(!ModelIndex(disk / "index.json").known(model));
  }
};

const Suite<ModelLibraryTest> suite;

}  // namespace gesso::test

#include "model_library_test.moc"
