#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gesso {

// PNG puts zlib's header and checksum around a stream, and ZIP does not.
enum class Deflation : std::uint8_t { Zlib, Raw };

// Nothing if the stream is damaged, or would give more than `limitBytes`.
std::optional<std::string> inflated(std::string_view stream, Deflation kind,
                                    std::uint64_t limitBytes);

std::uint32_t crc32Of(std::string_view bytes);

}  // namespace gesso
