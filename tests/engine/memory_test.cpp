#include "engine/cuda/precision.h"
#include "engine/execution/result_cache.h"
#include "engine/memory/host_memory.h"
#include "engine/models/model.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/suite.h"

namespace gesso::test {

class MemoryTest : public QObject {
  Q_OBJECT
  ScratchFolder models_;
  WeightGroup equalWeights_;

  std::uint64_t loadsForAPass(WeightCache& cache, std::size_t first, std::size_t count) const {
    const std::uint64_t before = cache.loadCount();
    for (const Weight& weight : std::span(equalWeights_).subspan(first, count))
      cache.acquire(*weight);
    return cache.loadCount() - before;
  }

 private slots:
  void initTestCase() {
    for (const Weight& weight : loadModel(writeSeededModel("tiny-sd1", models_.path())).weights) {
      if (weight->shape == Shape{32}) equalWeights_.push_back(weight);
    }
    QVERIFY(equalWeights_.size() >= 20);
  }

  void aLoopOverBudgetKeepsAFixedPartResident() {
    constexpr std::uint64_t weightBytes = 32 * sizeof(float);
    WeightCache cache({}, 6 * weightBytes);
    cache.beginPhase();
    QCOMPARE(loadsForAPass(cache, 0, 10), 10U);
    QCOMPARE(loadsForAPass(cache, 0, 10), 4U);
    QCOMPARE(cache.residentBytes(), 6 * weightBytes);
    // The next node's weights push the last one's out.
    cache.beginPhase();
    QCOMPARE(loadsForAPass(cache, 10, 5), 5U);
    QCOMPARE(loadsForAPass(cache, 10, 5), 0U);
    QCOMPARE(cache.residentBytes(), 6 * weightBytes);
    cache.setBudget(0);
    QCOMPARE(cache.residentBytes(), 0U);
  }

  void aLeaseGivesOnlyItsOwnWeights() {
    WeightCache cache({}, 0);
    RunContext run(cache);
    const WeightGroup group{equalWeights_[0]};
    const Lease lease = run.lease(group);
    QVERIFY(lease[group[0]].shape() == Shape{32});
    QVERIFY_THROWS_EXCEPTION(std::logic_error, lease[equalWeights_[1]]);
  }

  void resultsAreKeptByRecentUseWithinTheLimit() {
    ResultCache cache(250);
    const auto result = [](std::uint64_t bytes) {
      return std::make_shared<const NodeResult>(NodeResult{.outputs = {{.bytes = bytes}}});
    };
    cache.insert({1}, result(100));
    cache.insert({2}, result(100));
    QVERIFY(cache.find({1}));
    cache.insert({3}, result(100));
    cache.insert({4}, result(251));
    QVERIFY(cache.find({1}) && !cache.find({2}) && cache.find({3}) && !cache.find({4}));
    QCOMPARE(cache.bytes(), 200U);
  }

  void aParentControlGroupLimitsHostMemory_data() {
    QTest::addColumn<QByteArray>("membership");
    QTest::addColumn<QByteArray>("limitFile");
    QTest::newRow("v2") << QByteArray("0::/jobs/mine\n") << QByteArray("jobs/memory.max");
    QTest::newRow("v1") << QByteArray("5:cpu:/\n4:memory:/jobs/mine\n")
                        << QByteArray("memory/jobs/memory.limit_in_bytes");
  }

  void aParentControlGroupLimitsHostMemory() {
    QFETCH(const QByteArray, membership);
    QFETCH(const QByteArray, limitFile);
    const ScratchFolder root;
    writeFileAtomically(root / "proc/meminfo",
                        "MemTotal: 67108864 kB\nMemFree: 1 kB\nMemAvailable: 33554432 kB\n");
    writeFileAtomically(root / "proc/self/cgroup", membership.toStdString());
    writeFileAtomically(root / "sys/fs/cgroup/jobs/mine/memory.max", "max\n");
    QCOMPARE(readHostMemory(root.path()).availableBytes, 32ULL << 30);
    const Path limit = root / "sys/fs/cgroup" / limitFile.toStdString();
    writeFileAtomically(limit, "2147483648\n");
    writeFileAtomically(limit.parent_path() / "memory.stat", "file 9\nanon 1024\ntotal_rss 1024\n");
    QCOMPARE(readHostMemory(root.path()).totalBytes, 2ULL << 30);
    QCOMPARE(readHostMemory(root.path()).availableBytes, (2ULL << 30) - 1024);
  }

  void eachCardGetsTypesThatItIsSoundIn() {
    const auto types = [](int capability, const char* name) {
      const Compute compute = cuda::computeFor(0, capability, name);
      return std::pair{compute.dtype(Precision::Half), compute.dtype(Precision::HalfWithFullRange)};
    };
    QVERIFY(types(8, "NVIDIA GeForce RTX 3060") == std::pair(DType::Float16, DType::BFloat16));
    QVERIFY(types(7, "Tesla T4") == std::pair(DType::Float16, DType::Float32));
    QVERIFY(types(7, "NVIDIA GeForce GTX 1660") == std::pair(DType::Float32, DType::Float32));
    QVERIFY(types(6, "NVIDIA GeForce GTX 1080") == std::pair(DType::Float32, DType::Float32));
  }
};

const Suite<MemoryTest> suite;

}  // namespace gesso::test

#include "memory_test.moc"
