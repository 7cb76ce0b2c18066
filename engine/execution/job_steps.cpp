#include "engine/execution/job_steps.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/graph/coerce.h"
#include "engine/graph/traversal.h"
#include "engine/library/input_folder.h"
#include "engine/models/model_files.h"

namespace gesso {
namespace {

void resolveInputs(JobStep& step, const Node& node, const ModelFolders& folders,
                   const Path& inputFolder, const std::map<NodeId, std::size_t>& stepOf,
                   const std::vector<JobStep>& steps) {
  ResultKeyBuilder key;
  key.add(node.type);
  for (const InputSpec& input : step.spec->inputs) {
    if (input.kind == InputKind::Text && !input.modelFolder.empty()) {
      for (const Path& file : folders.list(input.modelFolder).paths) key.add(fileStamp(file));
    }
    if (takesInputFolder(input.name)) {
      // A name that comes by a link is not known yet, and may be any.
      const auto name =
          node.link(input.name) ? Path(".") : confinedPath(node.value(input).toString());
      for (const auto& [file, path] :
           name ? filesUnder(inputFolder / *name) : std::map<std::string, Path>())
        key.add(file + fileStamp(path));
    }
    if (const Link* link = node.link(input.name)) {
      const std::size_t source = stepOf.at(link->node);
      step.sources[input.name] = {source, link->output};
      key.add(input.name);
      key.add(steps[source].key, link->output);
      continue;
    }
    if (input.kind == InputKind::Socket) continue;
    const Value& value = step.inputs.values[input.name] = coerce(input, node.value(input));
    key.add(value.toString());
    if (input.kind == InputKind::ModelName) {
      const Path& path = step.inputs.models[input.name] =
          folders.require(input.modelFolder, value.asText());
      // A model replaced under its old name is a new model.
      for (const Path& file : filesOfModel(path, /*withConfigs=*/true)) key.add(fileStamp(file));
    } else if (input.kind == InputKind::ImageName) {
      key.add(
          fileStamp(step.inputs.images[input.name] = requireImage(inputFolder, value.asText())));
    }
  }
  step.key = key.key();
}

}  // namespace

std::vector<JobStep> stepsOf(const Job& job, const NodeCatalogue& catalogue,
                             const ModelFolders& folders, ResultCache& cache) {
  const std::vector<NodeId> targets = !job.shared.empty()   ? job.shared
                                      : job.targets.empty() ? outputNodes(job.graph, catalogue)
                                                            : job.targets;
  std::vector<JobStep> steps;
  std::map<NodeId, std::size_t> stepOf;
  for (const NodeId& id : traverse(job.graph, targets).order) {
    const Node& node = job.graph.nodes.at(id);
    JobStep step{.id = id, .spec = catalogue.find(node.type)};
    resolveInputs(step, node, folders, job.inputFolder, stepOf, steps);
    stepOf[id] = steps.size();
    steps.push_back(std::move(step));
  }
  const std::set<NodeId> wanted(targets.begin(), targets.end());
  for (JobStep& step : std::views::reverse(steps)) {
    step.isShared = !job.shared.empty() && wanted.contains(step.id);
    if (!step.spec->isOutput && !step.isShared) step.result = cache.find(step.key);
    step.runs = !step.result && (step.readers > 0 || wanted.contains(step.id));
    if (!step.runs) continue;
    for (const auto& [input, source] : step.sources) ++steps[source.step].readers;
  }
  return steps;
}

NodeInputs inputsOf(const JobStep& step, const std::vector<JobStep>& steps) {
  NodeInputs inputs = step.inputs;
  for (const auto& [input, source] : step.sources)
    inputs.data[input] = steps[source.step].result->outputs.at(source.output);
  return inputs;
}

void releaseInputs(const JobStep& step, std::vector<JobStep>& steps) {
  for (const auto& [input, source] : step.sources) {
    if (--steps[source.step].readers == 0) steps[source.step].result.reset();
  }
}

}  // namespace gesso
