#include "app/server/prompt_run.h"

#include <algorithm>
#include <chrono>

#include "engine/protocol/job_status.h"

namespace gesso::server {
namespace {

// Two 32-bit numbers come first: 1 for a picture, then 1 for a JPEG or 2 for a PNG.
Message pictureMessage(const Picture& picture) {
  const std::string header{0, 0, 0, 1, 0, 0, 0, picture.isPreview ? '\1' : '\2'};
  return {header + encoded(picture, picture.isPreview ? "jpeg" : "png"), true, picture.isPreview};
}

}  // namespace

void PromptRun::follow(const Event& event) {
  if (std::holds_alternative<JobStarted>(event) && messages_.empty()) {
    record("execution_start", {});
  } else if (const auto* forecast = std::get_if<Forecast>(&event);
             forecast != nullptr && !std::exchange(isPlanned_, true)) {
    std::vector<NodeId> cached;
    for (const NodeForecast& node : forecast->nodes) {
      if (node.cached) cached.push_back(node.node);
    }
    record("execution_cached", {{"nodes", cached}});
  } else if (const auto* started = std::get_if<NodeStarted>(&event)) {
    current_ = started->node;
    tell("executing", {{"node", current_}, {"display_node", current_}});
  } else if (const auto* progress = std::get_if<Progress>(&event);
             progress != nullptr && progress->step > 0) {
    tell("progress",
         {{"node", progress->node}, {"value", progress->step}, {"max", progress->steps}});
  } else if (const auto* picture = std::get_if<Picture>(&event)) {
    show(*picture);
  } else if (const auto* finished = std::get_if<NodeFinished>(&event)) {
    if (!finished->cached) executed_.push_back(finished->node);
    tellOutput(finished->node);
  }
}

void PromptRun::show(const Picture& picture) {
  if (picture.isPreview && !prompt_.sendsPreviews) return;
  try {
    if (picture.isPreview || prompt_.sentOverTheSocket.contains(picture.node))
      return sockets_.send(prompt_.clientId, pictureMessage(picture));
    Json file = picture.path.empty() ? files_.keepTemporarily(encoded(picture, "png"))
                                     : files_.referenceTo(picture.path);
    Json& images = outputs_[picture.node]["images"];
    // The frames of an animation share a file.
    if (images.empty() || images.back() != file) images.push_back(std::move(file));
  } catch (const std::exception& error) {
    if (!picture.isPreview) failure_ = {.node = picture.node, .message = error.what()};
  }
}

void PromptRun::tellOutput(const NodeId& node) {
  if (outputs_.contains(node))
    tell("executed", {{"node", node}, {"display_node", node}, {"output", outputs_[node]}});
}

void PromptRun::tell(const std::string& type, Json data) {
  data["prompt_id"] = prompt_.id;
  sockets_.send(prompt_.clientId, messageOf(type, data));
}

void PromptRun::record(const std::string& type, Json data) {
  data["prompt_id"] = prompt_.id;
  data["timestamp"] =
      std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())
          .time_since_epoch()
          .count();
  messages_.push_back({type, data});
  tell(type, std::move(data));
}

Json PromptRun::placeOf(const NodeId& node) const {
  const Node* found = prompt_.job.graph.find(node);
  return {{"node_id", node},
          {"node_type", found != nullptr ? found->type : ""},
          {"executed", executed_}};
}

std::string PromptRun::finish(const JobFinished& report) {
  const auto error = std::ranges::find(report.problems, Severity::Error, &Problem::severity);
  if (error != report.problems.end()) failure_ = *error;
  const bool succeeded = report.status == JobStatus::Done && !failure_;
  if (succeeded) {
    record("execution_success", {});
  } else if (!failure_) {
    record("execution_interrupted", placeOf(current_));
  } else {
    Json data = placeOf(failure_->node);
    data.update({{"exception_message", failure_->message},
                 {"exception_type",
                  statusName(report.status == JobStatus::Done ? JobStatus::Failed : report.status)},
                 {"traceback", Json::array()},
                 {"current_inputs", Json::object()},
                 {"current_outputs", Json::array()}});
    record("execution_error", std::move(data));
  }
  Json meta = Json::object();
  for (const auto& [node, output] : outputs_.items())
    meta[node] = {{"node_id", node},
                  {"display_node", node},
                  {"parent_node", nullptr},
                  {"real_node_id", node}};
  const Json status{{"status_str", succeeded ? "success" : "error"},
                    {"completed", succeeded},
                    {"messages", messages_}};
  return formatted(R"({{"prompt":{},"outputs":{},"status":{},"meta":{}}})", prompt_.item(),
                   compactJson(outputs_), compactJson(status), compactJson(meta));
}

}  // namespace gesso::server
