#include "engine/node_api/node_call.h"

#include <algorithm>

#include "engine/graph/coerce.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/loops.h"
#include "engine/graph/socket_types.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/onednn/onednn_products.h"

namespace gesso {
namespace {

// A wire of any type gets past validation, so what it brings is checked here.
InputError wrongDatumError(const std::string& input, const Datum& datum, std::string_view wanted) {
  const std::string given = datum.literal       ? typeOfValue(*datum.literal)
                            : datum.isNothing() ? "nothing"
                                                : datum.type;
  return {input, badInput("This input takes {0}, but its link brings {1}. Connect a {0} output.",
                          describeType(wanted), given)};
}

void requireFinite(Datum& datum, std::string_view output) {
  std::erase_if(datum.tensors, [](const Tensor& tensor) { return !tensor.defined(); });
  if (!std::ranges::all_of(datum.tensors, ops::allFinite)) {
    throw runFailed(
        "Its {} has NaN or infinite values. Check its inputs for extreme numbers, and that the "
        "model is not damaged.",
        output);
  }
}

}  // namespace

NodeCall::NodeCall(const NodeSpec& spec, NodeInputs inputs)
    : spec_(spec), inputs_(std::move(inputs)), earlierRoundedProducts_(cpu::roundedProductCount()) {
  if (spec.traits.passes.empty()) result_.outputs.resize(spec.outputs.size());
  for (const InputSpec& input : spec.inputs) {
    if (!inputs_.data.contains(input.name)) continue;
    for (const Datum& item : items(input.name)) {
      approximations_.insert(item.approximations.begin(), item.approximations.end());
      hasApproximateValues_ |= item.literal && !item.approximations.empty();
    }
    if (input.kind == InputKind::Socket) continue;
    // Another choice may declare the same name with another range.
    if (const InputSpec* menu = menuOf(spec, input)) {
      const auto chosen = inputs_.values.find(menu->name);
      if (chosen == inputs_.values.end() || chosen->second != Value(input.shownFor)) continue;
    }
    const Datum& linked = datum(input.name);
    if (!linked.literal) throw wrongDatumError(input.name, linked, input.type);
    try {
      inputs_.values[input.name] = coerce(input, *linked.literal);
    } catch (const Error& error) {
      throw InputError(input.name, error);
    }
  }
}

NodeCall::~NodeCall() = default;

std::span<const Datum> NodeCall::items(const std::string& socket) const {
  const auto given = inputs_.data.find(socket);
  if (given == inputs_.data.end()) return {};
  return spec_.traits.takesLists ? std::span(given->second.items) : std::span(&given->second, 1);
}

bool NodeCall::has(const std::string& socket) const {
  const std::span<const Datum> given = items(socket);
  return !given.empty() && !given.front().isNothing();
}

const Datum& NodeCall::datum(const std::string& socket) const {
  if (const std::span<const Datum> given = items(socket); !given.empty()) return given.front();
  throw InputError(socket, badInput("It needs a value, and its link brings none."));
}

const Value& NodeCall::value(const std::string& input) const {
  const auto found = inputs_.values.find(input);
  if (found != inputs_.values.end()) return found->second;
  throw InputError(input, badInput("It needs a value, and its link brings none."));
}

const void* NodeCall::valueOf(const Datum& datum, const std::string& input, const char* type) {
  if (datum.type != type) throw wrongDatumError(input, datum, type);
  if (datum.value) return datum.value.get();
  throw InputError(input, badInput("The linked node gave no {}. Connect one that does.", type));
}

void NodeCall::store(std::string_view output, Datum datum) {
  if (std::ssize(datum.items) > mostIterations) {
    throw badInput("Its {} has {} items, and the limit for a list is {}. Make it shorter.", output,
                   datum.items.size(), mostIterations);
  }
  requireFinite(datum, output);
  for (Datum& item : datum.items) requireFinite(item, output);
  const auto declared = std::ranges::find(spec_.outputs, output, &OutputSpec::name);
  result_.outputs.at(declared - spec_.outputs.begin()) = std::move(datum);
}

void NodeCall::warn(const std::string& input, const std::string& message) {
  const Problem warning{.severity = Severity::Warning, .input = input, .message = message};
  if (std::ranges::find(result_.warnings, warning) == result_.warnings.end())
    result_.warnings.push_back(warning);
}

void NodeCall::note(const std::string& message) {
  result_.warnings.push_back({.severity = Severity::Note, .message = message});
}

void NodeCall::reportProgress(int step, int steps, std::vector<float> losses) {
  sendProgress(step, steps, std::move(losses));
}

Approximations NodeCall::approximations() const {
  Approximations all = approximations_;
  if (cpu::roundedProductCount() != earlierRoundedProducts_) all.insert({Approximation::bf16});
  return all;
}

// No approximation can have changed a number or a text that a dry run gives too.
NodeResult NodeCall::takeOutputs() {
  const Approximations taken = approximations();
  const bool marksValues = hasApproximateValues_ || spec_.traits.decides;
  for (Datum& output : result_.outputs) {
    if (!output.literal || marksValues) output.approximations = taken;
    for (Datum& item : output.items) {
      if (!item.literal || marksValues) item.approximations = taken;
    }
  }
  return std::move(result_);
}

}  // namespace gesso
