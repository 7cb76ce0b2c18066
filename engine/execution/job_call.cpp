#include "engine/execution/job_call.h"

#include <algorithm>

#include "engine/execution/job_files.h"
#include "engine/execution/released_states.h"
#include "engine/execution/saved_state.h"
#include "engine/execution/work_folder.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"

namespace gesso {

JobCall::JobCall(JobContext& context, const JobStep& step, NodeInputs inputs, std::string stateKey)
    : NodeCall(*step.spec, std::move(inputs)),
      context_(context),
      step_(step),
      stateKey_(std::move(stateKey)),
      files_(step.files),
      reads_(step.reads) {
  const auto saved = context_.states.find(stateKey_);
  if (saved == context_.states.end()) return;
  for (const Approximation& taken : unpackState(saved->second).approximations)
    noteApproximation(taken);
}

// Both keys end in the kind of device.
std::string JobCall::releasedKey() const {
  try {
    return releasedStateKey(context_.job, step_.id, context_.catalogue,
                            std::stoi(stateKey_.substr(stateKey_.rfind('.') + 1)));
  } catch (const Error&) {
    return stateKey_;  // A file has gone, so nothing that was stored is of the present ones.
  }
}

NodeResult JobCall::takeResult() {
  NodeResult result = takeOutputs();
  // Nodes open files by their paths, so only now is it sure which versions this one got.
  for (const FileName& name : files_) lookUp(name).requireInPlace();
  if (!result.outputs.empty()) requireIntactModels();
  result.reads = reads_;
  notePlannedFile();
  if (pictureCount_ > 0 && !DryRun::isActive()) context_.pictureCounts[id()] += pictureCount_;
  return result;
}

// A call that may never be made must not hold the job up for its name or its room.
void JobCall::notePlannedFile() const {
  if (plannedFile_ && !step_.isProvisional)
    context_.plannedFiles[{id(), step_.place}] = *plannedFile_;
}

JobGraphs JobCall::graphs() const {
  return {*context_.source, context_.job.graph, context_.catalogue, context_.job.extraTexts};
}

const NamedFiles& JobCall::read(const FileName& name) {
  const NamedFiles& files = step_.isProvisional ? lookUp(name) : context_.files->read(name);
  files_.push_back(name);
  reads_[name] = files.stamp();
  return files;
}

const NamedFiles& JobCall::lookUp(const FileName& name) const { return context_.files->find(name); }

void JobCall::requireIntactModels() const {
  if (!DryRun::isActive()) context_.files->requireIntact();
}

double JobCall::secondsSinceStart() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void JobCall::sendProgress(int step, int steps, std::vector<float> losses) {
  // Rank 0 takes another rank's progress to mean that it has reached the shared sampler.
  if (DryRun::isActive() || (!context_.job.shared.empty() && !step_.isShared)) return;
  const double now = progressTimes_.emplace_back(secondsSinceStart());
  // The first step also loads the weights, so it counts only until there is another.
  const std::size_t from = progressTimes_.size() > 2 ? 1 : 0;
  const auto timed =
      static_cast<double>(std::max<std::size_t>(progressTimes_.size() - 1 - from, 1));
  context_.send(Progress{context_.job.id, id(), step, steps, now,
                         (now - progressTimes_[from]) / timed, std::move(losses)});
}

void JobCall::showText(const std::string& text) const {
  if (!DryRun::isActive()) context_.send(TextShown{context_.job.id, id(), text});
}

void JobCall::showWriting(const std::string& text) const {
  if (!DryRun::isActive()) context_.send(TextWritten{context_.job.id, id(), text});
}

void JobCall::showPreview(const Tensor& pixels) const {
  if (DryRun::isActive()) return;
  Picture picture = pictureOf(pixels);
  picture.isPreview = true;
  context_.send(std::move(picture));
}

int JobCall::numberOfPicture(int index) {
  pictureCount_ = std::max(pictureCount_, index + 1);
  return context_.pictureCounts[id()] + index;
}

bool JobCall::wasDelivered(int index) {
  const int number = numberOfPicture(index);
  return std::ranges::any_of(context_.job.delivered, [&](const Delivery& picture) {
    return picture.node == id() && picture.index == number;
  });
}

void JobCall::sendResult(const Tensor& pixels, int index, const Path& savedAs,
                         bool wasSavedBefore) {
  Picture picture = pictureOf(pixels);
  picture.index = numberOfPicture(index);
  picture.path = savedAs.string();
  picture.wasSavedBefore = wasSavedBefore;
  if (!savedAs.empty()) context_.outputs.push_back(picture.path);
  context_.send(std::move(picture));
}

// With the call's key, so that a file made from other inputs never passes for this one.
OutputSlot JobCall::outputSlot(int index) const {
  const std::string slot = formatted("{} {} {}", stateKey_, index, id());
  return {context_.work, step_.place.empty() ? slot : slot + '\n' + step_.place};
}

// It comes out of the reserve that a default budget leaves. A cap leaves none. The calls of one
// node save at once, so that their files are numbered in order.
bool JobCall::reserveForLater(std::uint64_t bytes) {
  constexpr std::uint64_t mostBytes = 64 << 20;
  const Job& job = context_.job;
  if (!job.savesLater || job.caps.ram > 0 || !step_.place.empty() ||
      context_.later.bytes + bytes > mostBytes)
    return false;
  context_.later.bytes += bytes;
  return true;
}

void JobCall::saveLater(std::function<Path()> write) {
  context_.later.writes.emplace_back(id(), std::move(write));
}

void JobCall::noteSavedFile(const Path& path) {
  context_.outputs.push_back(path.string());
  context_.send(OutputFile{context_.job.id, id(), path.string()});
}

void JobCall::saveState(std::string state) const {
  if (DryRun::isActive()) return;
  requireIntactModels();
  context_.files->startHashing();
  context_.afterStep(
      {context_.job.id, id(), stateKey_, packState(std::move(state), approximations())});
}

std::optional<std::string_view> JobCall::savedState() const {
  const auto found = context_.states.find(stateKey_);
  if (found == context_.states.end()) return std::nullopt;
  return unpackState(found->second).bytes;
}

Picture JobCall::pictureOf(const Tensor& pixels) const {
  Picture picture{.job = context_.job.id,
                  .node = id(),
                  .width = static_cast<int>(pixels.size(1)),
                  .height = static_cast<int>(pixels.size(0))};
  if (!wantsPixels()) return picture;
  // In strips, since dropping alpha takes a copy.
  const ops::Uncounted withinTheEncodingCharge;
  const bool hasAlpha = pixels.size(2) == 4;
  picture.rgb.reserve(shownBytes(picture.width, picture.height));
  if (hasAlpha) picture.alpha.reserve(pixels.size(0) * pixels.size(1));
  for (int y = 0; y < picture.height; y += stripRows) {
    const std::vector<std::uint8_t> strip =
        ops::toBytes(ops::slice(pixels, 0, y, std::min(stripRows, picture.height - y)));
    if (!hasAlpha) picture.rgb.append(strip.begin(), strip.end());
    for (std::size_t at = 0; hasAlpha && at < strip.size(); at += 4) {
      picture.rgb.append(reinterpret_cast<const char*>(&strip[at]), 3);
      picture.alpha += static_cast<char>(strip[at + 3]);
    }
  }
  return picture;
}

}  // namespace gesso
