#include "tests/fuzz/model_header.h"
#include "tests/support/safetensors_bytes.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  gesso::test::readAnyHeader(bytes);
  // As a header too, since few mutations keep its length right.
  gesso::test::readAnyHeader(gesso::test::safetensorsBytes(bytes, std::string(64, '\0')));
  return 0;
}
