#include "tests/support/suite.h"

#include <QStringList>
#include <cstdio>
#include <vector>

namespace gesso::test {
namespace {

std::vector<SuiteFactory>& suites() {
  static std::vector<SuiteFactory> registered;
  return registered;
}

}  // namespace

void registerSuite(SuiteFactory factory) noexcept { suites().push_back(factory); }

int runSuites(int argc, char** argv) {
  const ScratchFolder home;
  qputenv("GESSO_HOME", home.path().c_str());
  QStringList arguments;
  for (int i = 0; i < argc; ++i) arguments << QString::fromLocal8Bit(argv[i]);
  const QString only = argc > 1 && argv[1][0] != '-' ? arguments.takeAt(1) : QString();
  int ran = 0;
  int failed = 0;
  for (const SuiteFactory factory : suites()) {
    const std::unique_ptr<QObject> suite = factory();
    const QString name = QString::fromLatin1(suite->metaObject()->className()).section("::", -1);
    if (!only.isEmpty() && name != only) continue;
    ++ran;
    if (QTest::qExec(suite.get(), arguments) != 0) ++failed;
  }
  if (ran == 0) std::fputs("No test class has that name.\n", stderr);
  return ran == 0 || failed > 0 ? 1 : 0;
}

Path sourceFolder() { return GESSO_SOURCE_DIR; }

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace gesso::test
