#pragma once

#include <stop_token>

#include "engine/batch/journal.h"

namespace gesso {

// Keeps other runs from the same jobs, or from the manifest, until it is destroyed. On a file
// system with no locks it keeps no one out.
class BatchLock {
 public:
  // `waiting` is called once if another run has it. Throws Cancelled if stopped meanwhile.
  static BatchLock ofJobs(const Path& outputFolder, const Batch& batch, Shard shard,
                          const std::stop_token& stop, const std::function<void()>& waiting);
  static BatchLock ofManifest(const Path& outputFolder);

 private:
  BatchLock(const Path& path, std::size_t start, std::size_t length, const std::stop_token& stop,
            const std::function<void()>& waiting);

  Descriptor file_;
};

// Takes a run's files from the folders that they are rendered in to their names. A job is recorded
// first and its files are moved after, so a kill at any moment loses and doubles nothing.
class BatchOutput {
 public:
  // Finishes and clears away what a killed run of these jobs left. The caller holds their lock.
  BatchOutput(Journal& journal, const Batch& batch, Shard shard);
  BatchOutput(const BatchOutput&) = delete;
  BatchOutput& operator=(const BatchOutput&) = delete;
  ~BatchOutput();

  const Path& folder() const { return folder_; }
  // A new one for each try.
  Path stagingFolder();
  // Records the job, and if it is done gives `files` their names. No file is overwritten.
  void commit(JobRecord& record, const std::string& stem, const std::vector<std::string>& files);
  static void discard(const Path& staged);

 private:
  void chooseNames(JobRecord& record, const std::string& stem) const;
  void append(JobRecord& record);
  bool publish(const JobRecord& record, std::size_t file) const;

  const Journal& journal_;
  Path folder_;
  std::string writer_;
  Descriptor file_;
  std::uint64_t tries_ = 0;
  std::int64_t lastMilliseconds_ = 0;
  bool hasUnpublished_ = false;
};

}  // namespace gesso
