#include "engine/planning/lessons.h"

#include <algorithm>

#include "engine/core/json.h"

namespace gesso {

// NOLINTNEXTLINE: the library's macros choose their own names and linkage.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lessons::Record, marginBytes, ceilingBytes, budgetBytes,
                                   unixSeconds)

Lessons::Lessons(Path file) : file_(std::move(file)) {
  try {
    records_ = parseJson(readFile(file_, 1 << 20), file_.string()).get<decltype(records_)>();
  } catch (const std::exception&) {
    // Nothing has been learnt, or it will be learnt again.
  }
}

Lesson Lessons::recall(const std::string& subject, std::uint64_t budgetBytes, Time now) const {
  const auto found = records_.find(subject);
  if (found == records_.end()) return {};
  const Record& record = found->second;
  const auto [less, more] = std::minmax(budgetBytes, record.budgetBytes);
  const bool holds =
      more - less <= more / 16 &&
      now - std::chrono::system_clock::from_time_t(record.unixSeconds) < std::chrono::hours(1);
  return {record.marginBytes, holds ? record.ceilingBytes : 0};
}

void Lessons::learn(const std::string& subject, Lesson lesson, std::uint64_t budgetBytes,
                    Time now) {
  records_[subject] = {lesson.marginBytes, lesson.ceilingBytes, budgetBytes,
                       std::chrono::system_clock::to_time_t(now)};
  try {
    writeFileAtomically(file_, compactJson(records_));
  } catch (const Error&) {
    // It is still remembered for as long as this worker lives.
  }
}

}  // namespace gesso
