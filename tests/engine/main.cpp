#include <QCoreApplication>

#include "engine/ops/host_allocator.h"
#include "tests/support/suite.h"

int main(int argc, char** argv) {
  gesso::ops::installHostAllocator();
  const QCoreApplication application(argc, argv);
  return gesso::test::runSuites(argc, argv);
}
