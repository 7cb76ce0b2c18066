#include "app/server/prompt.h"

#include <random>

#include "engine/check/check.h"
#include "engine/formats/graph_file.h"
#include "engine/graph/traversal.h"

namespace gesso::server {
namespace {

Json nodeErrorsOf(const std::vector<Problem>& problems, const Graph& graph) {
  Json errors = Json::object();
  for (const Problem& problem : problems) {
    const Node* node = graph.find(problem.node);
    if (problem.severity != Severity::Error || node == nullptr) continue;
    Json& entry = errors[problem.node];
    entry["class_type"] = node->type;
    entry["dependent_outputs"] = Json::array();
    entry["errors"].push_back({{"type", "invalid_input"},
                               {"message", problem.message},
                               {"details", problem.input},
                               {"extra_info", {{"input_name", problem.input}}}});
  }
  return errors;
}

template <typename T>
std::optional<T> fieldOf(const Json& request, const char* name) {
  if (!request.contains(name) || request[name].is_null()) return std::nullopt;
  try {
    return request[name].get<T>();
  } catch (const Json::exception&) {
    throw badInput("`{}` cannot be a JSON {}. Correct it, or leave it out.", name,
                   request[name].type_name());
  }
}

std::string textOf(const Json& request, const char* name) {
  const Json value = fieldOf<Json>(request, name).value_or("");
  return value.is_string() ? value.get<std::string>() : compactJson(value);
}

}  // namespace

std::string Prompt::item() const {
  return formatted("[{},{},{}]", number.value_or(0), compactJson(id), given);
}

std::string freshId() {
  std::random_device random;
  return formatted("{:08x}-{:04x}-4{:03x}-a{:03x}-{:04x}{:08x}", random(), random() & 0xffffU,
                   random() & 0xfffU, random() & 0xfffU, random() & 0xffffU, random());
}

std::variant<Prompt, Answer> readPrompt(std::string_view body, const NodeCatalogue& catalogue,
                                        const Job& common) {
  constexpr std::size_t largestBytes = 16 << 20;
  if (body.size() > largestBytes)
    return refusal(
        413, "too_large",
        formatted("A prompt may have {}. Upload its images apart.", formatBytes(largestBytes)));
  const Json request = parseJson(body, "The request");
  if (!request.is_object() || !request.contains("prompt") || !request["prompt"].is_object())
    return refusal(
        400, "no_prompt",
        R"(No prompt was given. Send {"prompt": {…}}, with a graph in ComfyUI's API format.)");
  Prompt prompt{textOf(request, "prompt_id"), textOf(request, "client_id"),
                fieldOf<double>(request, "number"), fieldOf<bool>(request, "front").value_or(false),
                common};
  if (prompt.id.empty()) prompt.id = freshId();
  Job& job = prompt.job;
  job.targets =
      fieldOf<std::vector<NodeId>>(request, "partial_execution_targets").value_or(job.targets);
  job.graph = openGraph(compactJson(request["prompt"]), "The prompt", catalogue).graph;
  for (auto& [id, node] : job.graph.nodes) {
    if (node.type != "SaveImageWebsocket") continue;
    node.type = "PreviewImage";
    prompt.sentOverTheSocket.insert(id);
  }
  const ModelFolders folders({job.modelFolders.begin(), job.modelFolders.end()});
  const std::vector<Problem> problems = checkGraph(
      job.graph, catalogue, folders, ModelCatalogue::builtin(), job.targets, job.inputFolder);
  if (const auto error = std::ranges::find(problems, Severity::Error, &Problem::severity);
      error != problems.end())
    return refusal(400, "prompt_outputs_failed_validation", describeProblem(job.graph, *error),
                   nodeErrorsOf(problems, job.graph));

  Json extra = Json(fieldOf<Json::object_t>(request, "extra_data").value_or(Json::object_t()));
  // Any client can read the queue and the history.
  for (const char* secret : {"auth_token_comfy_org", "api_key_comfy_org"}) extra.erase(secret);
  if (!prompt.clientId.empty()) extra["client_id"] = prompt.clientId;
  prompt.given =
      formatted("{},{},{}", compactJson(request["prompt"]), compactJson(extra),
                compactJson(job.targets.empty() ? outputNodes(job.graph, catalogue) : job.targets));
  return prompt;
}

}  // namespace gesso::server
