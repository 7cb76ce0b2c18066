#include "engine/memory/timeline.h"

#include <algorithm>

namespace gesso {
namespace {

// "a.b.c" and "a.b.d" give "a.b".
std::string commonPlace(const std::string& a, const std::string& b) {
  const std::string dotted = a + '.';
  const std::size_t same = std::ranges::mismatch(dotted, b + '.').in1 - dotted.begin();
  const std::size_t dot = same == 0 ? std::string::npos : dotted.rfind('.', same - 1);
  return dot == std::string::npos ? "" : dotted.substr(0, dot);
}

}  // namespace

void Timeline::add(Transfer transfer) {
  // Past this, a very long run's entries no longer tell its blocks apart.
  constexpr std::size_t mostEntries = 20'000;
  if (transfers_.size() > mostEntries) blockStart_ = mostEntries;
  const auto like = std::find_if(transfers_.begin() + static_cast<std::ptrdiff_t>(blockStart_),
                                 transfers_.end(), [&](const Transfer& other) {
                                   return other.kind == transfer.kind &&
                                          other.from == transfer.from &&
                                          other.reason == transfer.reason;
                                 });
  if (like == transfers_.end()) {
    transfers_.push_back(std::move(transfer));
    return;
  }
  like->weights = commonPlace(like->weights, transfer.weights);
  like->bytes += transfer.bytes;
  like->residentBytes = transfer.residentBytes;
  like->seconds += transfer.seconds;
}

}  // namespace gesso
