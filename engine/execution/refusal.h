#pragma once

#include "engine/execution/job_tracing.h"

namespace gesso {

class Refusal : public Error {
 public:
  Refusal(const std::string& message, std::uint64_t needed, std::uint64_t budget)
      : Error(ErrorKind::DoesNotFit, message), neededBytes(needed), budgetBytes(budget) {}

  std::uint64_t neededBytes;
  std::uint64_t budgetBytes;
};

// Says what the job needs, and finds by dry runs the largest batch or picture that would fit.
Refusal refusal(Workshop& workshop, JobContext& context, const Shortfall& shortfall,
                TraceSettings settings);

}  // namespace gesso
