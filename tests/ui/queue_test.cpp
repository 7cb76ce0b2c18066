#include "tests/ui/queue_rig.h"

namespace gesso::test {

using ui::QueueId;

class QueueTest : public QObject {
  Q_OBJECT

 private slots:
  void everyJobEndsExactlyOnceAndOthersJobsAreLeftOut() {
    const QueueHome home;
    QueueRig rig;
    Job plan = smallJob();
    plan.planOnly = true;
    const JobId others = rig.engine.client().submit(plan);
    const QueueId running = rig.queue.add(smallJob(1, stepsWithoutEnd), "Running");
    const QueueId waiting = rig.queue.add(smallJob(2), "Waiting");
    const QueueId last = rig.queue.add(smallJob(3), "Last");
    rig.queue.cancel(waiting);
    rig.queue.cancel(waiting);
    QVERIFY(rig.events.empty());
    WAIT_UNTIL(rig.all<Progress>(running).size() > 2);
    QVERIFY(rig.queue.secondsLeft() > rig.queue.secondsLeft(*rig.queue.find(last)).value());
    rig.queue.cancel(running);
    WAIT_UNTIL(rig.hasEnded(running));
    rig.queue.cancel(running);  // Too late, and the next has started.
    WAIT_UNTIL(rig.hasEnded(last));

    for (const QueueId id : {running, waiting, last}) {
      QCOMPARE(rig.all<JobFinished>(id).size(), 1U);
      QCOMPARE(rig.all<JobFinished>(id)[0].status,
               id == last ? JobStatus::Done : JobStatus::Cancelled);
    }
    QVERIFY(rig.all<Forecast>(running).at(0).job != others);
    QCOMPARE(rig.queue.unfinishedJobs(), 0);
    QCOMPARE(rig.failures, QStringList());
  }
};

const Suite<QueueTest> suite;

}  // namespace gesso::test

#include "queue_test.moc"
