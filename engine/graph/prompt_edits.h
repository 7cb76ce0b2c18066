#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

// A1111's prompts that change during a run: [from:to:when], [to:when] and [this|that]. A `when`
// with a point is a share of the steps, and one without is a step.
namespace gesso {

struct StepPlace {
  std::int64_t index = 0;
  std::int64_t count = 1;
};

// The steps, counted from 1, at which one text is in use. By default, all of them.
struct StepRule {
  double afterShare = 0;
  double untilShare = 1;
  double afterStep = 0;
  double untilStep = std::numeric_limits<double>::infinity();
  std::int64_t period = 1;
  std::int64_t phase = 0;

  bool holdsAt(StepPlace place) const;
  bool operator==(const StepRule&) const = default;
};

struct PromptStage {
  std::string text;
  StepRule steps;
};

inline constexpr std::size_t mostPromptStages = 128;

// Exactly one holds at each step of a run of any length. Throws an Error if there are too many.
std::vector<PromptStage> stagesOf(std::string_view prompt);

// For a second pass, which A1111 counts from share 1.0 and from the first pass's last step.
std::string withEditsAfter(std::string_view prompt, std::int64_t firstSteps);

}  // namespace gesso
