#pragma once

#include <string>

#include "engine/sampling/guider.h"
#include "engine/sampling/regions.h"
#include "engine/sampling/step.h"

namespace gesso {

// A guider that is set up for one latent: it runs the prompts, blends their regions and guides.
class Guidance {
 public:
  // `common` has all but the entries and the window. `keepsNegative` asks for that estimate too.
  Guidance(RunContext& run, const Guider& guider, const PassSetup& common, bool keepsNegative);

  // For the estimates that follow.
  void moveTo(StepPlace step) { step_ = step; }
  Estimate estimate(const Tensor& x, float sigma);

  // Which passes and controls run at this level. Estimates with the same answer do the same work.
  std::string activityAt(float sigma) const;

  // Whether some prompt's area misses the latent.
  bool leftAPromptOut() const { return leftAPromptOut_; }

 private:
  enum Role : std::uint8_t { Positive, Middle, Negative, Perturbed, RoleCount };

  struct Member {
    Role role;
    Tensor weights;  // On the compute device. Undefined if it has its role to itself.
  };
  struct Group {
    Pass pass;
    Window window;
    NoiseRange range;
    StepRule steps;
    std::vector<NoiseRange> controlRanges;
    std::vector<Member> members;
  };
  struct Candidate {
    const Region* region;
    Role role;
    bool isAlone;
  };

  bool runsAt(const Group& group, float sigma) const;
  void prepare(std::span<const Candidate> together, PassSetup setup);
  std::vector<Mix> estimatesByRole(const Tensor& x, std::int64_t firstPicture, float sigma);
  Estimate guided(const Tensor& x, std::int64_t firstPicture, float sigma);

  RunContext& run_;
  const Guider& guider_;
  const DiffusionModel& model_;
  bool keepsNegative_;
  std::int64_t frames_;  // That stay together when the batch is split.
  Tensor ramp_;          // From 0 to 1 over each video: [batch, 1, 1, 1], if the model has one.
  StepPlace step_;
  bool leftAPromptOut_ = false;
  std::vector<Group> groups_;
};

}  // namespace gesso
