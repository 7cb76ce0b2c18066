#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gesso {

class Mix;
class Step;

struct SamplerOptions {
  double eta = 1;  // How much of a step's noise is replaced with fresh noise.
  double noiseScale = 1;
  double midpoint = 0.5;     // dpmpp_sde and seeds_2: where its second estimate is made.
  std::optional<int> order;  // lms, er_sde and sa_solver.

  std::optional<double> noiseExponent;  // er_sde: σ to this power replaces its own noise function.

  bool usesPhi2 = false;  // seeds_2: its estimates are weighed by the exponential integrator's φ₂.

  // lcm. Its noise has a gain that changes evenly over the run, and may be clipped.
  double firstGain = 1;
  double lastGain = 1;
  double mostDeviations = 0;  // 0 for no limit.

  // sa_solver. It adds noise between two sigmas: by default, from 20% to 80% of the model's range.
  std::optional<double> noisyFrom;
  std::optional<double> noisyTo;
  int correctorOrder = 4;
  bool estimatesAgain = false;  // After each correction.
  bool simpleSecondOrder = false;
};

// What a SAMPLER wire carries.
struct Sampler {
  enum Trait : unsigned {
    Multistep = 1 << 0,       // It divides by the lengths of steps, so no level may repeat.
    Brownian = 1 << 1,        // Its noise follows one path, whatever the steps.
    DrawsOnDevice = 1 << 2,   // That path comes from the compute device's generator.
    CfgPlusPlus = 1 << 3,     // Chung et al., 2024: the noise is taken from the negative prompt.
    SkipsLastLevel = 1 << 4,  // See scheduleSigmas().
    OwnRepaintNoise = 1 << 5,
    InThrees = 1 << 6,       // A step stands for three of the schedule's.
    Deterministic = 1 << 7,  // Its solver with an eta of 0.
    // Of a rectified flow it solves x / (1 − σ), at the levels σ / (1 − σ),
    Unrectifies = 1 << 8,
    AvoidsPureNoise = 1 << 9,  // and starts just under σ = 1.
  };

  std::string_view name;
  Mix (*solver)(Step& step) = nullptr;  // Gives the next x, without waiting for the device.
  unsigned traits = 0;
  SamplerOptions options;

  bool is(Trait trait) const { return (traits & trait) != 0; }
};

std::vector<std::string> samplerNames();
Sampler findSampler(std::string_view name);

}  // namespace gesso
