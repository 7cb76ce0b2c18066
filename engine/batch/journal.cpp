#include "engine/batch/journal.h"

#include <algorithm>
#include <fstream>

namespace gesso {

void Journal::refresh() {
  std::error_code absent;
  for (const auto& entry :
       std::filesystem::directory_iterator(stateFolderOf(outputFolder_), absent)) {
    if (entry.path().extension() != ".journal") continue;
    std::streamoff& offset = readBytes_[entry.path()];
    std::ifstream file(entry.path(), std::ios::binary);
    file.seekg(offset);
    // A line with no end is still being written, or never will be.
    for (std::string line; std::getline(file, line) && !file.eof();) {
      offset += std::ssize(line) + 1;
      if (std::optional<JobRecord> record = parseJournalLine(line)) take(std::move(*record));
    }
  }
}

void Journal::take(JobRecord record) {
  for (const std::string& output : record.outputs) {
    auto& owner = owners_[output];
    owner = std::max(owner, {record.endedMilliseconds, record.id});
  }
  JobRecord& known = records_[record.id];
  if (record.endedMilliseconds >= known.endedMilliseconds) known = std::move(record);
}

const JobRecord* Journal::find(std::uint64_t id) const {
  const auto found = records_.find(id);
  return found == records_.end() ? nullptr : &found->second;
}

bool Journal::holds(const JobRecord& record, const std::string& output) const {
  std::error_code unreadable;
  return owners_.at(output).second == record.id &&
         std::filesystem::exists(outputFolder_ / output, unreadable);
}

bool Journal::isDone(std::uint64_t id) const {
  const JobRecord* record = find(id);
  return record != nullptr && record->isDone() &&
         std::ranges::all_of(record->outputs,
                             [&](const std::string& output) { return holds(*record, output); });
}

std::vector<const BatchJob*> Journal::missingOf(std::span<const BatchJob> jobs) const {
  std::vector<const BatchJob*> missing;
  for (const BatchJob& job : jobs) {
    if (!isDone(job.id)) missing.push_back(&job);
  }
  return missing;
}

}  // namespace gesso
