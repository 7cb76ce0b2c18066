#include "engine/batch/batch_output.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>
#include <thread>

#include "engine/core/streamed_file.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

Descriptor openForWriting(const Path& path, int flags) {
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  Descriptor file(::open(path.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC | flags, 0666));
  if (!file.valid()) throw writeError(path, failure ? failure.value() : errno);
  return file;
}

bool isTaken(const Path& path) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(path, unreadable));
}

}  // namespace

BatchLock::BatchLock(const Path& path, std::size_t start, std::size_t length,
                     const std::stop_token& stop, const std::function<void()>& waiting)
    : file_(openForWriting(path, 0)) {
  struct flock range{.l_type = F_WRLCK,
                     .l_whence = SEEK_SET,
                     .l_start = static_cast<off_t>(start),
                     .l_len = static_cast<off_t>(length)};
  for (int tries = 0; length > 0 && ::fcntl(file_.get(), F_OFD_SETLK, &range) != 0; ++tries) {
    if (errno != EAGAIN && errno != EACCES) return;
    if (tries == 0) waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (stop.stop_requested()) throw Cancelled();
  }
}

// A byte for each job, so that runs meet only if their jobs do, however they were divided.
BatchLock BatchLock::ofJobs(const Path& outputFolder, const Batch& batch, Shard shard,
                            const std::stop_token& stop, const std::function<void()>& waiting) {
  const std::span<const BatchJob> jobs = batch.jobsOf(shard);
  return {stateFolderOf(outputFolder) / formatted("{:016x}.lock", batch.key()),
          static_cast<std::size_t>(jobs.data() - batch.jobs().data()), jobs.size(), stop, waiting};
}

BatchLock BatchLock::ofManifest(const Path& outputFolder) {
  return {stateFolderOf(outputFolder) / "manifest.lock", 0, 1, {}, [] {}};
}

BatchOutput::BatchOutput(Journal& journal, const Batch& batch, Shard shard)
    : journal_(journal), folder_(fs::absolute(journal.outputFolder())) {
  journal.refresh();
  for (const BatchJob& job : batch.jobsOf(shard)) {
    const JobRecord* record = journal.find(job.id);
    if (record == nullptr) continue;
    // Machines' clocks differ, and a later record must still be the later.
    lastMilliseconds_ = std::max(lastMilliseconds_, record->endedMilliseconds);
    for (std::size_t i = 0; i < record->staged.size(); ++i) {
      if (isTaken(folder_ / record->staged[i])) publish(*record, i);
    }
  }
  const std::string whole = formatted("{:016x}-", batch.key());
  const std::string own = formatted("{}{}of{}-", whole, shard.number, shard.count);
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(stateFolderOf(folder_) / "staging", absent)) {
    if (entry.path().filename().string().starts_with(shard.count == 1 ? whole : own))
      discard(entry.path());
  }
  std::random_device random;
  writer_ = formatted("{}{:08x}", own, random());
}

BatchOutput::~BatchOutput() {
  if (!hasUnpublished_) discard(stateFolderOf(folder_) / "staging" / writer_);
}

Path BatchOutput::stagingFolder() {
  return stateFolderOf(folder_) / "staging" / writer_ / std::to_string(++tries_);
}

void BatchOutput::discard(const Path& staged) {
  std::error_code leftForTheNextRun;
  fs::remove_all(staged, leftForTheNextRun);
}

void BatchOutput::commit(JobRecord& record, const std::string& stem,
                         const std::vector<std::string>& files) {
  if (!record.isDone()) {
    // So that a later try still knows which files are the job's own.
    if (const JobRecord* earlier = journal_.find(record.id)) {
      record.outputs = earlier->outputs;
      record.staged = earlier->staged;
    }
    return append(record);
  }
  for (const std::string& file : files)
    record.staged.push_back(Path(file).lexically_relative(folder_));
  record.outputs.resize(files.size());
  // Of a job that lost some of its files, the others stay as they are.
  const JobRecord* earlier = journal_.find(record.id);
  for (std::size_t i = 0; earlier != nullptr && i < std::min(files.size(), earlier->outputs.size());
       ++i) {
    if (!journal_.holds(*earlier, earlier->outputs[i])) continue;
    record.outputs[i] = earlier->outputs[i];
    discard(files[i]);
  }
  for (bool isPublished = false; !isPublished;) {
    chooseNames(record, stem);
    append(record);
    hasUnpublished_ = isPublished = true;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!isTaken(files[i]) || publish(record, i)) continue;
      record.outputs[i].clear();  // Another program has just taken the name.
      isPublished = false;
    }
  }
  hasUnpublished_ = false;
}

void BatchOutput::chooseNames(JobRecord& record, const std::string& stem) const {
  const auto endingOf = [](const std::string& file) { return Path(file).extension().string(); };
  std::map<std::string, int> numbers;
  for (std::size_t i = 0; i < record.staged.size(); ++i) {
    const std::string ending = endingOf(record.staged[i]);
    const int number = ++numbers[ending];
    const std::string start = std::ranges::count(record.staged, ending, endingOf) > 1
                                  ? formatted("{}-{}", stem, number)
                                  : stem;
    for (int attempt = 1; record.outputs[i].empty(); ++attempt) {
      const std::string name =
          attempt == 1 ? start + ending : formatted("{} ({}){}", start, attempt, ending);
      if (!isTaken(folder_ / name)) record.outputs[i] = name;
    }
  }
}

void BatchOutput::append(JobRecord& record) {
  const Path path = stateFolderOf(folder_) / (writer_ + ".journal");
  if (!file_.valid()) file_ = openForWriting(path, O_APPEND);
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  record.endedMilliseconds = lastMilliseconds_ =
      std::max<std::int64_t>(now.time_since_epoch().count(), lastMilliseconds_ + 1);
  const std::string line = journalLine(record);
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) throw writeError(path, errno);
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  if (::fdatasync(file_.get()) != 0) throw writeError(path, errno);
}

bool BatchOutput::publish(const JobRecord& record, std::size_t file) const {
  return moveToNewName(folder_ / record.staged[file], folder_ / record.outputs[file]);
}

}  // namespace gesso
