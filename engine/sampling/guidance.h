#pragma once

#include <string>

#include "engine/formats/graph/approximations.h"
#include "engine/sampling/guider.h"
#include "engine/sampling/passes.h"
#include "engine/sampling/regions.h"
#include "engine/sampling/sampler_hooks.h"
#include "engine/sampling/step.h"

namespace gesso {

// A guider that is set up for one latent: it runs the prompts, blends their regions and guides.
class Guidance {
 public:
  // `common` has all but the entries and the window. `keepsNegative` asks for that estimate too.
  // `processGroup` may be null.
  Guidance(RunContext& run, const Guider& guider, const PassSetup& common, bool keepsNegative,
           ProcessGroup* processGroup);

  // What the model's patches have set for this latent.
  const SamplerHooks& hooks() const { return hooks_; }

  // For the estimates that follow.
  void moveTo(StepPlace step);
  Estimate estimate(const Tensor& x, float sigma);
  // On a rank but the first: its part of one. `x` gives only the shape.
  void assist(const Tensor& x, const PassOrder& order) { passes_->share(x, order); }

  // Which passes, controls and patches run at this level. The same answer means the same work.
  std::string activityAt(float sigma) const;

  // Whether some prompt's area misses the latent.
  bool leftAPromptOut() const { return leftAPromptOut_; }
  // Whether any estimate has used keys and values from an earlier one.
  bool ranInPatches() const { return ranInPatches_; }
  // The shortcuts that the estimates so far have taken.
  Approximations approximations() const;

 private:
  // Each of the hooks' contrasts has a role of its own, from FirstContrast on.
  using Role = std::size_t;
  enum FixedRole : Role { Positive, Middle, Negative, FirstContrast };

  struct Member {
    Role role;
    Tensor weights;  // On the compute device. Undefined if it has its role to itself.
  };
  struct Group {
    Window window;
    NoiseRange range;
    StepRule steps;
    std::vector<Member> members;
    bool hasKeys = false;      // For PassKind::InPatches.
    bool hasResidual = false;  // For PassKind::Recalled.
  };
  struct Candidate {
    const Region* region;
    Role role;
    bool isAlone;
  };

  const std::shared_ptr<const DiffusionModel>& modelFor(Role role) const;
  double scaleAt(float sigma) const;
  bool usesNegativeAt(float sigma) const;
  // The role that gives the negative estimate.
  Role negativeAt(float sigma) const;
  bool runsAt(const Group& group, float sigma) const;
  PassKind usualKind() const;
  PassOrder orderAt(float sigma);
  void shareOut(const std::vector<std::vector<Candidate>>& alike, const PassSetup& common,
                ProcessGroup& processGroup);
  void keepTogether(const std::vector<std::vector<Candidate>>& alike, const PassSetup& common);
  void prepare(std::span<const Candidate> together, const PassSetup& shared, int lane);
  std::vector<Mix> estimatesByRole(const Tensor& x, std::int64_t firstPicture,
                                   const PassOrder& order);
  Mix finished(GuidanceTerms terms) const;
  Estimate guided(const Tensor& x, std::int64_t firstPicture, const PassOrder& order);

  RunContext& run_;
  const Guider& guider_;
  const DiffusionModel& model_;
  bool keepsNegative_;
  std::int64_t frames_;  // That stay together when the batch is split.
  SamplerHooks hooks_;
  StepPlace step_;
  std::optional<std::int64_t> firstStep_;
  bool leftAPromptOut_ = false;
  bool ranInPatches_ = false;
  bool hasRecalled_ = false;
  ParallelLayout sharing_{1, 1, 1, 1};
  std::optional<Passes> passes_;
  std::vector<Group> groups_;  // One for each pass.
};

}  // namespace gesso
