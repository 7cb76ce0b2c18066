#include "engine/library/linked_models.h"

#include "engine/formats/tensors/safetensors_start.h"
#include "engine/formats/tensors/tensor_file_header.h"
#include "engine/library/downloads/look_up.h"
#include "tests/engine/library/downloads/download_fixture.h"
#include "tests/support/linked_graph.h"

namespace gesso::test {
namespace {

constexpr const char* onHub = "https://huggingface.co/maker/model/resolve/main/w.safetensors";

std::optional<CatalogueModel> downloadFor(const Json& entry) {
  Graph graph;
  linkModel(graph.subgraphs.emplace_back(), "1", entry);
  return linkedModelsOf(graph).at(0).download;
}

// Its one scale lies between two large weights, where only the header tells.
std::string scaledModel() {
  constexpr std::int64_t side = 1024;
  const std::string weights = randomBytes(side * side, 2);
  return safetensorsStart({{"a.weight", "F8_E4M3", 1, {side, side}},
                           {"a.weight_scale", "F32", 4, {}},
                           {"b.weight", "F8_E4M3", 1, {side, side}},
                           {"tekken_model", "U8", 1, {5}}},
                          {}) +
         weights + numberBytes(std::bit_cast<std::uint32_t>(0.25F), 4, Endian::Little) + weights +
         "words";
}

struct LinkedFixture {
  explicit LinkedFixture(std::string served) : bytes(std::move(served)) {
    forgetHubEnvironment();
    qputenv("HF_ENDPOINT", hub.endpoint().c_str());
    qputenv("HF_HOME", (models / "hub").c_str());
  }

  std::string bytes;
  FakeHub hub{{{"w.safetensors", bytes}}};
  ScratchFolder models;
  CatalogueModel model = downloadFor(checkpointLink("sub/mine.safetensors", onHub)).value();
  Path target = models / "checkpoints/sub/mine.safetensors";
};

}  // namespace

class LinkedModelsTest : public QObject {
  Q_OBJECT

 private slots:
  void readsAnAddress() {
    const CatalogueModel model =
        downloadFor({{"name", "Sub\\a b.gguf"},
                     {"directory", "unet"},
                     {"url", "https://hf.co/A-b/c.d/blob/refs%2Fpr%2F1/x/a%20b.gguf?download=true"},
                     {"hash", std::string(64, 'A')},
                     {"hash_type", "SHA256"}})
            .value();
    QCOMPARE(model.repository, "A-b/c.d");
    QCOMPARE(model.revision, "refs/pr/1");
    QCOMPARE(model.files.at(0).source, "x/a b.gguf");
    QCOMPARE(model.files.at(0).target, "diffusion_models/Sub/a b.gguf");
    QCOMPARE(model.files.at(0).sha256, std::string(64, 'a'));
    QCOMPARE(model.bytes(), 0U);
  }

  void followsOnlySafeAddresses_data() {
    QTest::addColumn<QString>("field");
    QTest::addColumn<QString>("value");
    const auto add = [](const char* field, const char* value) {
      QTest::newRow(value) << field << value;
    };
    add("url", "https://example.invalid/maker/model/resolve/main/w.safetensors");
    add("url", "http://huggingface.co/maker/model/resolve/main/w.safetensors");
    add("url", "https://huggingface.co.example.invalid/maker/model/resolve/main/w.safetensors");
    add("url", "https://huggingface.co@example.invalid/maker/model/resolve/main/w.safetensors");
    add("url", "https://huggingface.co/maker/model/resolve/main/w.ckpt");
    add("url", "https://huggingface.co/maker/model/resolve/main/w.pt#.safetensors");
    add("url", "https://huggingface.co/maker/model/resolve/main/%2E%2E/%2e%2e/w.safetensors");
    add("url", "https://huggingface.co/maker/model/resolve/../w.safetensors");
    add("url", "https://huggingface.co/mаker/model/resolve/main/w.safetensors");
    add("url", "https://huggingface.co/maker/model");
    add("name", "../w.safetensors");
    add("name", "..\\w.safetensors");
    add("name", "/w.safetensors");
    add("name", "w.py");
    add("directory", "../custom_nodes");
    add("directory", "custom_nodes");
  }
  void followsOnlySafeAddresses() {
    QFETCH(const QString, field);
    QFETCH(const QString, value);
    Json entry = checkpointLink("w.safetensors", onHub);
    QVERIFY(downloadFor(entry).has_value());
    entry[field.toStdString()] = value.toStdString();
    QVERIFY(!downloadFor(entry).has_value());
  }

  void theCatalogueOutranksAGraph() {
    Graph graph;
    linkModel(graph, "1", checkpointLink("W.safetensors", onHub));
    const ModelCatalogue catalogue(
        {{.name = "w", .kind = "checkpoints", .modelName = "w.safetensors"}});
    QCOMPARE(withLinkedModels(catalogue, graph).models().size(), 1U);
    QCOMPARE(withLinkedModels(ModelCatalogue(), graph).models().at(0).repository, "maker/model");
  }

  void sizeAndLicenceComeFromTheHub() {
    LinkedFixture f(scaledModel());
    QCOMPARE(lookUp(f.model, {}).bytes(), f.bytes.size());
    QCOMPARE(lookUp(f.model, {}).licence, "toy-terms");
    f.hub.behave({.card = R"({"license": "mit"})"});
    QCOMPARE(lookUp(f.model, {}).licence, "mit");
    f.hub.behave({.refusal = 403});
    QCOMPARE(lookUp(f.model, {}).terms(), "from maker/model");
    QCOMPARE(f.hub.weightBytesSent(), 0U);
  }

  void headersComeWithoutTheWeights() {
    const LinkedFixture f(scaledModel());
    QCOMPARE(fetchHeaders(f.model, f.models.path(), {}).bytes(), f.bytes.size());
    QCOMPARE_LT(f.hub.weightBytesSent(), f.bytes.size() / 20);
    QCOMPARE(std::filesystem::file_size(f.target), f.bytes.size());
    QCOMPARE(readTensorFileHeader(f.target).tensors.at("a.weight").scale, 0.25F);
    QVERIFY(readFile(f.target, 1 << 24).ends_with("words"));
  }

  void aServerWithoutRangesIsNamed() {
    LinkedFixture f(scaledModel());
    f.hub.behave({.ignoresRange = true});
    VERIFY_CONTAINS(errorOf([&] { fetchHeaders(f.model, f.models.path(), {}); }),
                    "sends only whole files");
  }

  void aLinkedFileIsVerifiedAndPlaced() {
    LinkedFixture f(scaledModel());
    f.model.files.at(0).sha256 = std::string(64, 'b');
    VERIFY_CONTAINS(errorOf([&] { downloadModel(f.model, f.models.path(), {}, {}); }),
                    "not the one whose checksum the graph gives");
    f.model.files.at(0).sha256.clear();
    std::uint64_t total = 0;
    downloadModel(f.model, f.models.path(),
                  [&](const DownloadProgress& progress) { total = progress.totalBytes; }, {});
    QCOMPARE(total, f.bytes.size());
    QVERIFY(readFile(f.target, 1 << 24) == f.bytes);
  }

  void aRenamedPickleIsDiscarded() {
    using namespace std::string_literals;
    for (const std::string& start : {"PK\x03\x04"s, "PK\x03\x04\0\0\0\0{"s, "GGUF"s}) {
      const LinkedFixture f(start + randomBytes(1000, 3));
      VERIFY_CONTAINS(errorOf([&] { downloadModel(f.model, f.models.path(), {}, {}); }),
                      "is no safetensors or GGUF file");
      QVERIFY(std::filesystem::is_empty(f.target.parent_path()));
    }
  }
};

const Suite<LinkedModelsTest> linkedModelsSuite;

}  // namespace gesso::test

#include "linked_models_test.moc"
