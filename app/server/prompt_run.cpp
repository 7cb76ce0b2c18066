#include "app/server/prompt_run.h"

#include <algorithm>

#include "app/server/log.h"
#include "app/server/pixels.h"
#include "engine/formats/graph/merged_catalogue.h"
#include "engine/graph/comparing_nodes.h"
#include "engine/graph/traversal.h"
#include "engine/jobs/protocol/job_status.h"
#include "engine/library/input_folder.h"

namespace gesso::server {
namespace {

constexpr const char* socketOutputType = "SaveImageWebsocket";

}  // namespace

PromptRun::PromptRun(Prompt prompt, std::shared_ptr<const Job> job, Surroundings surroundings,
                     CacheLookup cached)
    : prompt_(std::move(prompt)),
      clientId_(prompt_.clientId()),
      job_(std::move(job)),
      surroundings_(surroundings),
      cached_(std::move(cached)) {
  const Json method = prompt_.extraData.value("preview_method", Json());
  if (method == "none") surroundings_.sendsPreviews = false;
  if (method == "auto" || method == "latent2rgb" || method == "taesd")
    surroundings_.sendsPreviews = true;
  record("execution_start", {});
  if (cached_.misses.empty()) showCached({});
}

void PromptRun::follow(const Event& event) {
  if (const auto* forecast = std::get_if<Forecast>(&event)) {
    std::vector<NodeId> cached;
    for (const NodeForecast& node : forecast->nodes) {
      if (node.cached) cached.push_back(node.node);
    }
    showCached(cached);
  } else if (const auto* started = std::get_if<NodeStarted>(&event)) {
    current_ = started->node;
    // A job that starts again on a new worker shows its texts again.
    if (!startedCalls_.emplace(current_, started->place).second && outputs_.contains(current_)) {
      outputs_[current_].erase("text");
      std::erase_if(startedCalls_, [&](const auto& call) {
        return call.first == current_ && call.second != started->place;
      });
    }
    setNodeState(current_, "running", 0, 1);
    tell("executing", {{"node", current_}, {"display_node", current_}});
  } else if (const auto* progress = std::get_if<Progress>(&event)) {
    showProgress(*progress);
  } else if (const auto* picture = std::get_if<Picture>(&event)) {
    showPicture(*picture);
  } else if (const auto* file = std::get_if<OutputFile>(&event)) {
    noteFile(file->node, file->path);
    const ServedName name = surroundings_.files.addOutput(file->path);
    // ComfyUI lists no saved model, and some clients fetch all that is listed.
    if (isLatentFile(name.path)) listFile(file->node, "latents", name);
    if (const NodeSpec* spec = installedNodeCatalogue().find(typeOf(file->node));
        spec != nullptr && spec->traits.saves == Saves::Texts)
      listFile(file->node, "files", name);
  } else if (const auto* shown = std::get_if<TextShown>(&event)) {
    outputs_[shown->node]["text"].push_back(shown->text);
  } else if (const auto* finished = std::get_if<NodeFinished>(&event)) {
    if (finished->isLastCall) endNode(finished->node);
  } else if (const auto* full = std::get_if<DiskFull>(&event)) {
    warn("The queue is paused until there is room. " + full->message);
  }
}

void PromptRun::showCached(const std::vector<NodeId>& inEngine) {
  if (std::exchange(hasShownCached_, true)) return;
  std::set<NodeId> nodes(inEngine.begin(), inEngine.end());
  // The engine may have dropped a result that a cached output shares with one that runs.
  const std::vector<NodeId> needed = traverse(job_->graph, cached_.misses).order;
  const std::set<NodeId> mayRun(needed.begin(), needed.end());
  for (const NodeId& id : cached_.cachedNodes) {
    if (!mayRun.contains(id) || cached_.hits.contains(id)) nodes.insert(id);
  }
  record("execution_cached", {{"nodes", nodes}});
  for (const auto& [node, output] : cached_.hits) {
    if (!output.listed.is_null()) outputs_[node] = output.listed;
    for (const std::string& warning : output.warnings) warn(warning);
    tell("executed", {{"node", node}, {"display_node", node}, {"output", output.listed}});
    setNodeState(node, "finished", 1, 1);
  }
}

// SaveImageWebsocket leaves nothing to give again, and runs every time in ComfyUI too.
void PromptRun::cacheOutputs(const JobFinished& report, OutputCache& cache) const {
  for (const NodeId& node : cached_.misses) {
    if (typeOf(node) == socketOutputType) continue;
    NodeOutput output{.listed = outputs_.value(node, Json())};
    if (files_.contains(node)) output.files = files_.at(node);
    cache.add(*job_, node, std::move(output), report);
  }
}

void PromptRun::noteFile(const NodeId& node, const Path& file) {
  files_[node][file] = fileMark(file).value_or(FileMark());
}

// A sampler reports after each step, and SaveImageWebsocket before each picture.
void PromptRun::showProgress(const Progress& progress) {
  if (progress.step == 0 && typeOf(progress.node) != socketOutputType) return;
  setNodeState(progress.node, "running", progress.step, progress.steps);
  tell("progress", {{"node", progress.node}, {"value", progress.step}, {"max", progress.steps}});
}

void PromptRun::showPicture(const Picture& picture) {
  if (picture.isPreview ? !surroundings_.sendsPreviews
                        : !shown_.emplace(picture.node, picture.index, picture.path).second)
    return;
  ServedFiles& files = surroundings_.files;
  try {
    if (!picture.path.empty())
      return listFile(picture.node, "images", files.addOutput(picture.path));
    const std::string image =
        Pixels::of(picture).encoded({.format = picture.isPreview ? "jpeg" : "png", .effort = 1});
    if (picture.isPreview || typeOf(picture.node) == socketOutputType) {
      surroundings_.sockets.sendPicture(clientId_, image, idsOf(picture.node), picture.isPreview);
    } else {
      const bool compares = comparesPictures(installedNodeCatalogue().find(typeOf(picture.node)));
      const char* side = picture.index % 2 == 0 ? "a_images" : "b_images";
      listFile(picture.node, compares ? side : "images",
               files.store({"temp", formatted("preview_{}.png", freshId())}, image, false));
    }
  } catch (const std::exception& error) {
    if (!picture.isPreview) failure_ = {.node = picture.node, .message = error.what()};
  }
}

void PromptRun::listFile(const NodeId& node, const char* kind, const ServedName& name) {
  noteFile(node, surroundings_.files.pathOf(name));
  Json& output = outputs_[node];
  const Json reference = name.reference();
  if (std::find(output[kind].begin(), output[kind].end(), reference) == output[kind].end())
    output[kind].push_back(reference);
  if (const NodeSpec* spec = installedNodeCatalogue().find(typeOf(node));
      spec != nullptr && spec->traits.saves == Saves::Animations)
    output["animated"] = Json::array({true});
}

// A cached node never started, and gets no message unless it has something to show.
void PromptRun::endNode(const NodeId& node) {
  if (outputs_.contains(node))
    tell("executed", {{"node", node}, {"display_node", node}, {"output", outputs_[node]}});
  if (!nodeStates_.contains(node)) return;
  const int most = nodeStates_[node]["max"].get<int>();
  setNodeState(node, "finished", most, most);
  if (std::ranges::find(executed_, node) == executed_.end()) executed_.push_back(node);
}

void PromptRun::setNodeState(const NodeId& node, const char* state, int value, int most) {
  Json& entry = nodeStates_[node] = idsOf(node);
  entry.update({{"state", state}, {"value", value}, {"max", most}});
  tell("progress_state", {{"nodes", nodeStates_}});
}

// As in ComfyUI, a prompt with no client tells everyone of its progress and its interruption, and
// no one of the rest.
void PromptRun::tell(const std::string& type, Json data) {
  if (clientId_.empty() && !type.starts_with("progress") && type != "execution_interrupted") return;
  data["prompt_id"] = prompt_.id;
  surroundings_.sockets.send(clientId_, messageOf(type, data));
}

void PromptRun::record(const std::string& type, Json data) {
  data["prompt_id"] = prompt_.id;
  data["timestamp"] = millisecondsNow();
  messages_.push_back(Json::array({type, data}));
  tell(type, std::move(data));
}

void PromptRun::warn(const std::string& message) {
  if (std::ranges::find(warnings_, message) != warnings_.end()) return;
  warnings_.push_back(message);
  logLine(formatted("warning: prompt {}: {}", prompt_.id, message));
}

std::string PromptRun::typeOf(const NodeId& node) const {
  const Node* found = job_->graph.find(node);
  return found != nullptr ? found->type : "";
}

Json PromptRun::idsOf(const NodeId& node) const {
  return {{"node_id", node},
          {"prompt_id", prompt_.id},
          {"display_node_id", node},
          {"parent_node_id", nullptr},
          {"real_node_id", node}};
}

Json PromptRun::placeOf(const NodeId& node) const {
  return {{"node_id", node}, {"node_type", typeOf(node)}, {"executed", executed_}};
}

Json PromptRun::finish(const JobFinished& report, OutputCache& cache) {
  for (const Problem& problem : report.problems) {
    if (problem.severity == Severity::Warning) warn(describeProblem(job_->graph, problem));
    if (problem.severity == Severity::Error && !failure_) failure_ = problem;
  }
  const bool succeeded = report.status == JobStatus::Done && !failure_;
  if (succeeded) {
    cacheOutputs(report, cache);
    record("execution_success", {});
  } else if (!failure_) {
    record("execution_interrupted", placeOf(current_));
  } else {
    logLine(formatted("error: prompt {}: {}", prompt_.id, describeProblem(job_->graph, *failure_)));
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
  Json status{{"status_str", succeeded ? "success" : "error"},
              {"completed", succeeded},
              {"messages", messages_}};
  if (!warnings_.empty()) status["warnings"] = warnings_;
  return {{"prompt", prompt_.item()}, {"outputs", outputs_}, {"status", status}, {"meta", meta}};
}

}  // namespace gesso::server
