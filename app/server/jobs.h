#pragma once

#include "app/server/http.h"

// /api/jobs, which shows the queue and the history as one list.
namespace gesso::server {

// From a prompt's entry in the history, or from {"prompt": item} for one that has not ended.
Json jobSummaryOf(const Json& entry);
// The same with its outputs and its graph.
Json jobDetailsOf(const Json& entry);

// Filters, sorts and pages the summaries as the request asks.
Answer listJobs(std::vector<Json> jobs, const Request& request);

// These routes give an error as a plain text.
inline Answer jobsRefusal(const std::string& message, int status = 400) {
  return answerWith({{"error", message}}, status);
}

}  // namespace gesso::server
