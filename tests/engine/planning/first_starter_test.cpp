#include "engine/planning/first_starter.h"

#include "engine/os/gpu_driver.h"
#include "tests/support/suite.h"

namespace gesso::test {

class FirstStarterTest : public QObject {
  Q_OBJECT

 private slots:
  void theDriversNameFindsACard() {
    const ScratchFolder root;
    QCOMPARE(nvidiaCardName(root.path()), "");
    writeFileAtomically(root / "proc/driver/nvidia/gpus/0000:01:00.0/information",
                        "Model: \t\t NVIDIA GeForce RTX 4060 Ti\nIRQ:   \t\t 142\n");
    QCOMPARE(cardLike(nvidiaCardName(root.path())).value().name(), "RTX 4060 Ti 8GB");
    QCOMPARE(cardLike("NVIDIA GeForce RTX 4070 Laptop GPU").value().model, "RTX 4070 Laptop");
    QCOMPARE(cardLike("").value().name(), defaultCard().name());
    QVERIFY(!cardLike("NVIDIA GeForce GTX 970").has_value());
  }

  void aSmallMachineGetsTheQuickest() {
    constexpr std::uint64_t plenty = 64ULL << 30;
    QCOMPARE(firstStarterFor(std::nullopt, plenty), "text-to-image");
    QCOMPARE(firstStarterFor(cardNamed("GTX 1650"), plenty), "text-to-image");
    QCOMPARE(firstStarterFor(cardNamed("4090"), 8ULL << 30), "text-to-image");
    QCOMPARE_NE(firstStarterFor(cardNamed("4090"), plenty), "text-to-image");
  }
};

const Suite<FirstStarterTest> firstStarterSuite;

}  // namespace gesso::test

#include "first_starter_test.moc"
