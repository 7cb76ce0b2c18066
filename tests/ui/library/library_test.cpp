#include <QBoxLayout>
#include <QDesktopServices>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListView>
#include <QPushButton>
#include <QScrollBar>
#include <QShortcut>
#include <QSignalSpy>
#include <QTextEdit>
#include <QToolButton>

#include "engine/core/json.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/library/settings.h"
#include "engine/os/locations.h"
#include "tests/engine/library/downloads/fake_hub.h"
#include "tests/support/suite.h"
#include "ui/document/qt_text.h"
#include "ui/library/library_panel.h"
#include "ui/library/model_offer.h"

// Generous: it is only reached when a test fails.
#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, 60'000)

namespace gesso::test {
namespace {

namespace fs = std::filesystem;

// A new user's home, and a loopback hub with two models: the self-test model, renamed.
struct LibraryHome : ScratchFolder {
  LibraryHome() {
    Json models;
    for (const std::string name : {"Fox", "Owl"}) {
      const Json file{{"source", "toy.safetensors"},
                      {"target", "checkpoints/" + name + "-v1.safetensors"},
                      {"bytes", weights.size()},
                      {"sha256", sha256Of(weights)}};
      models.push_back({{"name", name},
                        {"title", name + " <b>1</b>"},
                        {"summary", "Draws shapes."},
                        {"licence", "Toy licence"},
                        {"repository", FakeHub::repository},
                        {"kind", "checkpoints"},
                        {"model", name + "-v1.safetensors"},
                        {"files", Json::array({file})}});
    }
    writeFileAtomically(path() / "catalogue.json", Json{{"models", models}}.dump());
    set("GESSO_HOME", path());
    set("GESSO_CATALOGUE", path() / "catalogue.json");
    set("HF_HOME", path() / "hub");
    set("HF_ENDPOINT", hub.endpoint());
  }
  ~LibraryHome() {
    for (const auto& [name, value] : before)
      value.isNull() ? qunsetenv(name) : qputenv(name, value);
  }

  void set(const char* name, const std::string& value) {
    before.emplace_back(name, qgetenv(name));
    qputenv(name, value.c_str());
  }

  void addModel(const Path& relative) const {
    fs::create_directories((path() / relative).parent_path());
    fs::create_symlink(original, path() / relative);
  }

  Path original = resourceFolder() / "models/checkpoints" / selfTestModelName;
  std::string weights = readFile(original, 64 << 20);
  FakeHub hub{{{"toy.safetensors", weights}}};
  std::vector<std::pair<const char*, QByteArray>> before;
};

struct LibraryWindow : QWidget {
  LibraryWindow() {
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(&offer);
    layout->addWidget(&panel, 1);
    connect(&panel, &ui::LibraryPanel::modelChosen, this,
            [this](const std::string& kind, const std::string& name) {
              chosen << ui::toQt(kind + "/" + name);
            });
    resize(760, 900);
    show();
    QVERIFY(QTest::qWaitForWindowActive(this));
    EVENTUALLY(has("gesso-self-test, SD 1.x"));
  }

  template <typename Widget>
  Widget& find(const char* name) const {
    return *findChild<Widget*>(name);
  }
  QListView& list() const { return find<QListView>("libraryList"); }
  QPushButton& action() const { return find<QPushButton>("libraryAction"); }
  std::string details() const { return find<QTextEdit>("libraryText").toPlainText().toStdString(); }

  // As a screen reader hears them.
  QStringList rows() const {
    QStringList texts;
    for (int i = 0; i < list().model()->rowCount(); ++i)
      texts << list().model()->index(i, 0).data(Qt::AccessibleTextRole).toString();
    return texts;
  }
  QModelIndex row(const QString& words) const {
    return list()
        .model()
        ->match(list().model()->index(0, 0), Qt::AccessibleTextRole, words, 1,
                Qt::MatchContains | Qt::MatchCaseSensitive)
        .value(0);
  }
  bool has(const QString& words) const { return row(words).isValid(); }
  QString selected() const { return list().currentIndex().data().toString(); }

  QPoint placeOf(const QString& words) {
    QCoreApplication::processEvents();
    list().scrollTo(row(words));
    return list().viewport()->mapTo(this, list().visualRect(row(words)).center());
  }
  void clickRow(const QString& words) {
    QTest::mouseClick(windowHandle(), Qt::LeftButton, {}, placeOf(words));
  }
  void doubleClickRow(const QString& words) {
    QTest::mouseDClick(windowHandle(), Qt::LeftButton, {}, placeOf(words));
  }
  void click(const QWidget& button) {
    QCoreApplication::processEvents();
    QVERIFY(button.isVisible());
    QTest::mouseClick(windowHandle(), Qt::LeftButton, {},
                      button.mapTo(this, button.rect().center()));
  }
  void press(Qt::Key key) { QTest::keyClick(windowHandle(), key); }
  void type(std::string_view text) {
    for (const char letter : text) QTest::keyClick(windowHandle(), letter);
  }

  void addFolder(const Path& folder) {
    click(find<QToolButton>("addModelsFolder"));
    auto* name = findChild<QFileDialog*>()->findChild<QLineEdit*>("fileNameEdit");
    name->setText(ui::pathToQt(folder));
    QTest::keyClick(name, Qt::Key_Return);
    EVENTUALLY(findChild<QFileDialog*>() == nullptr);
    activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(this));
  }

  ui::ModelLibrary library{{}, builtinNodeCatalogue()};
  ui::ModelOffer offer{library};
  ui::LibraryPanel panel{library};
  QStringList chosen;
};

}  // namespace

class LibraryTest : public QObject {
  Q_OBJECT
  QList<QUrl> opened_;

 public slots:
  void noteUrl(const QUrl& url) { opened_ << url; }

 private slots:
  void modelsAreDescribedAndChosenByMouse() {
    const LibraryHome home;
    home.addModel("data/models/checkpoints/people/ada.safetensors");
    writeFileAtomically(home / "data/models/checkpoints/cut.safetensors",
                        home.weights.substr(0, 1 << 20));
    LibraryWindow window;
    EVENTUALLY(!window.has("Reading…"));
    QCOMPARE(window.library.describe("checkpoints", "people/ada.safetensors"),
             ui::toQt("SD 1.x · " + formatBytes(home.weights.size()) + " · fp16"));
    QCOMPARE(window.library.describe("checkpoints", "absent.safetensors"), "");

    window.doubleClickRow("cut, 1.0 MiB · cannot be read");
    VERIFY_CONTAINS(window.details(), "cut.safetensors is truncated");
    QVERIFY(!window.action().isVisible());
    QVERIFY(window.chosen.isEmpty());
    window.doubleClickRow("people/ada");
    window.click(window.action());
    QCOMPARE(window.chosen, QStringList(2, "checkpoints/people/ada.safetensors"));

    QDesktopServices::setUrlHandler("file", this, "noteUrl");
    window.click(window.find<QPushButton>("libraryReveal"));
    QDesktopServices::unsetUrlHandler("file");
    QCOMPARE(opened_.value(0).toLocalFile(), ui::pathToQt(home / "data/models/checkpoints/people"));
  }

  void everythingWorksFromTheKeyboard() {
    const LibraryHome home;
    home.addModel("data/models/checkpoints/Ada.safetensors");
    LibraryWindow window;
    QShortcut canvasKey(Qt::Key_Return, &window);
    const QSignalSpy stolen(&canvasKey, &QShortcut::activated);
    window.panel.setFocus();
    window.type("fp16 ADA");
    QCOMPARE(window.rows().size(), 2);
    window.press(Qt::Key_Return);
    QCOMPARE(window.chosen, QStringList{"checkpoints/Ada.safetensors"});
    window.type("zz");
    VERIFY_CONTAINS(window.find<QLabel>("libraryEmpty").text().toStdString(), "Nothing matches");
    window.press(Qt::Key_Escape);

    window.press(Qt::Key_Down);
    window.press(Qt::Key_Down);
    QCOMPARE(window.selected(), "gesso-self-test");
    window.press(Qt::Key_Home);
    window.press(Qt::Key_Left);
    QVERIFY(window.has("Your models, 2") && !window.has("Ada"));
    window.press(Qt::Key_Return);
    QVERIFY(window.has("Ada"));

    window.type("owl");
    window.press(Qt::Key_Return);
    QVERIFY(!window.library.downloadState(*window.library.downloads().find("Owl")).isActive());
    VERIFY_CONTAINS(window.details(), "Licence: Toy licence");
    window.press(Qt::Key_Tab);
    window.press(Qt::Key_Tab);
    QVERIFY(window.action().hasFocus());
    window.press(Qt::Key_Space);
    EVENTUALLY(window.has("Owl-v1, SD 1.x"));
    QCOMPARE(window.selected(), "Owl-v1");
    QCOMPARE(stolen.size(), 0);

    for (const QWidget* widget : window.panel.findChildren<QWidget*>()) {
      if (widget->focusPolicy() != Qt::NoFocus && widget->focusProxy() == nullptr)
        QVERIFY2(!widget->accessibleName().isEmpty(), widget->metaObject()->className());
    }
  }

  void foldersAreAddedAndRemoved() {
    const LibraryHome home;
    home.addModel("webui/models/Stable-diffusion/forge.safetensors");
    home.addModel("disk/far.safetensors");
    fs::create_directories(home / "ComfyUI/models/checkpoints");
    const Path paths = home / "ComfyUI/extra_model_paths.yaml";
    writeFileAtomically(paths, "a:\n  is_default: 7\n");
    LibraryWindow window;
    window.addFolder(home / "disk");
    VERIFY_CONTAINS(window.details(), "disk has no checkpoints");
    window.addFolder(home / "webui");
    window.addFolder(home / "ComfyUI");
    EVENTUALLY(window.has("forge, SD 1.x") && window.has("extra_model_paths.yaml cannot be read"));
    window.clickRow("ComfyUI/models");
    VERIFY_CONTAINS(window.details(), "line 2");
    writeFileAtomically(paths, "a:\n  checkpoints: ../disk\n");
    window.click(window.find<QToolButton>("rescanModels"));
    EVENTUALLY(window.has("far, SD 1.x"));

    window.clickRow("Gesso's own");
    QVERIFY(!window.action().isVisible());
    window.clickRow("A1111 or Forge");
    window.click(window.action());
    EVENTUALLY(!window.has("forge, "));
    QVERIFY(savedModelFolders() == std::vector<Path>{home / "ComfyUI/models"});
    QVERIFY(fs::exists(home / "webui/models/Stable-diffusion/forge.safetensors"));
  }

  void aCancelledDownloadIsResumedAfterARestart() {
    LibraryHome home;
    const std::size_t half = home.weights.size() / 2;
    const QString progress =
        ui::toQt(formatBytes(half) + " of " + formatBytes(home.weights.size()));
    home.hub.behave({.stallsAfterBytes = half});
    {
      LibraryWindow window;
      window.clickRow("Fox <b>1</b>");
      QCOMPARE(window.action().text(), "Download");
      window.click(window.action());
      EVENTUALLY(window.has(progress));
      const QPoint middle = window.placeOf("Owl");
      const QPoint arrow(middle.x() + window.list().viewport()->width() / 2 - 22, middle.y());
      QTest::mouseClick(window.windowHandle(), Qt::LeftButton, {}, arrow);
      QVERIFY(window.has("Waiting for the download before it"));
      window.click(window.action());
      window.clickRow("Fox");
      window.click(window.action());
      EVENTUALLY(window.has("Stopped at " + progress));
    }
    LibraryWindow window;
    window.clickRow("Stopped at " + progress);
    QCOMPARE(window.action().text(), "Resume");
    window.click(window.action());
    EVENTUALLY(window.has("Fox-v1, SD 1.x"));
    QVERIFY(window.has("Downloads, 1"));
    QCOMPARE(home.hub.weightRanges().size(), 2U);
    QVERIFY(home.hub.weightRanges().back().starts_with("bytes="));
    QVERIFY(readFile(home / "data/models/checkpoints/Fox-v1.safetensors", 64 << 20) ==
            home.weights);
  }

  void theBannerAndThePanelShareADownload() {
    LibraryHome home;
    home.hub.behave({.refusal = 403});
    LibraryWindow window;
    const QSignalSpy runs(&window.offer, &ui::ModelOffer::downloaded);
    const auto& start = window.find<QPushButton>("download");
    const auto& cancel = window.find<QPushButton>("cancelDownload");
    window.offer.setNeeded({"Fox"});
    window.click(start);
    EVENTUALLY(window.has("Hugging Face is not available"));
    QCOMPARE(start.text(), "Try again");

    home.hub.behave({.stallsAfterBytes = home.weights.size() / 2});
    window.clickRow("Fox");
    QCOMPARE(window.action().text(), "Try again");
    window.click(window.action());
    EVENTUALLY(window.library.downloadState(*window.library.downloads().find("Fox")).share() > 0.4);
    window.click(cancel);
    EVENTUALLY(window.action().text() == "Resume");
    QCOMPARE(start.text(), "Resume and run");

    // Only the banner's button promises to run the graph.
    window.click(window.action());
    EVENTUALLY(window.offer.isHidden());
    QCOMPARE(runs.size(), 0);
    window.offer.setNeeded({"Owl"});
    window.click(start);
    EVENTUALLY(window.has("Owl-v1, SD 1.x"));
    QCOMPARE(runs.size(), 1);
  }

  void aLargeLibraryKeepsItsPlaceAndIsIndexedOnce() {
    const LibraryHome home;
    const Path folder = home / "data/models/checkpoints";
    writeFileAtomically(home / "page", "<html>");
    fs::create_directories(folder);
    for (int i = 0; i < 2000; ++i)
      fs::create_symlink(home / "page", folder / formatted("m{:04}.safetensors", i));
    {
      LibraryWindow window;
      EVENTUALLY(!window.has("Reading…"));
      window.clickRow("m1000");
      const int scroll = window.list().verticalScrollBar()->value();
      const QSignalSpy scans(&window.library, &ui::ModelLibrary::scanned);
      home.addModel("data/models/checkpoints/new.safetensors");
      for (int i = 0; i < 50; ++i) window.library.rescan();
      EVENTUALLY(window.has("new, SD 1.x"));
      QCOMPARE(scans.size(), 1);
      QCOMPARE(window.selected(), "m1000");
      QCOMPARE(window.list().verticalScrollBar()->value(), scroll);
    }
    ui::ModelLibrary again({}, builtinNodeCatalogue());
    QCOMPARE(again.describe("checkpoints", "new.safetensors"), "");
    qsizetype known = 0;
    connect(&again, &ui::ModelLibrary::scanned, this, [&] {
      for (const ui::LibraryModel& model : again.contents().models) known += model.facts ? 1 : 0;
    });
    EVENTUALLY(known > 0);
    QCOMPARE(known, 2002);
  }
};

const Suite<LibraryTest> suite;

}  // namespace gesso::test

#include "library_test.moc"
