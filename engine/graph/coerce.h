#pragma once

#include "engine/graph/node_spec.h"
#include "engine/graph/value.h"

namespace gesso {

inline constexpr std::size_t longestTextBytes = 100'000;

// `value` as the kind that `input` declares, within its range. Text is read as a user types it:
// "7,5" is 7.5, and a choice matches in any letter case. Throws an Error that says what is allowed.
Value coerce(const InputSpec& input, const Value& value);

}  // namespace gesso
