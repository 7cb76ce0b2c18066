#include "tests/fuzz/model_header.h"
#include "tests/support/torch_bytes.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  gesso::test::readAnyHeader(bytes);
  // As the pickle inside a file too, since few mutations keep a zip archive's offsets right.
  gesso::test::readAnyHeader(gesso::test::legacyTorchBytes(bytes));
  return 0;
}
