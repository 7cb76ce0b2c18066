#pragma once

#include "engine/execution/job_tracing.h"

namespace gesso {

// Says what the job needs, and finds by dry runs the largest batch or picture that would fit.
Error refusal(Workshop& workshop, JobContext& context, const Shortfall& shortfall,
              TraceSettings settings);

}  // namespace gesso
