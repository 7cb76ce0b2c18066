#include "engine/execution/job_steps.h"

#include <algorithm>

#include "engine/execution/job_files.h"
#include "engine/graph/coerce.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/socket_types.h"

namespace gesso {
namespace {

std::string typedTextOf(const Value& value) {
  return formatted("{} {}", value.data().index(), value.toString());
}

void addToKey(ResultKeyBuilder& key, const ItemSource& source, const std::vector<JobStep>& steps) {
  if (!source.step) return key.add(source.literal ? typedTextOf(*source.literal) : "nothing");
  key.add(steps[*source.step].key, source.output);
  if (source.item) key.add(formatted("item {}", *source.item));
}

// An input of any type gets Python's None as a value. To any other it is no value at all.
Datum withNoneFor(const InputSpec& input, Datum datum) {
  const bool isNone = datum.isNothing() || datum.literal == Value();
  if (!isNone) return datum;
  return input.type == anyType ? Datum{.literal = Value()} : Datum();
}

Datum withoutData(const Datum& datum) {
  Datum outline{
      .literal = datum.literal, .approximations = datum.approximations, .type = datum.type};
  for (const Datum& item : datum.items) outline.items.push_back(withoutData(item));
  return outline;
}

bool hasOnlyLiterals(const Datum& datum) {
  return datum.type.empty() && std::ranges::all_of(datum.items, hasOnlyLiterals);
}

}  // namespace

void blame(JobContext& context, const JobStep& step) {
  context.current = step.id;
  context.currentPlace = step.place;
}

// Stored sampler states are found by these keys, so what goes into a plain graph's must not change.
void resolveInputs(JobStep& step, const Node& node, JobFiles& files,
                   const std::vector<JobStep>& steps) {
  ResultKeyBuilder key;
  key.add(node.type);
  const auto pathOf = [&](const FileName& name) {
    const NamedFiles& found = step.isProvisional ? files.find(name) : files.read(name);
    step.files.push_back(name);
    key.add(step.reads[name] = found.stamp());
    return found.path();
  };
  for (const InputSpec& input : step.spec->inputs) {
    if (!isChosen(*step.spec, input, node)) continue;
    const bool isLinked = node.link(input.name) != nullptr;
    // A name that comes by a link is not known yet, and may be any.
    if (input.role == Role::InputFolder)
      pathOf({FileName::inputFolder, isLinked ? "." : node.value(input).toString()});
    if (const auto given = step.sources.find(input.name); given != step.sources.end()) {
      key.add(input.name);
      if (given->second.size() != 1) key.add(formatted("list of {}", given->second.size()));
      for (const ItemSource& source : given->second) addToKey(key, source, steps);
    }
    if (isLinked || input.kind == InputKind::Socket) continue;
    const Value& value = step.inputs.values[input.name] = coerce(input, node.value(input));
    key.add(value.toString());
    if (input.kind == InputKind::ModelName) {
      step.inputs.models[input.name] = pathOf({input.modelFolder, value.asText()});
    } else if (input.kind == InputKind::ImageName && !value.asText().empty()) {
      step.inputs.images[input.name] = pathOf({FileName::input, value.asText()});
    }
  }
  step.key = key.key();
}

NodeInputs inputsOf(const JobStep& step,
                    const std::function<Datum(const InputSpec&, const ItemSource&)>& datumOf) {
  NodeInputs inputs = step.inputs;
  for (const auto& [name, sources] : step.sources) {
    const InputSpec& input = *step.spec->input(name);
    Datum list;
    for (const ItemSource& source : sources)
      list.items.push_back(withNoneFor(input, datumOf(input, source)));
    inputs.data[name] =
        step.spec->traits.takesLists ? std::move(list) : std::move(list.items.front());
  }
  return inputs;
}

NodeInputs inputsOf(const JobStep& step, const std::vector<JobStep>& steps) {
  return inputsOf(step, [&](const InputSpec& /*input*/, const ItemSource& source) {
    return itemOf(source, source.step ? steps[*source.step].result.get() : nullptr);
  });
}

Datum itemOf(const ItemSource& source, const NodeResult* result) {
  if (!source.step) return {.literal = source.literal};
  const Datum& output = result->outputs.at(source.output);
  if (!source.item) return output;
  if (*source.item < output.items.size()) return output.items[*source.item];
  throw runFailed(
      "A list that it reads is shorter than it was in the plan. The node that makes the list must "
      "declare that it decides its length.");
}

bool hasInputs(const JobStep& step, const std::vector<JobStep>& steps) {
  return std::ranges::all_of(step.sources, [&](const auto& input) {
    return std::ranges::all_of(input.second, [&](const ItemSource& source) {
      return !source.step || steps[*source.step].result != nullptr;
    });
  });
}

void inheritReads(JobStep& step, const std::vector<JobStep>& steps) {
  for (const std::size_t source : step.needs) {
    if (const auto& result = steps[source].result)
      step.reads.insert(result->reads.begin(), result->reads.end());
  }
}

void releaseInputs(const JobStep& step, std::vector<JobStep>& steps) {
  for (const std::size_t source : step.needs) {
    if (--steps[source].readers == 0) steps[source].result.reset();
  }
}

bool isLiteral(const NodeResult& result) {
  return std::ranges::all_of(result.outputs, hasOnlyLiterals);
}

std::shared_ptr<const NodeResult> outlineOf(const NodeResult& result) {
  NodeResult outline{.reads = result.reads};
  for (const Datum& output : result.outputs) outline.outputs.push_back(withoutData(output));
  return std::make_shared<const NodeResult>(std::move(outline));
}

}  // namespace gesso
