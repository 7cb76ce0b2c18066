#include "engine/graph/growing_inputs.h"

#include <charconv>

namespace gesso {

bool isDormant(const NodeSpec& spec, const InputSpec& input,
               const std::function<bool(const std::string&)>& isConnected) {
  if (input.kind != InputKind::Socket || input.name.find('.') == std::string::npos) return false;
  const std::string stem = input.name.substr(0, input.name.find_last_not_of("0123456789") + 1);
  int index = 0;
  std::from_chars(input.name.data() + stem.size(), input.name.data() + input.name.size(), index);
  // A subgraph may pass a few such names on, and those are plain sockets.
  if (index == 0 || spec.input(stem + std::to_string(mostGrowingSockets - 1)) == nullptr)
    return false;
  for (int other = index - 1; other < mostGrowingSockets; ++other) {
    if (isConnected(stem + std::to_string(other))) return false;
  }
  return true;
}

}  // namespace gesso
