#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace gesso {

// A PNG file's bytes, from packed rows of 8-bit RGB. `texts` become uncompressed tEXt chunks, which
// is what ComfyUI's editor reads, and so must be ASCII.
std::string encodePng(std::span<const std::uint8_t> rgb, int width, int height,
                      const std::map<std::string, std::string>& texts);

}  // namespace gesso
