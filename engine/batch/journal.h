#pragma once

#include <map>
#include <unordered_map>

#include "engine/batch/job_record.h"

namespace gesso {

// Where batches keep their state, under their output folder.
inline Path stateFolderOf(const Path& outputFolder) { return outputFolder / ".gesso-batch"; }

// What all runs have recorded in an output folder. Each run appends to a file of its own, so that
// it works on a shared file system, where SQLite is not safe.
class Journal {
 public:
  explicit Journal(Path outputFolder) : outputFolder_(std::move(outputFolder)) { refresh(); }

  const Path& outputFolder() const { return outputFolder_; }
  // Reads what has been added since.
  void refresh();

  // The latest for each job, by its id.
  const std::unordered_map<std::uint64_t, JobRecord>& records() const { return records_; }
  const JobRecord* find(std::uint64_t id) const;
  // Whether that output of the record exists, and no later job has taken its name.
  bool holds(const JobRecord& record, const std::string& output) const;
  // With all its files still there.
  bool isDone(std::uint64_t id) const;
  std::vector<const BatchJob*> missingOf(std::span<const BatchJob> jobs) const;

 private:
  void take(JobRecord record);

  Path outputFolder_;
  std::map<Path, std::streamoff> readBytes_;
  std::unordered_map<std::uint64_t, JobRecord> records_;
  // For each name, when it was last given, and to which job.
  std::unordered_map<std::string, std::pair<std::int64_t, std::uint64_t>> owners_;
};

}  // namespace gesso
