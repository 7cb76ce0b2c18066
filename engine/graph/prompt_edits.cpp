#include "engine/graph/prompt_edits.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace gesso {
namespace {

struct Moment {
  double value = 0;
  bool isShare = false;
  std::string_view spelling;  // In the prompt.
};

// Plain text, or with `options` an edit: from and to if it has a moment, else an alternation.
struct Piece {
  std::string_view text;
  std::vector<std::vector<Piece>> options;
  std::optional<Moment> when;
};
using Pieces = std::vector<Piece>;

std::optional<Moment> momentOf(const Pieces& pieces) {
  if (pieces.size() != 1) return std::nullopt;
  const std::string_view spelling = trimmed(pieces.front().text);
  const std::string_view digits = spelling.substr(spelling.starts_with('+') ? 1 : 0);
  double value = 0;
  const char* last = std::to_address(digits.end());
  const auto [end, failure] = std::from_chars(std::to_address(digits.begin()), last, value);
  if (failure != std::errc() || end != last || !std::isfinite(value)) return std::nullopt;
  const bool isShare = spelling.find('.') != std::string_view::npos;
  return Moment{isShare ? value : std::trunc(value), isShare, spelling};
}

class Parser {
 public:
  explicit Parser(std::string_view prompt) {
    for (std::size_t at = 0; at < prompt.size() && isReadable_;) {
      std::size_t end = at;
      while (end < prompt.size() && !isMark(prompt[end])) end += prompt[end] == '\\' ? 2 : 1;
      end = std::clamp(end, at + 1, prompt.size());
      take(prompt.substr(at, end - at));
      at = end;
    }
    while (open_.size() > 1) spell();
    if (isReadable_) return;
    open_ = {{.parts = {{{prompt}}}}};
    moments_.clear();
    period_ = 1;
  }

  const Pieces& pieces() const { return open_.front().parts.front(); }
  // In the prompt's order.
  const std::vector<Moment>& moments() const { return moments_; }
  // After how many steps the alternations all start again. It stops growing past the limit.
  std::size_t period() const { return period_; }

 private:
  struct Bracket {
    std::string_view opener;
    std::vector<Pieces> parts{1};
    std::vector<std::string_view> separators;
  };

  static bool isMark(char letter) {
    return std::string_view("[]():|").find(letter) != std::string_view::npos;
  }

  void take(std::string_view token) {
    constexpr std::size_t deepest = 100;
    Bracket& inner = open_.back();
    if (token == "[" || token == "(") {
      open_.push_back({token});
      isReadable_ = open_.size() <= deepest;
    } else if ((token == ":" || token == "|") && open_.size() > 1) {
      inner.separators.push_back(token);
      inner.parts.emplace_back();
    } else if (token != "]" || inner.opener != "[" || !closeEdit()) {
      if ((token == "]" && inner.opener == "[") || (token == ")" && inner.opener == "(")) spell();
      addText(token);
    }
  }

  // A1111 reads no edit at all in a prompt with a stray bar.
  void addText(std::string_view text) {
    if (text == "|") isReadable_ = false;
    open_.back().parts.back().push_back({text});
  }

  bool closeEdit() {
    Bracket& inner = open_.back();
    const auto bars = static_cast<std::size_t>(std::ranges::count(inner.separators, "|"));
    const std::size_t colons = inner.separators.size() - bars;
    Piece edit;
    if (bars == 0 && (colons == 1 || colons == 2)) edit.when = momentOf(inner.parts.back());
    if (!edit.when && (bars == 0 || colons > 0)) return false;
    edit.options = std::move(inner.parts);
    if (edit.when) {
      moments_.push_back(*edit.when);
      edit.options.pop_back();
      if (colons == 1) edit.options.emplace(edit.options.begin());
    } else if (period_ <= mostPromptStages) {
      period_ = std::lcm(period_, edit.options.size());
    }
    open_.pop_back();
    open_.back().parts.back().push_back(std::move(edit));
    return true;
  }

  // The innermost bracket is no edit, so its marks are text.
  void spell() {
    Bracket inner = std::move(open_.back());
    open_.pop_back();
    for (std::size_t i = 0; i < inner.parts.size(); ++i) {
      addText(i == 0 ? inner.opener : inner.separators[i - 1]);
      std::ranges::move(inner.parts[i], std::back_inserter(open_.back().parts.back()));
    }
  }

  std::vector<Bracket> open_{1};
  std::vector<Moment> moments_;
  std::size_t period_ = 1;
  bool isReadable_ = true;
};

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
void addTextAt(const Pieces& pieces, const StepRule& rule, std::string& text) {
  for (const Piece& piece : pieces) {
    text += piece.text;
    if (piece.options.empty()) continue;
    std::size_t chosen = rule.phase % piece.options.size();
    if (piece.when)
      chosen =
          piece.when->value <= (piece.when->isShare ? rule.afterShare : rule.afterStep) ? 1 : 0;
    addTextAt(piece.options[chosen], rule, text);
  }
}

// 0, the moments of one kind that can fall within a run, and `end`.
std::vector<double> boundsOf(const std::vector<Moment>& moments, bool ofShares, double end) {
  std::set<double> bounds{0, end};
  for (const Moment& moment : moments) {
    if (moment.isShare == ofShares) bounds.insert(std::clamp(moment.value, 0.0, end));
  }
  return {bounds.begin(), bounds.end()};
}

}  // namespace

bool StepRule::holdsAt(StepPlace place) const {
  // A1111 looks its schedule, which counts from 1, up by a count from 0.
  const std::int64_t step = std::max<std::int64_t>(place.index, 1);
  const auto at = static_cast<double>(step);
  const auto count = static_cast<double>(place.count);
  return at > std::max(std::floor(afterShare * count), afterStep) &&
         at <= std::min(std::floor(untilShare * count), untilStep) && (step - 1) % period == phase;
}

std::vector<PromptStage> stagesOf(std::string_view prompt) {
  const Parser parsed(prompt);
  const StepRule always;
  const std::vector<double> shares = boundsOf(parsed.moments(), true, always.untilShare);
  const std::vector<double> steps = boundsOf(parsed.moments(), false, always.untilStep);
  if ((shares.size() - 1) * (steps.size() - 1) * parsed.period() > mostPromptStages) {
    throw badInput("Its [from:to:when] and [this|that] make more than {} prompts. Use fewer.",
                   mostPromptStages);
  }
  const auto period = static_cast<std::int64_t>(parsed.period());
  std::vector<PromptStage> stages;
  for (std::size_t share = 1; share < shares.size(); ++share) {
    for (std::size_t step = 1; step < steps.size(); ++step) {
      for (std::int64_t phase = 0; phase < period; ++phase) {
        PromptStage& stage = stages.emplace_back();
        stage.steps = {shares[share - 1], shares[share], steps[step - 1],
                       steps[step],       period,        phase};
        addTextAt(parsed.pieces(), stage.steps, stage.text);
      }
    }
  }
  return stages;
}

std::string withEditsAfter(std::string_view prompt, std::int64_t firstSteps) {
  const Parser parsed(prompt);
  std::string text;
  std::size_t copied = 0;
  for (const Moment& moment : parsed.moments()) {
    const auto at = static_cast<std::size_t>(moment.spelling.data() - prompt.data());
    const double left =
        std::max(moment.value - (moment.isShare ? 1 : static_cast<double>(firstSteps)), 0.0);
    text += prompt.substr(copied, at - copied);
    text += moment.isShare && left > 0 ? formatted("{:.4f}", left) : formatted("{:.0f}", left);
    copied = at + moment.spelling.size();
  }
  return text += prompt.substr(copied);
}

}  // namespace gesso
