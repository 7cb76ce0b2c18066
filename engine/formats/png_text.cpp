#include "engine/formats/png_text.h"

#include <cstdint>

namespace gesso {
namespace {

constexpr std::string_view signature = "\x89PNG\r\n\x1a\n";

}  // namespace

bool isPng(std::string_view bytes) { return bytes.starts_with(signature); }

std::map<std::string, std::string> readPngText(std::string_view bytes) {
  constexpr std::size_t framing = 12;  // Length and type before the data, checksum after it.
  std::map<std::string, std::string> texts;
  for (std::size_t at = signature.size(); at + framing <= bytes.size();) {
    std::size_t length = 0;
    for (const char byte : bytes.substr(at, 4))
      length = length << 8 | static_cast<std::uint8_t>(byte);
    if (length > bytes.size() - at - framing) break;
    const std::string_view data = bytes.substr(at + 8, length);
    const std::size_t keyEnd = data.find('\0');
    if (bytes.substr(at + 4, 4) == "tEXt" && keyEnd != std::string_view::npos) {
      texts.emplace(data.substr(0, keyEnd), data.substr(keyEnd + 1));
    }
    at += framing + length;
  }
  return texts;
}

}  // namespace gesso
