#include "engine/sampling/sampling_run.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/interpolation.h"
#include "engine/ops/sampler_ops.h"

namespace gesso {
namespace {

Tensor fittedMask(const Tensor& mask, const Shape& latent) {
  if (!mask.defined()) return {};
  const Tensor resized = ops::interpolate(mask, latent[2], latent[3], ops::Interpolation::Bilinear);
  return resized.size(0) == 1 ? resized : ops::cycle(resized, 0, latent[0]);
}

}  // namespace

SamplingRun::SamplingRun(RunContext& run, const Guider& guider, const Tensor& latent,
                         SamplingSettings settings)
    : run_(run.with(guider.model->patches)),
      model_(*guider.model),
      sampler_(settings.sampler),
      sigmas_(std::move(settings.sigmas)),
      firstStep_(settings.firstStep),
      noise_(run_, settings.noise, latent.shape(), std::move(settings.batchIndices),
             model_.format.scales.hasTimeAxis() ? std::max<std::int64_t>(settings.frames, 1) : 1),
      x_(latent) {
  if (sigmas_.empty()) return;
  if (sampler_.is(Sampler::Multistep))
    sigmas_.erase(std::ranges::unique(sigmas_).begin(), sigmas_.end());
  SamplerOptions& options = sampler_.options;
  std::vector<float> told = sigmas_;
  if (model_.isRectified() && sampler_.is(Sampler::AvoidsPureNoise) && told.front() >= 1)
    told.front() = static_cast<float>(model_.schedule.sigmaAtFraction(1e-4));
  levels_ = SolverLevels(sampler_, model_.isRectified(), std::move(told));
  options.noisyFrom =
      levels_.fromModel(options.noisyFrom.value_or(model_.schedule.sigmaAtFraction(0.2)));
  options.noisyTo =
      levels_.fromModel(options.noisyTo.value_or(model_.schedule.sigmaAtFraction(0.8)));

  const double first = sigmas_.front();
  const bool isFromTheTop = first >= model_.schedule.highestSigma() * (1 - 1e-5);
  const bool isComfy = settings.noise.source == NoiseSource::Comfy;
  // A1111's path spans the whole schedule, however little of it is run.
  pathTop_ = isComfy || isFromTheTop ? std::ranges::max(sigmas_) : model_.schedule.highestSigma();
  const Tensor start = model_.format.toModel(latent);
  const Tensor noise = noise_.first();
  // From the top, ComfyUI's noise also stands in for the missing picture's unit variance.
  x_ = run_.place(
      model_.noised(
          start, noise,
          isFromTheTop && isComfy && !model_.isRectified() ? std::hypot(first, 1) : first),
      Precision::Full);
  if (finished()) return;

  const Tensor mask = fittedMask(settings.noiseMask, latent.shape());
  if (mask.defined()) {
    repaintMask_ = run_.place(mask, Precision::Full);
    original_ = run_.place(start, Precision::Full);
    originalNoise_ =
        run_.place(sampler_.is(Sampler::OwnRepaintNoise)
                       ? NoiseGenerator(settings.noise.seed + 1, {}).normal(latent.shape())
                       : noise,
                   Precision::Full);
  }
  guidance_.emplace(run_, guider,
                    PassSetup{model_,
                              {},
                              {},
                              start,
                              mask,
                              settings.noise.seed,
                              settings.frames > 0 ? settings.frames : latent.size(0),
                              {},
                              sigmas_},
                    sampler_.is(Sampler::CfgPlusPlus), settings.processGroup);
  rehearse();
}

int SamplingRun::stepCount() const {
  const int planned = std::max(static_cast<int>(sigmas_.size()) - 1, 0);
  return planned > 0 && sampler_.is(Sampler::InThrees) ? planned / 3 + 1 : planned;
}

StepPlace SamplingRun::placeOf(std::size_t step) const {
  const auto [first, count] = firstStep_.value_or(StepPlace{0, stepCount()});
  return {first + static_cast<std::int64_t>(step), count};
}

// Goes through the steps with no tensors, to learn what each will ask for.
void SamplingRun::rehearse() {
  std::string work;
  const Step::Services listener{[&](const Tensor&, float sigma) {
                                  work += 'E' + guidance_->activityAt(sigma);
                                  return Estimate();
                                },
                                [&](float, float) {
                                  work += 'N';
                                  return Tensor();
                                }};
  std::vector<Tensor> history;
  std::size_t mostRemembered = 1;
  std::string stretchWork;
  std::size_t stretchStart = 0;
  const std::size_t steps = stepCount();
  for (std::size_t i = 0; i < steps; ++i) {
    run_.throwIfCancelled();
    work = std::to_string(history.size());
    guidance_->moveTo(placeOf(i));
    Step step(sampler_, levels_, i, {}, history, listener);
    sampler_.solver(step);
    work += std::to_string(history.size());
    mostRemembered = std::max(mostRemembered, history.size());
    if (i == stretchStart + 1) stretchWork = work;
    if (i > stretchStart && work != stretchWork) stretchEnds_.push_back(stretchStart = i);
  }
  stretchEnds_.push_back(steps);
  // Three times: the last state, the new one, and its message.
  const std::size_t carried = guidance_->hooks().carried.size();
  roomForStates_ = ops::buffer(3 * (1 + mostRemembered + carried) * x_.bytes(), {});
}

Tensor SamplingRun::repaintMaskAt(float sigma) const {
  const auto& hook = guidance_->hooks().repaintMask;
  if (!hook) return repaintMask_;
  const NoiseSchedule& schedule = model_.schedule;
  const float last = schedule.timestepAt(std::max(sigmas_.back(), schedule.lowestSigma()));
  const float timeLeft =
      (schedule.timestepAt(sigma) - last) / (schedule.timestepAt(sigmas_.front()) - last);
  return hook(repaintMask_, timeLeft);
}

Estimate SamplingRun::estimate(const Tensor& x, float sigma) {
  if (!repaintMask_.defined()) return guidance_->estimate(x, sigma);
  const Tensor mask = repaintMaskAt(sigma);
  const Tensor kept = ops::complement(mask);
  const Tensor seen = x * mask + model_.noised(original_, originalNoise_, sigma) * kept;
  Estimate result = guidance_->estimate(seen, sigma);
  result.guided = result.guided * mask + original_ * kept;
  return result;
}

Tensor SamplingRun::freshNoise(float from, float to) {
  if (!sampler_.is(Sampler::Brownian)) return noise_.next();
  const float lowest =
      std::ranges::min(std::span(sigmas_).first(sigmas_.size() - (sigmas_.back() > 0 ? 0 : 1)));
  return noise_.alongPath(from, to, lowest, pathTop_, sampler_.is(Sampler::DrawsOnDevice));
}

void SamplingRun::step() {
  const Step::Services services{[this](const Tensor& x, float sigma) { return estimate(x, sigma); },
                                [this](float from, float to) { return freshNoise(from, to); }};
  denoised_ = {};
  guidance_->moveTo(placeOf(stepsDone_));
  Step step(sampler_, levels_, stepsDone_, x_, history_, services);
  x_ = (sampler_.solver(step) * levels_.signalAt(step.to)).value();
  denoised_ = step.shown();
  if (++stepsDone_ == stretchEnds_.back()) history_.clear();
}

void SamplingRun::finish(const std::function<void()>& afterEachStep) {
  for (const std::size_t end : stretchEnds_) {
    if (end <= stepsDone_) continue;
    run_.repeat(static_cast<std::int64_t>(end - stepsDone_), [&](std::int64_t /*round*/) {
      step();
      afterEachStep();
    });
    stepsDone_ = end;
  }
}

void SamplingRun::assist(ProcessGroup& processGroup) {
  processGroup.runOrders(run_.stop(),
                         [this](const PassOrder& order) { guidance_.value().assist(x_, order); });
}

bool SamplingRun::canBeResumed() const {
  if (finished()) return true;
  const auto& recall = guidance_->hooks().recall;
  return !recall || !recall->isAt(placeOf(stepsDone_));
}

Tensor SamplingRun::preview() const {
  const LatentFormat& format = model_.format;
  const Tensor latent = ops::toChannelsLast(ops::toHost(ops::slice(denoised_, 0, 0, 1)));
  const std::int64_t side = format.previewSide;
  WeightLayout layout{{3, format.channels, side, side}, WeightForm::Convolution};
  layout.packing = ops::packingFor(layout, latent, {.padding = side / 2});
  const Tensor rgb = ops::convolution(
      latent, ops::prepareWeight(ops::fromValues(format.previewKernel, layout.shape), layout),
      ops::fromValues(format.previewOffset, {3}), {.padding = side / 2});
  return ops::reshape((rgb + 1.0) / 2, {latent.size(1), latent.size(2), 3});
}

// The step; what hooks carry and the history, or at the end the last estimate; x; and the noise
// generators. It passes only between workers of one build.
std::string SamplingRun::saveState() const {
  std::vector<Tensor> tensors{denoised_};
  if (!finished()) {
    tensors.clear();
    for (const auto& carried : guidance_->hooks().carried) tensors.push_back(*carried);
    tensors.insert(tensors.end(), history_.begin(), history_.end());
  }
  tensors.push_back(x_);
  const std::array<std::size_t, 2> head{stepsDone_, tensors.size()};
  const std::string position = noise_.position();
  std::string saved(reinterpret_cast<const char*>(head.data()), sizeof head);
  if (!DryRun::isActive())
    saved.reserve(sizeof head + tensors.size() * x_.bytes() + position.size());
  for (const Tensor& tensor : tensors) {
    const Tensor onHost = ops::toHost(tensor);
    if (DryRun::isActive()) continue;
    const std::vector<float> values = ops::toFloats(onHost);
    saved.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  saved += position;
  return saved;
}

void SamplingRun::restoreState(std::string_view saved) {
  const auto take = [&](void* into, std::size_t bytes) {
    if (saved.size() < bytes)
      throw runFailed("The saved sampler state is cut short. Run the graph again.");
    std::memcpy(into, saved.data(), bytes);
    saved.remove_prefix(bytes);
  };
  std::array<std::size_t, 2> head{};
  take(head.data(), sizeof head);
  stepsDone_ = head[0];
  const Shape shape = x_.shape();
  std::vector<float> values(x_.bytes() / sizeof(float));
  const auto takeTensor = [&] {
    take(values.data(), values.size() * sizeof(float));
    return run_.place(ops::fromValues(values, shape), Precision::Full);
  };
  x_ = {};
  std::size_t taken = 1;
  if (!finished()) {
    for (const auto& carried : guidance_->hooks().carried) *carried = takeTensor();
    taken += guidance_->hooks().carried.size();
  }
  for (; taken < head[1]; ++taken)
    (finished() ? denoised_ : history_.emplace_back()) = takeTensor();
  x_ = takeTensor();
  noise_.moveTo(saved);
}

Tensor SamplingRun::result() const {
  if (sigmas_.empty()) return x_;
  if (model_.prediction == Prediction::InvertedClean)
    return model_.format.toVae(ops::complement(ops::toHost(x_)));
  // A sampler that goes on from here multiplies it by this again.
  const double signal = model_.isRectified() ? 1 - sigmas_.back() : 1;
  return model_.format.toVae(signal > 0 && signal < 1 ? ops::toHost(x_) / signal : ops::toHost(x_));
}

Tensor SamplingRun::denoisedResult() const {
  return denoised_.defined() ? model_.format.toVae(ops::toHost(denoised_)) : result();
}

}  // namespace gesso
