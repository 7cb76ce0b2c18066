#pragma once

#include <atomic>
#include <stop_token>

#include "engine/execution/job_steps.h"
#include "engine/execution/node_type.h"
#include "engine/hashing/background_hasher.h"
#include "engine/memory/residency.h"
#include "engine/parallel/team.h"
#include "engine/planning/lessons.h"
#include "engine/planning/timings.h"

namespace gesso {

class Crew;

// Null for a worker that is alone. Only rank 0 has a crew.
struct Company {
  Team* team = nullptr;
  Crew* crew = nullptr;
};

// What the engine keeps from job to job.
struct Workshop : Company {
  Workshop(const NodeRegistry& nodes, Backend& device, const Path& timingsFolder, Company company);

  // Runs one node, for real or dry according to `weights`.
  NodeResult call(JobContext& context, const JobStep& step, const std::vector<JobStep>& steps,
                  WeightSupply& weights, RunSettings settings);

  // Room for an output node to turn its inputs into files and messages.
  std::uint64_t encodingBytes(JobContext& context, const JobStep& step,
                              const std::vector<JobStep>& steps) const;

  // Names all that the step's saved state depends on, once inheritReads() has been called.
  std::string stateKey(const JobStep& step) const;

  // The job's steps. Loaders with no links have run already: they read only headers.
  std::vector<JobStep> loadedSteps(JobContext& context, const Job& job);

  const NodeRegistry& registry;
  Backend& backend;
  Residency residency;
  ResultCache results{0};
  Timings timings;
  Lessons lessons;
  BackgroundHasher hasher;
  std::atomic<std::uint64_t> blocksStarted = 0;
};

}  // namespace gesso
