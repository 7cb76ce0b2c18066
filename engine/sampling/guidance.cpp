#include "engine/sampling/guidance.h"

#include <algorithm>
#include <map>

#include "engine/ops/arithmetic.h"
#include "engine/ops/reduction.h"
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

Mix plainlyGuided(const GuidanceTerms& terms) {
  return terms.positive * terms.scale + terms.negative * (1 - terms.scale);
}

// Equation 8 of Armandpour et al., 2023. As in ComfyUI, the projection is over the whole batch.
Mix perpendicularlyGuided(const GuidanceTerms& terms, const Mix& empty, double negativeScale) {
  const Tensor wanted = (terms.positive - empty).value();
  const Tensor unwanted = (terms.negative - empty).value();
  const Shape all{0, 1, 2, 3};
  const Tensor along = ops::sum(unwanted * wanted, all) / (ops::sum(wanted * wanted, all) + 1e-30);
  return empty +
         (Mix(wanted) - (Mix(unwanted) - Mix(wanted * along)) * negativeScale) * terms.scale;
}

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
  if (!guider.takesScales()) hooks_.scales.clear();
  if (!guider.takesAdjustments()) hooks_.adjustments.clear();
  hooks_.needsWholeBatch |= guider.isPerpendicular;
  const auto isAnotherNegative = [&](const SamplerHooks::Contrast& contrast) {
    return contrast.replacesNegative && guider.takesAnotherNegative();
  };
  // A role that only some steps run, or that another model does, has passes of its own.
  const bool isNegativeApart = guider.negativeModel || !hooks_.scales.empty() ||
                               std::ranges::any_of(hooks_.contrasts, isAnotherNegative);
  const Role firstApart = isNegativeApart ? Negative : FirstContrast;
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
               (otherRole == role || std::max(otherRole, role) < firstApart);
      });
      const bool isAlone =
          side.size() == 1 && !region.area && !region.mask.defined() && prompt.strength > 0;
      (found == alike.end() ? alike.emplace_back() : *found).push_back({&region, role, isAlone});
    }
  };
  // A prompt that a scale of 1 cancels is not run.
  const bool isEverGuided =
      guider.scale != 1 || std::ranges::any_of(hooks_.scales, [](const SamplerHooks::Scale& scale) {
        return scale.value != 1;
      });
  const bool runsNegative =
      guider.negative && (usesNegativeAt(0) || (isEverGuided && !guider.middle));
  const bool runsMiddle = guider.middle && (runsNegative || isEverGuided);
  add(Positive, sides.front());
  if (runsMiddle) add(Middle, sides[1]);
  if (runsNegative) add(Negative, sides.back());
  const bool contrastsMiddle = guider.middle && !guider.isNested && !guider.isPerpendicular;
  for (std::size_t i = 0; i < hooks_.contrasts.size(); ++i) {
    if (hooks_.contrasts[i].replacesNegative) {
      if (runsNegative && isAnotherNegative(hooks_.contrasts[i]))
        add(FirstContrast + i, sides.back());
    } else if (runsMiddle || !contrastsMiddle) {
      add(FirstContrast + i, sides[contrastsMiddle ? 1 : 0]);
    }
  }

  if (processGroup != nullptr) shareOut(alike, common, *processGroup);
  if (!passes_) keepTogether(alike, common);
}

// A role's prompts may take turns over the steps, so different roles get different lanes first.
void Guidance::shareOut(const std::vector<std::vector<Candidate>>& alike, const PassSetup& common,
                        ProcessGroup& processGroup) {
  std::map<Role, std::vector<Candidate>> byRole;
  ParallelWork work{
      0, 0, std::min(model_.denoiser->mostStages(), modelFor(Negative)->denoiser->mostStages())};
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
      prepare({&candidate, 1}, setup, turn % sharing_.lanes);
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
        if (setup.entries.size() == 1 ||
            modelFor(candidate.role)->denoiser->canShareAPass(setup.entries))
          continue;
        setup.entries.pop_back();
        break;
      }
      const std::size_t taken = setup.entries.size();
      prepare(rest.first(taken), setup, 0);
      rest = rest.subspan(taken);
    }
  }
}

void Guidance::prepare(std::span<const Candidate> together, const PassSetup& shared, int lane) {
  const Shape shape = shared.start.shape();
  const Region& first = *together.front().region;
  const Role firstRole = together.front().role;
  Group group{first.window(shape), first.entry.prompt.range, first.entry.prompt.steps};
  passes_->add(
      {*modelFor(firstRole), shared.entries, group.window, shared.start, shared.repaintMask,
       shared.seed, shared.frames, shared.stage, shared.sigmas},
      modelFor(firstRole), lane,
      firstRole >= FirstContrast ? hooks_.contrasts[firstRole - FirstContrast].patch : nullptr);
  for (const auto& [region, role, isAlone] : together) {
    group.members.push_back(
        {role, isAlone ? Tensor() : run_.place(region->weights(shape), Precision::Full)});
  }
  groups_.push_back(std::move(group));
}

const std::shared_ptr<const DiffusionModel>& Guidance::modelFor(Role role) const {
  return role == Negative && guider_.negativeModel ? guider_.negativeModel : guider_.model;
}

double Guidance::scaleAt(float sigma) const {
  double scale = guider_.scale;
  for (const auto& [value, levels] : hooks_.scales) scale = levels.includes(sigma) ? value : scale;
  return scale;
}

bool Guidance::usesNegativeAt(float sigma) const {
  if (keepsNegative_ || guider_.isNested || hooks_.needsNegative) return true;
  if (guider_.middle) return guider_.middleScale != (guider_.isPerpendicular ? 0 : 1);
  return scaleAt(sigma) != 1;
}

Guidance::Role Guidance::negativeAt(float sigma) const {
  Role role = Negative;
  for (std::size_t i = 0; i < hooks_.contrasts.size() && guider_.takesAnotherNegative(); ++i) {
    if (hooks_.contrasts[i].replacesNegative && hooks_.contrasts[i].levels.includes(sigma))
      role = FirstContrast + i;
  }
  return role;
}

bool Guidance::runsAt(const Group& group, float sigma) const {
  if (!model_.schedule.isWithin(sigma, group.range) || !group.steps.holdsAt(step_)) return false;
  const Role role = group.members.front().role;
  if (role < Negative) return true;
  if (role == Negative || hooks_.contrasts[role - FirstContrast].replacesNegative)
    return usesNegativeAt(sigma) && role == negativeAt(sigma);
  return hooks_.contrasts[role - FirstContrast].levels.includes(sigma);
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
  std::vector<Blend> blends(FirstContrast + hooks_.contrasts.size(), Blend(x.shape()));
  const auto blend = [&](std::size_t pass, const Tensor& seen, const std::vector<Tensor>& outputs) {
    const Group& group = groups_[pass];
    const Scalings scalings = modelFor(group.members.front().role)->scalingsAt(order.sigma);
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

Mix Guidance::finished(GuidanceTerms terms) const {
  for (std::size_t i = 0; i < hooks_.contrasts.size(); ++i) {
    if (hooks_.contrasts[i].scale != 0 && hooks_.contrasts[i].levels.includes(terms.sigma))
      terms.guided += (terms.positive - terms.contrasts[i]) * hooks_.contrasts[i].scale;
  }
  for (const GuidanceHook& correct : hooks_.corrections) terms.guided = correct(terms);
  return terms.guided;
}

Estimate Guidance::guided(const Tensor& x, std::int64_t firstPicture, const PassOrder& order) {
  const std::vector<Mix> estimates = estimatesByRole(x, firstPicture, order);
  GuidanceTerms terms{.x = x,
                      .positive = estimates[Positive],
                      .negative = estimates[negativeAt(order.sigma)],
                      .scale = scaleAt(order.sigma),
                      .sigma = order.sigma,
                      .firstPicture = firstPicture,
                      .hasNegative = guider_.negative && usesNegativeAt(order.sigma),
                      .hasThird = guider_.middle != nullptr,
                      .contrasts = {estimates.begin() + FirstContrast, estimates.end()}};
  for (const auto& adjust : hooks_.adjustments) adjust(terms);
  const auto guide = [&](const Mix& wanted, const Mix& unwanted, double scale) {
    GuidanceTerms own = terms;
    own.positive = wanted;
    own.negative = unwanted;
    own.scale = scale;
    own.guided = plainlyGuided(own);
    if (hooks_.rule) own.guided = hooks_.rule(own);
    return finished(std::move(own));
  };
  const Mix& positive = terms.positive;
  const Mix& middle = estimates[Middle];
  const Mix& negative = terms.negative;
  Mix result;
  if (!guider_.middle) {
    result = guide(positive, negative, terms.scale);
  } else if (guider_.isPerpendicular) {
    terms.guided = perpendicularlyGuided(terms, middle, guider_.middleScale);
    result = finished(terms);
  } else if (guider_.isNested) {
    result = negative + (guide(positive, middle, terms.scale) - negative) * guider_.middleScale;
  } else {
    result = guide(middle, negative, guider_.middleScale) + (positive - middle) * terms.scale;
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
  const bool staysWhole = sharing_.ranks() > 1 || hooks_.needsWholeBatch;
  run_.inPieces(wholes, run_.parts(Split::Batch, staysWhole ? 1 : wholes),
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
