#include <QLabel>
#include <QListWidget>
#include <QScopeGuard>
#include <QTextDocumentFragment>

#include "engine/library/settings.h"
#include "tests/ui/studio.h"
#include "ui/document/qt_text.h"

namespace gesso::test {

class ValuesTest : public QObject {
  Q_OBJECT

 private slots:
  void aGermanUserMayTypeCommaOrPoint() {
    QLocale::setDefault(QLocale(QLocale::German, QLocale::Germany));
    const auto restore = qScopeGuard([] { QLocale::setDefault(QLocale::system()); });
    const Home home;
    Studio studio;
    studio.enter("5", "cfg", "7,5");
    studio.enter("5", "denoise", "0.25");
    studio.enter("4", "width", "1024");
    VERIFY_CONTAINS(studio.bytes(), "\"cfg\": 7.5,");
    VERIFY_CONTAINS(studio.bytes(), "\"denoise\": 0.25,");
    QCOMPARE(studio.item("4").nodeShape().input("width")->text, "1024");
  }

  void aBadNumberIsRefusedAndCanBeCorrected() {
    const Home home;
    Studio studio;
    const std::string before = studio.bytes();
    studio.enter("5", "steps", "0");
    VERIFY_CONTAINS(studio.hint(), "0 is out of range");
    QCOMPARE(studio.bytes(), before);
    studio.type("9");
    studio.press(Qt::Key_Return);
    QCOMPARE(studio.value("5", "steps"), "9");
    QCOMPARE(studio.hint(), "");
  }

  void escapeDiscardsAndClickingAwayKeeps() {
    const Home home;
    Studio studio;
    studio.click(studio.input("3", "text"));
    studio.type("lost");
    studio.press(Qt::Key_Escape);
    QCOMPARE(studio.value("3", "text"), "");
    studio.click(studio.input("3", "text"));
    studio.type("one.");
    studio.press(Qt::Key_Return);
    studio.type("twoo");
    studio.press(Qt::Key_Backspace);
    studio.click(studio.emptySpot());
    QCOMPARE(studio.value("3", "text"), "one.\ntwo");
  }

  void scrubbingIsOneStepAndStaysInRange() {
    const Home home;
    Studio studio;
    studio.enter("5", "cfg", "0.1");
    const QPoint cfg = studio.input("5", "cfg");
    studio.drag(cfg, cfg + QPoint(30, 0));
    QCOMPARE(studio.value("5", "cfg"), "0.7");
    studio.press(Qt::Key_Z, Qt::ControlModifier);
    QCOMPARE(studio.value("5", "cfg"), "0.1");
    const QPoint steps = studio.input("5", "steps");
    studio.drag(steps, steps - QPoint(400, 0));
    QCOMPARE(studio.value("5", "steps"), "1");
  }

  void scrubbingASeedKeepsEveryDigit() {
    const Home home;
    Studio studio;
    studio.enter("5", "seed", "18446744073709551610");
    const QPoint seed = studio.input("5", "seed");
    studio.drag(seed, seed + QPoint(10, 0));
    QCOMPARE(studio.value("5", "seed"), "18446744073709551612");
    studio.drag(seed, seed + QPoint(100, 0));
    QCOMPARE(studio.value("5", "seed"), "18446744073709551615");
  }

  void theDiceGivesANewSeed() {
    const Home home;
    Studio studio;
    std::set<std::string> seeds{studio.value("5", "seed")};
    for (int roll = 0; roll < 2; ++roll) {
      studio.click(studio.dice("5"));
      seeds.insert(studio.value("5", "seed"));
    }
    QCOMPARE(seeds.size(), 3);
  }

  void aChoiceIsPickedByKeysOrMouse() {
    const Home home;
    Studio studio;
    studio.enter("5", "sampler_name", "2m");
    QCOMPARE(studio.value("5", "sampler_name"), "dpmpp_2m");
    QTRY_VERIFY(studio.window().findChild<QListWidget*>() == nullptr);
    studio.click(studio.input("5", "scheduler"));
    const auto& list = studio.find<QListWidget>();
    const QRect row = list.visualItemRect(list.findItems("karras", Qt::MatchExactly).at(0));
    studio.click(list.viewport()->mapTo(&studio.view(), row.center()));
    QCOMPARE(studio.value("5", "scheduler"), "karras");
  }

  void anAddedFolderIsListedAndItsModelsChecked() {
    const Home home;
    writeFileAtomically(home / "ComfyUI/models/checkpoints/page.safetensors",
                        "<!DOCTYPE html><html><b>Sign in</b></html>");
    Studio studio;
    studio.willChoose(home / "ComfyUI");
    studio.enter("1", "ckpt_name", "no such model");
    QCOMPARE(savedModelFolders(), std::vector<Path>{home / "ComfyUI/models"});
    studio.press(Qt::Key_Escape);
    QTRY_VERIFY(studio.window().findChild<QListWidget*>() == nullptr);
    studio.click(studio.input("1", "ckpt_name"));
    AWAIT(!studio.find<QListWidget>().findItems("page.safetensors", Qt::MatchExactly).isEmpty());
    studio.type("page");
    studio.press(Qt::Key_Return);
    AWAIT(studio.problems("1").find("page.safetensors") != std::string::npos);
  }

  void markupInATitleStaysText() {
    const Home home;
    Studio studio;
    const std::string title = "<b>x</b> &amp; <img src=a>";
    studio.doubleClick(studio.header("4"));
    studio.type(title);
    studio.press(Qt::Key_Return);
    QCOMPARE(studio.graph().nodes.at("4").title, title);
    QCOMPARE(studio.item("4").nodeShape().title, ui::toQt(title));
    studio.drag(studio.output("4", 0), studio.input("5", "model"));
    VERIFY_CONTAINS(studio.hint(), title);
    QCOMPARE(studio.find<QLabel>("hint").textFormat(), Qt::PlainText);
    QCOMPARE(QTextDocumentFragment::fromHtml(ui::plainToolTip(ui::toQt(title))).toPlainText(),
             ui::toQt(title));
  }
};

const Suite<ValuesTest> valuesSuite;

}  // namespace gesso::test

#include "values_test.moc"
