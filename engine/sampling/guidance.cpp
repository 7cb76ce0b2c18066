#include "engine/sampling/guidance.h"

#include <algorithm>
#include <map>

#include "engine/ops/arithmetic.h"
#include "engine/parallel/layout.h"

namespace gesso {
namespace {

// The weighted mean of some regions' estimates. Where none counts, it is 0.
class Blend {
 public:
  explicit Blend(const Shape& shape) : sum_(shape), total_({shape[0], 1, shape[2], shape[3]}) {}

  void add(const Tensor& estimate, const Tensor& weights, const Window& window) {
    const Shape corner{0, 0, window.top, window.left};
    if (!weights.defined()) {
      sum_.add(estimate, corner);
      return;
    }
    sum_.add(estimate * weights, corner);
    total_.add(ops::copy(weights), corner);  // An Assembly may write into its first part.
  }

  Tensor mean() const {
    return total_.whole().defined() ? sum_.whole() / (total_.whole() + 1e-37) : sum_.whole();
  }

 private:
  ops::Assembly sum_;
  ops::Assembly total_;
};

}  // namespace

std::vector<const Conditioning*> Guider::sides() const {
  std::vector<const Conditioning*> all{positive.get(), middle.get(), negative.get()};
  std::erase(all, nullptr);
  return all;
}

std::vector<Tensor> Guider::tensors() const {
  std::vector<Tensor> all;
  for (const Conditioning* side : sides()) std::ranges::copy(side->tensors(), back_inserter(all));
  return all;
}

Guidance::Guidance(RunContext& run, const Guider& guider, const PassSetup& common,
                   bool keepsNegative, ProcessGroup* processGroup)
    : run_(run),
      guider_(guider),
      model_(*guider.model),
      keepsNegative_(keepsNegative),
      frames_(model_.denoiser->isForVideo() ? common.frames : 1) {
  const Shape shape = common.start.shape();
  for (const auto& patch : model_.sitePatches.all()) patch->attachToSampler(run, common, hooks_);
  const std::vector<std::vector<Region>> sides = placePrompts(guider.sides(), shape);
  std::vector<std::vector<Candidate>> alike;
  const auto add = [&](Role role, const std::vector<Region>& side) {
    for (const Region& region : side) {
      const Window window = region.window(shape);
      if (window.height <= 0 || window.width <= 0) {
        leftAPromptOut_ = true;
        continue;
      }
      const Prompt& prompt = region.entry.prompt;
      // Areas from different masks never share a pass, so that a dry run finds the same passes.
      const auto found = std::ranges::find_if(alike, [&](const std::vector<Candidate>& group) {
        const Region& other = *group.front().region;
        const Role otherRole = group.front().role;
        return other.window(shape) == window && other.boundedBy == region.boundedBy &&
               other.entry.prompt.controls == prompt.controls &&
               other.entry.prompt.range == prompt.range &&
               other.entry.prompt.steps == prompt.steps &&
               (otherRole == role || std::max(otherRole, role) < FirstContrast);
      });
      const bool isAlone =
          side.size() == 1 && !region.area && !region.mask.defined() && prompt.strength > 0;
      (found == alike.end() ? alike.emplace_back() : *found).push_back({&region, role, isAlone});
    }
  };
  // A prompt that a scale of 1 cancels is not run.
  const bool runsNegative = keepsNegative || guider.isNested || hooks_.needsNegative ||
                            (guider.middle ? guider.middleScale : guider.scale) != 1;
  const bool runsMiddle = guider.middle && (runsNegative || guider.scale != 1);
  add(Positive, sides.front());
  if (runsMiddle) add(Middle, sides[1]);
  if (guider.negative && runsNegative) add(Negative, sides.back());
  const bool contrastsMiddle = guider.middle && !guider.isNested;
  if (runsMiddle || !contrastsMiddle) {
    for (std::size_t i = 0; i < hooks_.contrasts.size(); ++i)
      add(FirstContrast + i, sides[contrastsMiddle ? 1 : 0]);
  }

  if (processGroup != nullptr) shareOut(alike, common, *processGroup);
  if (!passes_) keepTogether(alike, common);
}

// A role's prompts may take turns over the steps, so different roles get different lanes first.
void Guidance::shareOut(const std::vector<std::vector<Candidate>>& alike, const PassSetup& common,
                        ProcessGroup& processGroup) {
  std::map<Role, std::vector<Candidate>> byRole;
  ParallelWork work{0, 0, model_.denoiser->mostStages()};
  for (const std::vector<Candidate>& group : alike) {
    for (const Candidate& candidate : group) byRole[candidate.role].push_back(candidate);
    work.prompts += static_cast<int>(group.size());
    if (!group.front().region->entry.prompt.controls.empty()) work.blocks = 1;
  }
  work.roles = static_cast<int>(byRole.size());
  if (work.prompts > 0) sharing_ = chooseLayout(processGroup.size(), processGroup.wish(), work);
  processGroup.noteLayout(sharing_);
  if (sharing_.ranks() == 1) return;
  passes_.emplace(run_, guider_.model, &processGroup, sharing_);
  for (int first = 0; const auto& [role, candidates] : byRole) {
    for (int turn = first++; const Candidate& candidate : candidates) {
      PassSetup setup = common;
      setup.entries = {candidate.region->entry};
      prepare({&candidate, 1}, std::move(setup), turn % sharing_.lanes);
      turn += work.roles;
    }
  }
}

void Guidance::keepTogether(const std::vector<std::vector<Candidate>>& alike,
                            const PassSetup& common) {
  passes_.emplace(run_, guider_.model, nullptr, sharing_);
  for (const std::vector<Candidate>& group : alike) {
    const std::size_t parts = run_.parts(Split::Guidance, std::ssize(group));
    const std::size_t most = (group.size() + parts - 1) / parts;
    for (std::span rest(group); !rest.empty();) {
      PassSetup setup = common;
      for (const Candidate& candidate : rest.first(std::min(most, rest.size()))) {
        setup.entries.push_back(candidate.region->entry);
        if (setup.entries.size() == 1 || model_.denoiser->canShareAPass(setup.entries)) continue;
        setup.entries.pop_back();
        break;
      }
      const std::size_t taken = setup.entries.size();
      prepare(rest.first(taken), std::move(setup), 0);
      rest = rest.subspan(taken);
    }
  }
}

void Guidance::prepare(std::span<const Candidate> together, PassSetup setup, int lane) {
  const Shape shape = setup.start.shape();
  const Region& first = *together.front().region;
  setup.window = first.window(shape);
  Group group{setup.window, first.entry.prompt.range, first.entry.prompt.steps};
  const Role firstRole = together.front().role;
  passes_->add(
      std::move(setup), lane,
      firstRole >= FirstContrast ? hooks_.contrasts[firstRole - FirstContrast].patch : nullptr);
  for (const auto& [region, role, isAlone] : together) {
    group.members.push_back(
        {role, isAlone ? Tensor() : run_.place(region->weights(shape), Precision::Full)});
  }
  groups_.push_back(std::move(group));
}

bool Guidance::runsAt(const Group& group, float sigma) const {
  return model_.schedule.isWithin(sigma, group.range) && group.steps.holdsAt(step_);
}

void Guidance::moveTo(StepPlace step) {
  step_ = step;
  if (!firstStep_) firstStep_ = step.index;
}

PassKind Guidance::usualKind() const {
  if (hooks_.recall && hooks_.recall->isAt(step_)) return PassKind::Recalled;
  return sharing_.patches > 1 && step_.index >= firstStep_.value_or(0) + sharing_.warmUp
             ? PassKind::InPatches
             : PassKind::Whole;
}

std::string Guidance::activityAt(float sigma) const {
  std::string activity;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const bool runs = runsAt(groups_[i], sigma);
    activity += static_cast<char>(runs ? usualKind() : PassKind::Skipped);
    if (runs) activity += passes_->activityAt(i, sigma) + ' ';
  }
  return activity;
}

// A step that computes forgets every residual, so a run can resume from just before one.
PassOrder Guidance::orderAt(float sigma) {
  PassOrder order{sigma};
  for (Group& group : groups_) {
    PassKind kind = usualKind();
    if (kind != PassKind::Recalled) group.hasResidual = false;
    if ((kind == PassKind::Recalled && !group.hasResidual) ||
        (kind == PassKind::InPatches && !group.hasKeys))
      kind = PassKind::Whole;
    if (runsAt(group, sigma)) {
      group.hasKeys = group.hasResidual = true;
    } else {
      kind = PassKind::Skipped;
    }
    ranInPatches_ |= kind == PassKind::InPatches;
    hasRecalled_ |= kind == PassKind::Recalled;
    order.kinds += static_cast<char>(kind);
  }
  return order;
}

Approximations Guidance::approximations() const {
  Approximations taken;
  if (ranInPatches_) {
    taken.insert({Approximation::stalePatches,
                  {{"lanes", sharing_.lanes},
                   {"stages", sharing_.stages},
                   {"patches", sharing_.patches},
                   {"exact_steps", sharing_.warmUp}}});
  }
  if (hasRecalled_) taken.insert(hooks_.recall->approximation);
  return taken;
}

std::vector<Mix> Guidance::estimatesByRole(const Tensor& x, std::int64_t firstPicture,
                                           const PassOrder& order) {
  const Scalings scalings = model_.scalingsAt(order.sigma);
  std::vector<Blend> blends(FirstContrast + hooks_.contrasts.size(), Blend(x.shape()));
  const auto blend = [&](std::size_t pass, const Tensor& seen, const std::vector<Tensor>& outputs) {
    const Group& group = groups_[pass];
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto& [role, weights] = group.members.at(i);
      blends[role].add(
          (Mix(seen) * scalings.skip + Mix(outputs[i]) * scalings.output).value(),
          weights.defined() ? ops::slice(weights, 0, firstPicture, x.size(0)) : weights,
          group.window);
    }
  };
  passes_->evaluate(x, firstPicture, order, blend);
  std::vector<Mix> estimates;
  for (const Blend& each : blends) {
    const Tensor mean = each.mean();
    estimates.push_back(mean.defined() ? Mix(mean) : Mix(x) * 0);
  }
  return estimates;
}

Estimate Guidance::guided(const Tensor& x, std::int64_t firstPicture, const PassOrder& order) {
  const std::vector<Mix> estimates = estimatesByRole(x, firstPicture, order);
  const auto guide = [&](const Mix& wanted, const Mix& unwanted, double scale) {
    GuidanceTerms terms{
        x,           wanted * scale + unwanted * (1 - scale), wanted, unwanted, scale, order.sigma,
        firstPicture};
    if (hooks_.rule) terms.guided = hooks_.rule(terms);
    for (std::size_t i = 0; i < hooks_.contrasts.size(); ++i)
      terms.guided += (wanted - estimates[FirstContrast + i]) * hooks_.contrasts[i].scale;
    for (const GuidanceHook& correct : hooks_.corrections) terms.guided = correct(terms);
    return terms.guided;
  };
  Mix positive = estimates[Positive];
  const Mix& middle = estimates[Middle];
  const Mix& negative = estimates[Negative];
  Mix result;
  if (!guider_.middle) {
    for (const auto& function : hooks_.differences)
      positive = Mix(function((positive - negative).value(), order.sigma)) + negative;
    result = guide(positive, negative, guider_.scale);
  } else if (guider_.isNested) {
    result = negative + (guide(positive, middle, guider_.scale) - negative) * guider_.middleScale;
  } else {
    result = guide(middle, negative, guider_.middleScale) + (positive - middle) * guider_.scale;
  }
  return {result.value(),
          keepsNegative_ ? (guider_.isNested ? middle : negative).value() : Tensor()};
}

Estimate Guidance::estimate(const Tensor& x, float sigma) {
  ops::Assembly all(x.shape());
  ops::Assembly negative(x.shape());
  const std::int64_t wholes = x.size(0) / frames_;
  const PassOrder order = orderAt(sigma);
  // Ranks plan apart, and would not agree on the parts.
  run_.inPieces(wholes, run_.parts(Split::Batch, sharing_.ranks() > 1 ? 1 : wholes),
                [&](std::int64_t first, std::int64_t count) {
                  const std::int64_t start = first * frames_;
                  const Estimate part =
                      guided(ops::slice(x, 0, start, count * frames_), start, order);
                  all.add(part.guided, {start});
                  if (keepsNegative_) negative.add(part.negative, {start});
                });
  return {all.whole(), negative.whole()};
}

}  // namespace gesso
