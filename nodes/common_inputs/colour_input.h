#pragma once

#include <array>
#include <charconv>

#include "engine/core/text.h"
#include "engine/node_api/node_call.h"

namespace gesso::nodes {

// A colour, written as #RRGGBB.
struct ColourInput {
  const char* name;
  const char* tooltip;
  const char* initial = "#000000";

  operator InputSpec() const {
    return {.name = name,
            .kind = InputKind::Text,
            .type = "COLOR",
            .tooltip = tooltip,
            .initial = initial};
  }

  // Red, green and blue, from 0 to 1. Two more digits, for alpha, are allowed and not used.
  std::array<float, 3> get(const NodeCall& call) const {
    const std::string& text = call.value(name).asText();
    std::string_view digits = trimmed(text);
    if (digits.starts_with('#')) digits.remove_prefix(1);
    std::uint32_t number = 0;
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
    if ((digits.size() != 6 && digits.size() != 8) || read.ptr != digits.data() + digits.size()) {
      throw InputError(name, badInput("{} is not a colour. Write it as #RRGGBB, such as #ff8000.",
                                      inQuotes(text)));
    }
    if (digits.size() == 8) number >>= 8;
    const auto channel = [&](int shift) { return static_cast<float>(number >> shift & 255) / 255; };
    return {channel(16), channel(8), channel(0)};
  }
};

}  // namespace gesso::nodes
