#pragma once

#include <string>
#include <string_view>

namespace gesso::test {

// A file in torch.save's older format, with `rest` from the pickle of its contents on.
inline std::string legacyTorchBytes(std::string_view rest) {
  return std::string("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N.").append(rest);
}

}  // namespace gesso::test
