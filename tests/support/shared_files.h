#pragma once

#include "tests/support/suite.h"

namespace gesso::test {

// What tests/reference/make_shared_files.py writes.
inline Path sharedFilesFolder() { return sourceFolder() / "tests/reference/golden/shared_files"; }
inline std::string sharedFile(const std::string& name) {
  return readFile(sharedFilesFolder() / name, 1 << 20);
}

}  // namespace gesso::test
