#include "engine/models/mmdit/rotary_axes.h"

#include <algorithm>
#include <numeric>

namespace gesso::mmdit {

std::array<std::int64_t, 3> rotaryAxesOf(const WeightSource& source, const ModelConfig& config,
                                         const std::string& key, std::array<std::int64_t, 3> usual,
                                         std::int64_t headWidth) {
  std::array<std::int64_t, 3> axes = usual;
  if (config.has(key)) {
    const std::vector<std::int64_t> given = config.counts(key);
    if (given.size() != axes.size()) throw config.unusable(key, "three numbers");
    std::ranges::copy(given, axes.begin());
  }
  if (std::reduce(axes.begin(), axes.end()) != headWidth ||
      std::ranges::any_of(axes, [](std::int64_t axis) { return axis % 2 != 0; })) {
    throw source.error(formatted("its heads are {} wide, which its rotary axes {} do not fill",
                                 headWidth, formatShape({axes.begin(), axes.end()})));
  }
  return axes;
}

}  // namespace gesso::mmdit
