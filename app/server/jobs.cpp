#include "app/server/jobs.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "app/server/prompt.h"
#include "engine/core/text.h"

namespace gesso::server {
namespace {

Json textPreviewOf(const std::string& text) {
  constexpr int mostCharacters = 1024;
  int characters = 0;
  const auto end = std::ranges::find_if(text, [&](unsigned char byte) {
    const bool startsCharacter = (byte & 0xc0) != 0x80;
    return startsCharacter && ++characters > mostCharacters;
  });
  Json preview{{"content", std::string(text.begin(), end)}};
  if (end != text.end()) preview["truncated"] = true;
  return preview;
}

// Files are counted. The preview is the first saved picture, or else the first picture or text.
void summariseOutputs(const Json& outputs, Json& job) {
  int files = 0;
  Json preview;
  for (const auto& [node, output] : outputs.items()) {
    for (const auto& [kind, items] : output.items()) {
      for (const Json& item : items) {
        files += item.is_object() ? 1 : 0;
        if (kind != "images" && kind != "text") continue;
        const auto isSaved = [](const Json& shown) {
          return shown.is_object() && shown.value("type", "") == "output";
        };
        if (!preview.is_null() && (isSaved(preview) || !isSaved(item))) continue;
        preview = item.is_string() ? textPreviewOf(item.get<std::string>()) : item;
        preview.update({{"nodeId", node}, {"mediaType", kind}});
      }
    }
  }
  job["outputs_count"] = files;
  if (!preview.is_null()) job["preview_output"] = preview;
}

std::int64_t durationOf(const Json& job) {
  return job.value("execution_end_time", std::int64_t{0}) -
         job.value("execution_start_time", std::int64_t{0});
}

}  // namespace

Json jobSummaryOf(const Json& entry) {
  const Prompt prompt = Prompt::fromItem(entry.at("prompt"));
  Json job{{"id", prompt.id},
           {"status", "pending"},
           {"priority", prompt.number},
           {"create_time", prompt.extraData.at("create_time")},
           {"outputs_count", 0}};
  if (const Json::json_pointer id("/extra_pnginfo/workflow/id"); prompt.extraData.contains(id))
    job["workflow_id"] = prompt.extraData.at(id);
  if (!entry.contains("status")) return job;
  const Json& messages = entry["status"].at("messages");
  const Json& last = messages.back();
  job["status"] = last[0] == "execution_success" ? "completed"
                  : last[0] == "execution_error" ? "failed"
                                                 : "cancelled";
  job["execution_start_time"] = messages.front()[1].at("timestamp");
  job["execution_end_time"] = last[1].at("timestamp");
  if (last[0] == "execution_error") job["execution_error"] = last[1];
  summariseOutputs(entry.at("outputs"), job);
  return job;
}

Json jobDetailsOf(const Json& entry) {
  const Prompt prompt = Prompt::fromItem(entry.at("prompt"));
  Json job = jobSummaryOf(entry);
  job["outputs"] = entry.at("outputs");
  job["execution_status"] = entry.at("status");
  job["workflow"] = {{"prompt", prompt.graph}, {"extra_data", prompt.extraData}};
  return job;
}

Answer listJobs(std::vector<Json> jobs, const Request& request) {
  const std::vector<std::string> known{"pending", "in_progress", "completed", "failed",
                                       "cancelled"};
  std::set<std::string> statuses;
  std::vector<std::string> unknown;
  std::istringstream asked(lowerAscii(request.field("status")));
  for (std::string part; std::getline(asked, part, ',');) {
    const std::string status(trimmed(part));
    if (status.empty()) continue;
    statuses.insert(status);
    if (std::ranges::find(known, status) == known.end()) unknown.push_back(status);
  }
  if (!unknown.empty())
    return jobsRefusal(formatted("Invalid status value(s): {}. Valid values: {}",
                                 join(unknown, ", "), join(known, ", ")));
  const std::string key = lowerAscii(request.field("sort_by", "created_at"));
  if (key != "created_at" && key != "execution_duration")
    return jobsRefusal("sort_by must be 'created_at' or 'execution_duration'");
  const std::string order = lowerAscii(request.field("sort_order", "desc"));
  if (order != "asc" && order != "desc") return jobsRefusal("sort_order must be 'asc' or 'desc'");
  const std::optional<std::int64_t> limit = request.number("limit", INT64_MAX);
  if (!limit) return jobsRefusal("limit must be an integer");
  if (*limit <= 0) return jobsRefusal("limit must be a positive integer");
  const std::optional<std::int64_t> askedOffset = request.number("offset", 0);
  if (!askedOffset) return jobsRefusal("offset must be an integer");

  const std::string workflow = request.field("workflow_id");
  std::erase_if(jobs, [&](const Json& job) {
    return (!statuses.empty() && !statuses.contains(job["status"].get<std::string>())) ||
           (!workflow.empty() && job.value("workflow_id", Json()) != workflow);
  });
  std::ranges::stable_sort(jobs, {}, [&](const Json& job) {
    const std::int64_t value =
        key == "created_at" ? job["create_time"].get<std::int64_t>() : durationOf(job);
    return order == "asc" ? value : -value;
  });
  const std::int64_t total = std::ssize(jobs);
  const std::int64_t offset = std::max<std::int64_t>(*askedOffset, 0);
  const std::int64_t first = std::min(offset, total);
  const std::int64_t end = first + std::min(*limit, total - first);
  const Json pagination{{"offset", offset},
                        {"limit", request.fields.contains("limit") ? Json(*limit) : Json()},
                        {"total", total},
                        {"has_more", end < total}};
  return answerWith({{"jobs", Json::array_t(jobs.begin() + first, jobs.begin() + end)},
                     {"pagination", pagination}});
}

}  // namespace gesso::server
