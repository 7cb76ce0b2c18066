#include <QLabel>
#include <QSignalSpy>
#include <csignal>

#include "engine/interop/graph_files/graph_file.h"
#include "tests/ui/studio.h"
#include "ui/document/qt_text.h"
#include "ui/gallery/picture_panel.h"
#include "ui/shell/run_bar.h"

namespace gesso::test {

class RunningTest : public QObject {
  Q_OBJECT

  static void startEndlessRun(Studio& studio) {
    studio.enter("5", "steps", "10000");
    studio.clickButton("run");
    AWAIT(!studio.item("5").run().picture.isNull());
    QCOMPARE(studio.item("5").run().phase, ui::NodePhase::Running);
  }

 private slots:
  void aGraphBuiltFromNothingMakesAPicture() {
    const Home home;
    Studio studio;
    studio.press(Qt::Key_N, Qt::ControlModifier);
    studio.press(Qt::Key_Minus, Qt::ControlModifier);
    const NodeId loader = studio.addNode({20, 20}, "checkpoint");
    const NodeId prompt = studio.addNode({240, 20}, "text encode");
    const NodeId latent = studio.addNode({240, 300}, "empty");
    const NodeId sampler = studio.addNode({460, 20}, "ksampler");
    const NodeId decode = studio.addNode({680, 20}, "decode");
    const NodeId save = studio.addNode({680, 300}, "save");
    studio.drag(studio.output(loader, 0), studio.input(sampler, "model"));
    studio.drag(studio.output(loader, 1), studio.input(prompt, "clip"));
    studio.drag(studio.input(decode, "vae"), studio.output(loader, 2));
    studio.drag(studio.output(prompt, 0), studio.input(sampler, "positive"));
    studio.drag(studio.output(prompt, 0), studio.header(sampler));
    studio.drag(studio.output(latent, 0), studio.input(sampler, "latent_image"));
    studio.drag(studio.output(sampler, 0), studio.input(decode, "samples"));
    studio.drag(studio.output(decode, 0), studio.input(save, "images"));
    studio.enter(loader, "ckpt_name", "self-test");
    studio.enter(latent, "width", "128");
    studio.enter(latent, "height", "64");
    studio.enter(sampler, "steps", "3");
    const QSignalSpy previews(&studio.services().runner, &ui::Runner::previewArrived);

    const JobFinished result = studio.run();
    QCOMPARE(result.status, JobStatus::Done);
    QVERIFY(!previews.isEmpty());
    const auto& panel = studio.find<ui::PicturePanel>();
    QCOMPARE(ui::pathFromQt(panel.savedPath()).parent_path(), home / "data/output");
    const QImage saved = QImage(panel.savedPath()).convertToFormat(QImage::Format_RGB32);
    QCOMPARE(saved.size(), QSize(128, 64));
    QCOMPARE(panel.picture(), saved);
    QCOMPARE(studio.item(save).run().picture, saved);
    QCOMPARE(studio.item(sampler).run().phase, ui::NodePhase::Done);
    VERIFY_CONTAINS(studio.find<QLabel>("memory").text().toStdString(), "iB of ");
  }

  void aTextIsShownOnItsNodeAsItIsWritten() {
    const Home home;
    Studio studio;
    JobId job = 0;
    ui::QueueLink& queue = studio.services().queue;
    connect(&queue, &ui::QueueLink::received, this, [&](QueueId /*id*/, const Event& event) {
      if (const auto* started = std::get_if<JobStarted>(&event)) job = started->job;
    });
    startEndlessRun(studio);
    const ui::NodeItem& writer = studio.item("4");
    QVERIFY(writer.writingRect().isNull());
    const auto shownAfter = [&](const std::string& text) {
      queue.follow(TextWritten{job, "4", text});
      QImage image(writer.boundingRect().size().toSize(), QImage::Format_RGB32);
      image.fill(Qt::black);
      QPainter painter(&image);
      studio.view().graphScene().budget().beginFrame();
      studio.view().graphScene().node("4")->paint(&painter, nullptr, nullptr);
      return image.copy(writer.writingRect().toRect());
    };
    const QImage first = shownAfter("A fox");
    QVERIFY(writer.extent().contains(writer.writingRect()));
    QVERIFY(writer.writingRect().top() >= writer.nodeShape().size.height());
    QVERIFY(shownAfter("A fox in snow") != first);
    // Of a long text, it is the end that shows.
    const std::string lines(5000, '\n');
    QCOMPARE(shownAfter("A fox" + lines + "at dawn"), shownAfter("A cat" + lines + "at dawn"));
    QVERIFY(shownAfter(lines + "at dawn") != shownAfter(lines + "at dusk"));

    queue.cancelAll();
    studio.awaitJob();
    studio.enter("5", "steps", "1");
    studio.run();
    QVERIFY(writer.writingRect().isNull());
  }

  void controlEnterCommitsWhatIsTypedAndRuns() {
    const Home home;
    Studio studio;
    studio.enter("5", "steps", "1");
    studio.click(studio.input("3", "text"));
    studio.type("green");
    QCOMPARE(studio.run().status, JobStatus::Done);
    studio.type(" square");
    studio.press(Qt::Key_Enter, Qt::ControlModifier | Qt::KeypadModifier);
    const Graph used = loadGraph(studio.awaitJob().outputs.at(0));
    QVERIFY(used.nodes.at("3").inputs.at("text") == Binding(Value("green square")));
    QCOMPARE(studio.item("2").badge(), "cached");
    QCOMPARE(studio.item("3").run().phase, ui::NodePhase::Done);
    studio.run();
    QVERIFY(studio.find<ui::RunBar>().activity().startsWith("Nothing changed"));
  }

  void largeSeedsSurviveTheRunAndThePicture() {
    const Home home;
    Studio studio;
    studio.enter("5", "steps", "1");
    for (const char* seed : {"9007199254740993", "18446744073709551615"}) {
      studio.enter("5", "seed", seed);
      const Path picture = studio.run().outputs.at(0);
      studio.willChoose(picture);
      studio.press(Qt::Key_O, Qt::ControlModifier);
      QCOMPARE(studio.window().document().origin().path, picture);
      QVERIFY(!studio.window().document().origin().writable);
      QCOMPARE(studio.item("5").nodeShape().input("seed")->text, seed);
    }
  }

  void everyPictureOfABatchCanBeSeen() {
    const Home home;
    Studio studio;
    studio.enter("5", "steps", "1");
    studio.enter("4", "batch_size", "2");
    const JobFinished result = studio.run();
    const auto& panel = studio.find<ui::PicturePanel>();
    QCOMPARE(panel.savedPath().toStdString(), result.outputs.at(0));
    studio.clickButton("nextPicture");
    QCOMPARE(panel.savedPath().toStdString(), result.outputs.at(1));
  }

  void editingGoesOnDuringARunThatIsThenCancelled() {
    const Home home;
    Studio studio;
    startEndlessRun(studio);
    QVERIFY(!studio.find<ui::PicturePanel>().picture().isNull());
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(studio.services().queue.unfinishedJobs() == 2);
    studio.enter("5", "steps", "1");
    QCOMPARE(studio.item("6").badge(), "queued");
    for (int job = 0; job < 2; ++job) {
      studio.clickButton("cancel");
      QCOMPARE(studio.awaitJob().status, JobStatus::Cancelled);
    }
    QCOMPARE(studio.item("5").run().phase, ui::NodePhase::Idle);
    QVERIFY(!std::filesystem::exists(home / "data/output/hello_00001.png"));
    QCOMPARE(studio.run().status, JobStatus::Done);
  }

  void aRunDoesNotMarkTheNodesOfAnotherGraph() {
    const Home home;
    Studio studio;
    startEndlessRun(studio);
    QVERIFY(studio.window().files().open(helloGraph()));
    const QSignalSpy previews(&studio.services().runner, &ui::Runner::previewArrived);
    AWAIT(previews.size() > 1);
    QVERIFY(studio.item("5").run().picture.isNull());
  }

  void aRunGoesOnlyUpToTheSelection() {
    const Home home;
    Studio studio;
    studio.enter("5", "steps", "1");
    studio.drag(studio.input("6", "vae"), studio.emptySpot());
    studio.select({"5"});
    studio.press(Qt::Key_Return, Qt::AltModifier);
    const JobFinished result = studio.awaitJob();
    QCOMPARE(result.status, JobStatus::Done);
    QVERIFY(result.outputs.empty());
    VERIFY_CONTAINS(studio.item("5").badge().toStdString(), "iB");
    QCOMPARE(studio.item("6").badge(), "");
  }

  void aBypassedSamplerPassesItsLatentOn() {
    const Home home;
    Studio studio;
    studio.select({"5"});
    studio.press(Qt::Key_B, Qt::ControlModifier);
    QCOMPARE(studio.run().status, JobStatus::Done);
    QCOMPARE(studio.item("2").run().phase, ui::NodePhase::Idle);
    QCOMPARE(studio.item("6").run().phase, ui::NodePhase::Done);
    studio.press(Qt::Key_M, Qt::ControlModifier);
    AWAIT(studio.problems("7").find("while node 5 (KSampler) is muted") != std::string::npos);
  }

  void aFailureIsShownOnItsNode() {
    const Home home;
    writeFileAtomically(home / "out", "A file where the folder should be.");
    Studio studio(helloGraph(), home / "out");
    studio.enter("5", "steps", "1");
    const JobFinished result = studio.run();
    QCOMPARE(studio.item("7").badge(), "failed");
    VERIFY_CONTAINS(studio.problems("7"), result.problems.at(0).message);
    QCOMPARE(studio.problems("5"), "");
    std::filesystem::remove(home / "out");
    QCOMPARE(studio.run().status, JobStatus::Done);
    QCOMPARE(studio.problems("7"), "");
  }

  void aRefusalGoesWithItsCause() {
    const Home home;
    Studio studio;
    const auto& bar = studio.find<ui::RunBar>();
    studio.drag(studio.input("6", "vae"), studio.emptySpot());
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(bar.activity().startsWith("Not run"));
    studio.press(Qt::Key_Z, Qt::ControlModifier);
    AWAIT(studio.problems("6").empty());
    QCOMPARE(bar.activity(), "Ready");
  }

  void aGraphWithAnErrorIsNotRun() {
    const Home home;
    Studio studio;
    studio.drag(studio.input("6", "vae"), studio.emptySpot());
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(studio.find<ui::RunBar>().activity().startsWith("Not run"));
    QCOMPARE(studio.services().queue.unfinishedJobs(), 0);
    // The node's card comes from another check than the run's.
    AWAIT(studio.problems("6").starts_with("vae: Nothing is connected"));
    studio.press(Qt::Key_N, Qt::ControlModifier);
    studio.press(Qt::Key_Return, Qt::ControlModifier);
    AWAIT(studio.notice().starts_with("The graph has no output"));
  }

  void aKilledEngineIsAMessageAndTheRunGoesOn() {
    const Home home;
    Studio studio;
    startEndlessRun(studio);
    const int worker = studio.services().engine.client().workerProcessId();
    QVERIFY(worker > 0);
    QCOMPARE(::kill(worker, SIGKILL), 0);
    AWAIT(studio.notice().find("A new one takes the run up") != std::string::npos);
    const int step = studio.item("5").run().step;
    AWAIT(studio.item("5").run().step > step);
    studio.clickButton("cancel");
    QCOMPARE(studio.awaitJob().status, JobStatus::Cancelled);
    studio.enter("5", "steps", "1");
    QCOMPARE(studio.run().status, JobStatus::Done);
    QCOMPARE(studio.notice(), "");
  }

  void pausingEndsTheEngineAndKeepsTheRun() {
    const Home home;
    Studio studio;
    startEndlessRun(studio);
    studio.press(Qt::Key_P, Qt::ControlModifier | Qt::AltModifier);
    AWAIT(studio.services().engine.client().workerProcessId() == 0);
    QCOMPARE(studio.services().queue.unfinishedJobs(), 1);
    const int step = studio.item("5").run().step;
    studio.press(Qt::Key_P, Qt::ControlModifier | Qt::AltModifier);
    AWAIT(studio.item("5").run().step > step + 10);
    QCOMPARE(studio.notice(), "");
  }
};

const Suite<RunningTest> runningSuite;

}  // namespace gesso::test

#include "running_test.moc"
