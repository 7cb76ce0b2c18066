#pragma once

#include <optional>
#include <string>

#include "app/cli/stopwatch.h"

namespace gesso::cli {

// Progress on standard error: one redrawn line on a terminal, and an occasional plain line in a
// log.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Work of unknown length, which only a terminal shows.
  void showActivity(const std::string& text);
  void show(const std::string& label, double fraction, const std::string& detail);
  void clear();
  // A line that stays.
  void note(const std::string& text);

 private:
  void redraw(const std::string& text);

  bool onTerminal_;
  bool drawn_ = false;
  std::string label_;
  double fraction_ = 0;
  Stopwatch sinceShown_;
};

}  // namespace gesso::cli
