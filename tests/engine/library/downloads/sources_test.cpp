#include <algorithm>

#include "engine/library/downloads/checksum.h"
#include "engine/library/downloads/hub_settings.h"
#include "tests/engine/library/downloads/download_fixture.h"

namespace gesso::test {
namespace {

namespace fs = std::filesystem;

// As huggingface_hub lays it out. Gives the blob.
Path putInCache(const Path& cache, const std::string& source, const std::string& checksum,
                const std::string& bytes) {
  const Path folder = cache / "models--maker--model";
  const Path link = folder / "snapshots/0123abcd" / source;
  writeFileAtomically(folder / "refs/main", "0123abcd");
  writeFileAtomically(folder / "blobs" / checksum, bytes);
  fs::create_directories(link.parent_path());
  fs::create_symlink(fs::relative(folder / "blobs" / checksum, link.parent_path()), link);
  return folder / "blobs" / checksum;
}

}  // namespace

// Where files come from: the hub, its cache, or the models folder itself.
class SourcesTest : public QObject {
  Q_OBJECT

 private slots:
  void tokenGoesToTheHubAlone() {
    DownloadFixture f;
    f.hub.behave({.requiredToken = "hf_mine"});
    writeFileAtomically(f.hubHome / "token", "hf_other\n");
    qputenv("HF_TOKEN", " hf_mine\r\n");
    f.download();
    QVERIFY(f.isComplete());
    for (const FakeHub::Request& request : f.hub.requests()) {
      QCOMPARE(request.authorization, request.toStorage ? "" : "Bearer hf_mine");
    }
  }

  void tokenFileIsUsed() {
    DownloadFixture f;
    f.hub.behave({.requiredToken = "hf_saved"});
    VERIFY_CONTAINS(f.failure(), "set HF_TOKEN");
    writeFileAtomically(f.hubHome / "token", "hf_saved\n");
    f.download();
    QVERIFY(f.isComplete());
  }

  void refusalsHaveRemedies_data() {
    QTest::addColumn<int>("status");
    QTest::addColumn<QString>("code");
    QTest::addColumn<QString>("remedy");
    QTest::newRow("gated") << 403 << "GatedRepo" << "gated. Accept its terms at http://127.0.0.1:";
    QTest::newRow("401") << 401 << "" << "check that HF_TOKEN is valid";
    QTest::newRow("403") << 403 << "" << "(HTTP 403). Check that";
    QTest::newRow("404") << 404 << "EntryNotFound" << "no such file at revision main";
  }
  void refusalsHaveRemedies() {
    QFETCH(const int, status);
    QFETCH(const QString, code);
    QFETCH(const QString, remedy);
    DownloadFixture f;
    qputenv("HF_TOKEN", "hf_secret");
    f.hub.behave({.refusal = status, .errorCode = code.toStdString()});
    QVERIFY_THROWS_EXCEPTION(HubUnavailable, f.download());
    VERIFY_CONTAINS(f.failure(), remedy.toStdString());
    QVERIFY(f.failure().find("hf_secret") == std::string::npos);
    QVERIFY(f.fileNames().empty());
  }

  void fileWithNoChecksumIsRefused() {
    DownloadFixture f;
    f.hub.behave({.givesChecksums = false});
    VERIFY_CONTAINS(f.failure(), "gives no checksum");
  }

  void changedUpstreamFileIsRefusedBeforeItsTransfer() {
    DownloadFixture f;
    f.model.files[1].sha256 = sha256Of("another file");
    VERIFY_CONTAINS(f.failure(), "not the one whose checksum the catalogue has");
    QVERIFY(f.hub.weightRanges().empty());
  }

  void cacheServesOffline() {
    const DownloadFixture f;
    qputenv("HF_HUB_OFFLINE", "True");
    VERIFY_CONTAINS(f.failure(), "HF_HUB_OFFLINE is set");
    const Path cache = f.hubHome / "hub";
    const Path blob = putInCache(cache, "unet/w.safetensors", sha256Of(f.weights), f.weights);
    putInCache(cache, "model_index.json", gitBlobSha1Of(f.index), f.index);
    f.download();
    QVERIFY(f.isComplete());
    QVERIFY(fs::equivalent(blob, f.weightsPath));
    QVERIFY(!fs::is_symlink(f.weightsPath));
    QVERIFY(f.hub.requests().empty());
  }

  void cacheOnAnotherDiskIsCopied() {
    const DownloadFixture f;
    const QTemporaryDir elsewhere("/dev/shm/gesso-test-XXXXXX");
    if (!elsewhere.isValid()) QSKIP("There is no second file system to write on.");
    qputenv("HF_HUB_CACHE", elsewhere.path().toLocal8Bit());
    putInCache(elsewhere.path().toStdString(), "unet/w.safetensors", sha256Of(f.weights),
               f.weights);
    f.download();
    QVERIFY(f.isComplete());
    QVERIFY(f.hub.weightRanges().empty());
  }

  void damagedCacheEntryIsPassedOver() {
    const DownloadFixture f;
    const Path cache = f.hubHome / "hub";
    putInCache(cache, "unet/w.safetensors", sha256Of(f.weights), randomBytes(f.weights.size(), 5));
    putInCache(cache, "model_index.json", gitBlobSha1Of(f.index), "{}");
    f.download();
    QVERIFY(f.isComplete());
  }

  void cacheFollowsXdg() {
    forgetHubEnvironment();
    const QByteArray before = qgetenv("XDG_CACHE_HOME");
    qputenv("XDG_CACHE_HOME", "/xdg");
    const Path folder = HubSettings::fromEnvironment().cacheFolder;
    qputenv("XDG_CACHE_HOME", before);
    QCOMPARE(folder.string(), "/xdg/huggingface/hub");
  }

  void wholeModelNeedsNoHub() {
    DownloadFixture f;
    f.download();
    f.hub.behave({.refusal = 403});
    f.download();
    QVERIFY(f.isComplete());
  }

  void usersOwnFileIsNeverReplaced() {
    const DownloadFixture f;
    writeFileAtomically(f.weightsPath, "my fine-tune");
    VERIFY_CONTAINS(f.failure(), "Delete or rename it");
    QCOMPARE(readFile(f.weightsPath, 100), "my fine-tune");
  }

  void smallFilesAreHashedAsGitDoes() {
    const ScratchFolder folder;
    writeFileAtomically(folder / "file", "hello\n");
    const std::string fromGit = "ce013625030ba8dba906f756967f9e9ca394464a";  // git hash-object
    QVERIFY(hasChecksum(folder / "file", fromGit, {}));
    writeFileAtomically(folder / "file", "hello!");
    QVERIFY(!hasChecksum(folder / "file", fromGit, {}));
  }

  void catalogueGivesWhatItPromises() {
    const Path path = sourceFolder() / "resources/catalogue.json";
    const auto catalogue = ModelCatalogue::parse(readFile(path, 1 << 20), path.string());
    QVERIFY(catalogue.providerOf("diffusers", "sd-turbo"));
    QVERIFY(catalogue.providerOf("checkpoints", "v1-5-pruned-emaonly-fp16.safetensors"));
    for (const CatalogueModel& model : catalogue.models()) {
      const std::string marker = model.kind + "/" + model.modelName +
                                 (model.kind == "diffusers" ? "/model_index.json" : "");
      QCOMPARE(std::ranges::count(model.files, marker, &CatalogueFile::target), 1);
      for (const CatalogueFile& file : model.files) {
        // Weights whose checksum no list gives have no size either: both come from the hub.
        const bool isPinned = file.source.ends_with(".safetensors") && file.bytes > 0;
        QVERIFY2(isSha256(checksumIn(file.sha256)) == (isPinned || !file.sha256.empty()),
                 file.source.c_str());
      }
    }
  }
};

const Suite<SourcesTest> sourcesSuite;

}  // namespace gesso::test

#include "sources_test.moc"
