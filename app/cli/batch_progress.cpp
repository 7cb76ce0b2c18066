#include "app/cli/batch_commands.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"

namespace gesso::cli {

void BatchProgress::show(const JobRecord& record) {
  // The first job also waits for the engine and the weights.
  if (++ended_ == 1) sinceFirst_ = {};
  line_.clear();
  if (record.isDone()) {
    for (const std::string& output : record.outputs)
      report_.print((outputFolder_ / output).string());
  } else {
    ++failed_;
    report_.add({.message = formatted("job {}: {}", record.number, record.error)}, {},
                record.graph);
  }
  std::string detail = formatted("{}/{}", ended_, jobs_);
  if (failed_ > 0) detail += formatted(", {} failed", failed_);
  if (ended_ > 1 && ended_ < jobs_)
    detail += ", " +
              formatSeconds(sinceFirst_.seconds() / static_cast<double>(ended_ - 1) *
                            static_cast<double>(jobs_ - ended_)) +
              " left";
  line_.show("Jobs", static_cast<double>(ended_) / static_cast<double>(jobs_), detail);
}

}  // namespace gesso::cli
