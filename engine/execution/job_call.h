#pragma once

#include <chrono>

#include "engine/execution/job_steps.h"

namespace gesso {

// A NodeCall within a job, in a dry run or a real one.
class JobCall final : public NodeCall {
 public:
  JobCall(JobContext& context, const JobStep& step, NodeInputs inputs, std::string stateKey);

  // Once the node has returned.
  NodeResult takeResult();

  const NodeId& id() const override { return step_.id; }
  const std::string& key() const override { return stateKey_; }
  std::string releasedKey() const override;
  const Tokenizers& tokenizers() const override { return context_.tokenizers; }
  const ModelFolders& modelFolders() const override { return context_.modelFolders; }
  const JobFolders& folders() const override { return context_.folders; }
  JobGraphs graphs() const override;
  ProcessGroup* processGroup() const override { return context_.processGroup; }

  const NamedFiles& read(const FileName& name) override;
  const NamedFiles& lookUp(const FileName& name) const override;
  const FileReads& reads() const override { return reads_; }
  void requireIntactModels() const override;

  bool wantsPixels() const override { return context_.job.wantsPixels; }
  double secondsSinceStart() const override;
  void showText(const std::string& text) const override;
  void showWriting(const std::string& text) const override;
  void showPreview(const Tensor& pixels) const override;
  bool wasDelivered(int index) override;

  void planFile(PlannedFile file) override { plannedFile_ = std::move(file); }
  std::uint64_t plannedBytes() const override { return plannedFile_ ? plannedFile_->bytes : 0; }
  OutputSlot outputSlot(int index) const override;
  bool reserveForLater(std::uint64_t bytes) override;
  void saveLater(std::function<Path()> write) override;
  void noteSavedFile(const Path& path) override;

  void outdatePlan() override { context_.isPlanOutdated = true; }
  void saveState(std::string state) const override;
  std::optional<std::string_view> savedState() const override;

  // Hands the job what planFile() was told.
  void notePlannedFile() const;

 private:
  void sendProgress(int step, int steps, std::vector<float> losses) override;
  void sendResult(const Tensor& pixels, int index, const Path& savedAs,
                  bool wasSavedBefore) override;
  // Among all of the node's pictures, from its number in this call.
  int numberOfPicture(int index);
  Picture pictureOf(const Tensor& pixels) const;

  JobContext& context_;
  const JobStep& step_;
  std::string stateKey_;
  std::vector<FileName> files_;
  FileReads reads_;
  std::optional<PlannedFile> plannedFile_;
  int pictureCount_ = 0;
  std::vector<double> progressTimes_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace gesso
