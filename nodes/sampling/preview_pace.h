#pragma once

#include <algorithm>
#include <chrono>

namespace gesso::nodes::sampling {

// Spaces previews out so that they take about a twentieth of a sampler's time.
class PreviewPace {
 public:
  using Clock = std::chrono::steady_clock;

  bool isDue(Clock::time_point now) const { return now >= next_; }

  void noteShown(Clock::time_point start, Clock::time_point end) {
    // The first also loaded the decoder's weights and kernels, so its time says nothing.
    if (shown_++ == 0) return;
    cost_ = std::min(cost_, end - start);
    next_ = end + 19 * cost_;
  }

 private:
  int shown_ = 0;
  Clock::duration cost_ = Clock::duration::max();
  Clock::time_point next_ = Clock::time_point::min();
};

}  // namespace gesso::nodes::sampling
