#pragma once

#include "engine/sampling/step.h"

// Each takes x = clean + σ · noise one step along the schedule. In their formulas λ = −ln σ, and h
// is a step's length in λ.
namespace gesso::solvers {

// single_step_solvers.cpp
Mix euler(Step& step);
Mix eulerAncestral(Step& step);
Mix eulerCfgPlusPlus(Step& step);
Mix eulerCfgPlusPlusAlternative(Step& step);
Mix ddpm(Step& step);
Mix lcm(Step& step);
Mix heun(Step& step);
Mix heunPlusPlus(Step& step);
Mix dpm2(Step& step);
Mix dpmFast(Step& step);
Mix dpmpp2s(Step& step);
Mix dpmppSde(Step& step);
Mix seeds2(Step& step);
Mix exponentialHeun(Step& step);
Mix seeds3(Step& step);

// slope_solvers.cpp: from the last few slopes dx/dσ.
Mix lms(Step& step);
Mix ipndm(Step& step);
Mix ipndmVariable(Step& step);
Mix deis(Step& step);
Mix gradientEstimation(Step& step);

// exponential_solvers.cpp: from the last few clean estimates.
Mix dpmpp2m(Step& step);
Mix dpmpp2mSde(Step& step);
Mix dpmpp2mSdeHeun(Step& step);
Mix dpmpp3mSde(Step& step);
Mix res(Step& step);
Mix erSde(Step& step);

// correcting_solvers.cpp: each estimate also corrects the step that led to it.
Mix uniPc(Step& step);
Mix uniPcBh2(Step& step);
Mix saSolver(Step& step);
Mix saSolverPece(Step& step);

// solver_maths.cpp

// Along the straight line from x to the clean estimate, until `left` of the noise is left.
Mix towards(const Mix& x, const Mix& clean, double left);

// A step that goes below its level, to `down`, so that fresh noise of `up` brings it back.
struct Ancestral {
  double down = 0;
  double up = 0;
  double gain = 1;  // For x at `down`, before the noise is added.
};
Ancestral ancestral(double from, double to, double eta);
// The whole step, in the form for a rectified flow if it is of one.
Ancestral ancestral(const Step& step);

// φₖ(z) = Σ zⁿ / (n + k)!
double phi(int k, double z);

// The weights w for which Σ wⱼ · nodesⱼᵖ = momentsₚ, for each p under the number of nodes.
std::vector<double> quadratureWeights(std::span<const double> nodes,
                                      std::span<const double> moments);

}  // namespace gesso::solvers
