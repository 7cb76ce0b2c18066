#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace gesso::cpu {

// work(first, last) over 0 to `count`, up to `grain` at a time. Each thread starts on a stretch of
// its own and then helps with the others', since cores differ in speed and may be shared.
template <typename Work>
void shareOut(std::int64_t count, std::int64_t grain, const Work& work) {
  struct alignas(64) Stretch {
    std::atomic<std::int64_t> taken = 0;
  };
  const std::int64_t threads = std::min<std::int64_t>(at::get_num_threads(), count);
  std::vector<Stretch> stretches(threads);
  at::parallel_for(0, threads, 1, [&](std::int64_t own, std::int64_t /*end*/) {
    for (std::int64_t turn = 0; turn < threads; ++turn) {
      const std::int64_t index = (own + turn) % threads;
      const std::int64_t start = count * index / threads;
      const std::int64_t end = count * (index + 1) / threads;
      for (std::int64_t first = 0; (first = start + stretches[index].taken.fetch_add(grain)) < end;)
        work(first, std::min(first + grain, end));
    }
  });
}

}  // namespace gesso::cpu
