#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gesso::test {

// A safetensors file with exactly this header.
inline std::string safetensorsBytes(std::string_view header, std::string_view data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length)
      .append(header)
      .append(data);
}

}  // namespace gesso::test
