#include "engine/execution/unrolling.h"

#include <algorithm>
#include <ranges>

#include "engine/core/text.h"
#include "engine/execution/job_call.h"
#include "engine/execution/step_list.h"
#include "engine/execution/wires.h"
#include "engine/graph/coerce.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/loops.h"
#include "engine/graph/socket_types.h"
#include "engine/graph/switches.h"
#include "engine/graph/traversal.h"

namespace gesso {
namespace {

// Of each loop around a node, outermost first.
using Iterations = std::vector<std::size_t>;

// A node that is needed, in one iteration of each loop around it.
struct Demand {
  NodeId node;
  Iterations iterations;
  bool isProvisional = false;  // It is needed only if a node decides so.
};

// A node's calls, or for one that only routes, its wires.
struct Expansion {
  std::vector<std::size_t> calls;
  std::map<int, Wire> wires;  // By output. Those of calls are filled in when they are first read.
  bool isFaulty = false;      // It is in a branch that would fail if it were chosen.
};

std::string placeOf(const Iterations& iterations, std::optional<std::size_t> item = {}) {
  std::string place;
  for (const std::size_t iteration : iterations)
    place += formatted("{}{}", place.empty() ? "iteration " : ".", iteration + 1);
  if (item) place += formatted("{}item {}", place.empty() ? "" : ", ", *item + 1);
  return place;
}

bool mayCarryLiteral(const InputSpec& input) {
  return input.kind != InputKind::Socket ||
         std::ranges::any_of(std::array{"INT", "FLOAT", "BOOLEAN", "STRING"},
                             [&](const char* type) { return typeFits(type, input.type); });
}

class Unroller {
 public:
  Unroller(WorkerState& worker, JobContext& context, const Job& job, const CallRecords& records,
           const UnrollSettings& settings)
      : worker_(worker),
        context_(context),
        job_(job),
        settings_(settings),
        loops_(findLoops(job.graph, context.catalogue)),
        steps_(worker, context, records, settings.stop) {
    for (std::size_t i = 0; i < job.shared.size(); ++i)
      sharedTurns_[{job.shared[i], job.sharedPlaces.at(i)}] = i;
    for (const NodeId& target : targetsOf(job, context.catalogue)) addTarget(target);
  }

  // Nothing if the calls in `lost` are to be forgotten first.
  std::optional<Segment> run(std::vector<CallId>& lost) {
    reachTargets(noLoop, {}, /*isProvisional=*/false);
    requireSharedCalls();
    steps_.chooseSteps();
    lost = steps_.lostDecisions();
    if (!lost.empty()) return std::nullopt;
    if (settings_.findsLinkedSizes) findLinkedSizes();
    Segment segment = steps_.take();
    segment.scenarios = scenarios_;
    segment.remarks = std::move(remarks_);
    // Provisional steps must stay behind the nodes that they wait for.
    if (segment.decidedBy.empty()) orderByTurns(segment.steps, turnsOf(segment.steps));
    return segment;
  }

 private:
  // A target inside a loop is reached by going through the loop.
  void addTarget(const NodeId& target) {
    if (!targets_.insert(target).second) return;
    int loop = loops_.around(target);
    dutiesByLoop_[loop].push_back(target);
    for (; loop != noLoop && enteredLoops_.insert(loop).second; loop = loops_.all[loop].outer)
      dutiesByLoop_[loops_.all[loop].outer].push_back(loops_.all[loop].end);
  }

  void reachTargets(int loop, const Iterations& iterations, bool isProvisional) {
    for (const NodeId& id : dutiesByLoop_[loop]) {
      const Demand demand{id, iterations, isProvisional};
      expand(demand);
      const Expansion& expansion = expansions_.at({id, iterations});
      if (!targets_.contains(id) || expansion.isFaulty) continue;
      for (const std::size_t call : expansion.calls) steps_[call].isWanted = true;
      if (routesOnly(specOf(id))) want(expansion.wires.at(0));
      if (expansion.calls.empty() && specOf(id).isOutput)
        remark(id, "It did not run, since a list that it reads is empty.");
    }
  }

  void want(const Wire& wire) {
    for (const ItemSource& item : wire) {
      if (item.step) steps_[*item.step].isWanted = true;
    }
  }

  void remark(const NodeId& id, const char* message) {
    const Problem warning{.severity = Severity::Warning, .node = id, .message = message};
    if (std::ranges::count(remarks_, warning) == 0) remarks_.push_back(warning);
  }

  const NodeSpec& specOf(const NodeId& id) const {
    return worker_.registry.type(job_.graph.nodes.at(id).type).spec;
  }
  static bool routesOnly(const NodeSpec& spec) {
    return spec.isSwitch() || spec.traits.loop == LoopPart::End;
  }

  // With its own stack, since a chain of nodes may be longer than the call stack. An attempt that
  // lacks an input names it in `missing_`, and is made again once that has been expanded.
  void expand(const Demand& root) {
    for (std::vector<Demand> stack{root}; !stack.empty();) {
      if (settings_.stop.stop_requested()) throw Cancelled();
      const Demand demand = stack.back();
      if (expansions_.contains({demand.node, demand.iterations})) {
        stack.pop_back();
      } else if (std::optional<Expansion> expansion = attempt(demand)) {
        if (!demand.iterations.empty()) count(demand.node, 1, 0);
        expansions_.emplace(std::pair(demand.node, demand.iterations), std::move(*expansion));
      } else {
        if (stack.size() > job_.graph.nodes.size()) throw std::logic_error("links form a cycle");
        stack.push_back(missing_);
      }
    }
  }

  std::optional<Expansion> attempt(const Demand& demand) {
    if (const auto fault = context_.branchFaults.find(demand.node);
        fault != context_.branchFaults.end()) {
      blameNode(demand);
      if (!demand.isProvisional) throw BranchFault(fault->second);
      return Expansion{.isFaulty = true};
    }
    const NodeSpec& spec = specOf(demand.node);
    if (spec.isSwitch()) return attemptSwitch(demand, spec);
    if (spec.traits.loop == LoopPart::End) return attemptLoop(demand, spec);
    return attemptCalls(demand, spec);
  }

  void blameNode(const Demand& demand) {
    context_.current = demand.node;
    context_.currentPlace = placeOf(demand.iterations);
  }

  // Lists and loops multiply, so a small graph can ask for any amount.
  void count(const NodeId& id, std::size_t calls, std::size_t items) {
    constexpr std::size_t mostItems = 20 * mostRepeatedCalls;
    callCount_ += calls;
    itemCount_ += items;
    if (callCount_ <= mostRepeatedCalls && itemCount_ <= mostItems) return;
    blameNode({id});
    throw badInput(
        "With its lists and loops written out, the graph passes the limit of {} calls of nodes, or "
        "{} items on wires. Make them shorter, or use a batch of jobs.",
        mostRepeatedCalls, mostItems);
  }

  Demand sourceOf(const Link& link, const Demand& reader) const {
    const int loop = loops_.around(link.node);
    const std::ptrdiff_t depth = loop == noLoop ? 0 : loops_.all[loop].depth;
    if (depth > std::ssize(reader.iterations)) throw std::logic_error("a link leaves its loop");
    return {link.node,
            {reader.iterations.begin(), reader.iterations.begin() + depth},
            reader.isProvisional};
  }

  // Whether what feeds `input` has been expanded.
  bool isReady(const Demand& reader, const std::string& input) {
    const Link* link = job_.graph.nodes.at(reader.node).link(input);
    if (link == nullptr) return true;
    missing_ = sourceOf(*link, reader);
    return expansions_.contains({missing_.node, missing_.iterations});
  }

  // Of an input that isReady(). One that is not connected carries nothing, or its default.
  Wire wireInto(const Demand& reader, const InputSpec& input) {
    const Node& node = job_.graph.nodes.at(reader.node);
    if (const Link* link = node.link(input.name))
      return wireFrom(sourceOf(*link, reader), link->output);
    if (input.kind == InputKind::Socket && !node.inputs.contains(input.name)) return {ItemSource()};
    return {{.literal = coerce(input, node.value(input))}};
  }

  // The same, for an input that may not be ready.
  Wire expandedInto(const Demand& reader, const InputSpec& input) {
    if (!isReady(reader, input.name)) expand(Demand(missing_));
    return wireInto(reader, input);
  }

  Wire wireFrom(const Demand& source, int output) {
    Expansion& expansion = expansions_.at({source.node, source.iterations});
    if (expansion.isFaulty) return {{.certainty = ItemSource::Certainty::Faulty}};
    if (!expansion.wires.contains(output)) {
      const bool isList = specOf(source.node).outputs.at(output).isList;
      expansion.wires[output] =
          isList ? joinedLists(expansion.calls, output) : itemOfEach(expansion.calls, output);
    }
    const Wire& wire = expansion.wires.at(output);
    if (wire.size() > 1) count(source.node, 0, wire.size());
    return wire;
  }

  Wire itemOfEach(const std::vector<std::size_t>& calls, int output) {
    Wire wire;
    for (const std::size_t call : calls) {
      wire.push_back({.step = call, .output = output});
      if (steps_.isUndecided(call)) wire.back().certainty = ItemSource::Certainty::Provisional;
    }
    return wire;
  }

  Wire joinedLists(const std::vector<std::size_t>& calls, int output) {
    Wire wire;
    bool isUndecided = false;
    for (const std::size_t call : calls) {
      const bool isOpen = steps_.isUndecided(call);
      const NodeResult* result = steps_.consult(call);
      const std::size_t length = result != nullptr ? result->outputs.at(output).items.size() : 0;
      for (std::size_t item = 0; item < length; ++item)
        wire.push_back({.step = call, .output = output, .item = item});
      if (length == 0 && (isOpen || result == nullptr))
        wire.push_back(
            {.step = call, .output = output, .certainty = ItemSource::Certainty::Unknown});
      isUndecided = isUndecided || isOpen || result == nullptr;
      count(steps_[call].id, 0, length);
    }
    if (isUndecided) makeProvisional(wire);
    return wire;
  }

  // The links that a node reads, and the values in its sockets. Nothing if one is not ready.
  std::optional<Wires> wiresInto(const Demand& demand, const NodeSpec& spec,
                                 const std::function<bool(const InputSpec&)>& isRead) {
    const Node& node = job_.graph.nodes.at(demand.node);
    std::vector<const InputSpec*> inputs;
    for (const auto& [name, binding] : node.inputs) {
      const InputSpec* input = inputOf(spec, name, node);
      if (input == nullptr || !isChosen(spec, *input, node) || !isRead(*input)) continue;
      if (!isReady(demand, name)) return std::nullopt;
      if (input->kind == InputKind::Socket || node.link(name) != nullptr) inputs.push_back(input);
    }
    Wires wires;
    for (const InputSpec* input : inputs) wires[input->name] = wireInto(demand, *input);
    return wires;
  }

  std::optional<Expansion> attemptCalls(const Demand& demand, const NodeSpec& spec) {
    const std::optional<Wires> wires = neededWires(demand, spec);
    if (!wires) return std::nullopt;
    if (demand.isProvisional && !targets_.contains(demand.node) &&
        std::ranges::any_of(*wires | std::views::values, isFaulty))
      return Expansion{.isFaulty = true};
    const std::size_t calls = spec.traits.takesLists ? 1 : callCountFor(*wires);
    if (calls > 1) count(demand.node, calls, 0);
    Expansion expansion;
    for (std::size_t i = 0; i < calls; ++i) {
      JobStep step = stepFor(demand, spec, *wires, calls > 1 ? std::optional(i) : std::nullopt);
      step.isShared = sharedTurns_.contains(step.call());
      expansion.calls.push_back(steps_.add(std::move(step), job_.graph.nodes.at(demand.node)));
      if (demand.iterations.empty()) itemNumbers_[expansion.calls.back()] = i;
    }
    return expansion;
  }

  static JobStep stepFor(const Demand& demand, const NodeSpec& spec, const Wires& wires,
                         std::optional<std::size_t> item) {
    return {.id = demand.node,
            .place = placeOf(demand.iterations, item),
            .spec = &spec,
            .sources = spec.traits.takesLists ? wires : itemsFor(wires, item.value_or(0)),
            .isProvisional = demand.isProvisional};
  }

  // With those of the lazy inputs that the node asks for. While that is undecided it gets them all.
  std::optional<Wires> neededWires(const Demand& demand, const NodeSpec& spec) {
    const bool asks = worker_.registry.type(spec.id).neededInputs != nullptr;
    const auto isOwn = [&](const InputSpec& input) {
      return spec.traits.loop != LoopPart::Start || input.role != Role::Carried;
    };
    for (std::set<std::string> asked;;) {
      std::optional<Wires> wires = wiresInto(demand, spec, [&](const InputSpec& input) {
        return isOwn(input) && (!asks || !input.isLazy || asked.contains(input.name));
      });
      if (!wires || !asks) return wires;
      const std::size_t before = asked.size();
      if (!ask(demand, spec, *wires, asked))
        return wiresInto({demand.node, demand.iterations, /*isProvisional=*/true}, spec, isOwn);
      if (asked.size() == before) return wires;
    }
  }

  // Adds the inputs that any of the node's calls needs. False if that is undecided.
  bool ask(const Demand& demand, const NodeSpec& spec, const Wires& wires,
           std::set<std::string>& asked) {
    const auto isUndecided = [&](const auto& entry) {
      return mayCarryLiteral(*spec.input(entry.first)) && !isCertain(entry.second);
    };
    if (std::ranges::any_of(wires, isUndecided)) return false;
    const std::size_t calls = spec.traits.takesLists ? 1 : callCountFor(wires);
    for (std::size_t i = 0; i < calls; ++i) {
      JobStep step = stepFor(demand, spec, wires, calls > 1 ? std::optional(i) : std::nullopt);
      step.isProvisional = true;  // So that its files do not count as read yet.
      resolveInputs(step, job_.graph.nodes.at(demand.node), *context_.files, steps_.all());
      NodeInputs inputs = inputsOf(step, [&](const InputSpec& input, const ItemSource& source) {
        const Datum opaque{.type = input.type};
        const Datum known =
            mayCarryLiteral(input) ? steps_.consult(source).value_or(opaque) : opaque;
        return Datum{.literal = known.literal, .type = known.type};
      });
      blame(context_, step);
      const JobCall call(context_, step, std::move(inputs), "");
      for (std::string& name : worker_.registry.type(spec.id).neededInputs(call))
        asked.insert(std::move(name));
    }
    return true;
  }

  // Nothing if it is undecided.
  std::optional<Value> valueOf(const Demand& reader, const InputSpec& input,
                               const ItemSource& source) {
    const std::optional<Datum> datum = source.isCertain() ? steps_.consult(source) : std::nullopt;
    if (!datum) return std::nullopt;
    blameNode(reader);
    try {
      if (datum->literal) return coerce(input, *datum->literal);
      throw badInput("This input takes {0}, and its link brings none. Connect a {0} output.",
                     describeType(input.type));
    } catch (const Error& error) {
      throw InputError(input.name, error);
    }
  }

  static void noteChooser(ItemSource& item, const ItemSource& selector) {
    if (selector.step) item.chosenBy.push_back(*selector.step);
    item.chosenBy.insert(item.chosenBy.end(), selector.chosenBy.begin(), selector.chosenBy.end());
    std::ranges::sort(item.chosenBy);
    item.chosenBy.erase(std::ranges::unique(item.chosenBy).begin(), item.chosenBy.end());
  }

  std::optional<Expansion> attemptSwitch(const Demand& demand, const NodeSpec& spec) {
    const InputSpec& selectorInput = *spec.input(spec.traits.selector);
    if (!isReady(demand, selectorInput.name)) return std::nullopt;
    const Wire selector = wireInto(demand, selectorInput);
    if (demand.isProvisional && isFaulty(selector)) return Expansion{.isFaulty = true};
    std::vector<const InputSpec*> picks;
    for (const ItemSource& item : selector) {
      const std::optional<Value> value = valueOf(demand, selectorInput, item);
      if (!value) return attemptUndecidedSwitch(demand, spec, selector);
      picks.push_back(chosenBranch(spec, job_.graph.nodes.at(demand.node), *value));
    }
    std::optional<Wires> wires = wiresInto(demand, spec, [&](const InputSpec& input) {
      return std::ranges::find(picks, &input) != picks.end();
    });
    if (!wires) return std::nullopt;
    (*wires)[selectorInput.name] = selector;
    Wire output;
    for (std::size_t i = 0, length = callCountFor(*wires); i < length; ++i) {
      const InputSpec* pick = picks[std::min(i, picks.size() - 1)];
      const auto branch = pick != nullptr ? wires->find(pick->name) : wires->end();
      if (branch != wires->end()) {
        output.push_back(itemFor(branch->second, i));
      } else {
        output.push_back(pick != nullptr ? wireInto(demand, *pick).front() : ItemSource());
      }
      noteChooser(output.back(), itemFor(selector, i));
    }
    if (!isCertain(output)) makeProvisional(output);
    return Expansion{.wires = {{0, std::move(output)}}};
  }

  // Every branch is planned, and the scenario says which the rest of the job is planned with.
  std::optional<Expansion> attemptUndecidedSwitch(const Demand& demand, const NodeSpec& spec,
                                                  const Wire& selector) {
    const std::optional<Wires> wires = wiresInto(
        {demand.node, demand.iterations, /*isProvisional=*/true}, spec, &InputSpec::isLazy);
    if (!wires) return std::nullopt;
    want(selector);
    std::vector<const Wire*> branches;
    for (const Wire& wire : *wires | std::views::values) {
      if (!isFaulty(wire)) branches.push_back(&wire);
    }
    Wire output;
    if (!branches.empty()) {
      const Link* chooser = job_.graph.nodes.at(demand.node).link(spec.traits.selector);
      const Wire& branch = *branches[choiceAmong(branches.size(), *chooser)];
      for (std::size_t i = 0; !branch.empty() && i < std::max(branch.size(), selector.size()); ++i)
        output.push_back(itemFor(branch, i));
    }
    makeProvisional(output);
    // What any branch reads must outlive this segment.
    for (const Wire* branch : branches) {
      for (const ItemSource& item : *branch) {
        if (item.step && !steps_[*item.step].isProvisional)
          output.front().chosenBy.push_back(*item.step);
        if (item.step && steps_[*item.step].isProvisional) steps_[*item.step].isWanted = true;
      }
    }
    return Expansion{.wires = {{0, std::move(output)}}};
  }

  // The scenario is a number with a digit for each selector. Switches that share one fall alike.
  std::size_t choiceAmong(std::size_t branches, const Link& selector) {
    const auto [digit, isNew] =
        digits_.try_emplace({selector.node, selector.output, branches}, scenarios_);
    if (isNew) scenarios_ = std::min(scenarios_ * branches, mostScenarios + 1);
    return settings_.scenario / digit->second % branches;
  }

  std::optional<Expansion> attemptLoop(const Demand& end, const NodeSpec& endSpec) {
    const auto loop =
        static_cast<int>(std::ranges::find(loops_.all, end.node, &Loop::end) - loops_.all.begin());
    const Demand start{loops_.all.at(loop).start, end.iterations, end.isProvisional};
    // At the outer loop's depth, the start stands for its one call.
    if (!expansions_.contains({start.node, start.iterations})) {
      missing_ = start;
      return std::nullopt;
    }
    const std::vector<std::size_t> calls = expansions_.at({start.node, start.iterations}).calls;
    if (calls.empty()) return Expansion{.isFaulty = true};
    const NodeSpec& startSpec = specOf(start.node);
    const InputSpec* firstValue = startSpec.input(Role::Carried);
    Wire carried = firstValue != nullptr ? expandedInto(start, *firstValue) : Wire{ItemSource()};
    const std::size_t call = calls.front();
    const NodeResult* lists = steps_.consult(call);
    const bool isUndecided = steps_.isUndecided(call) || lists == nullptr;
    const std::size_t known = lists != nullptr ? lists->outputs.front().items.size() : 0;
    const std::size_t iterations = isUndecided ? std::max<std::size_t>(known, 1) : known;
    if (iterations == 0) remark(start.node, "The loop has no iterations, so nothing in it ran.");

    Wire gathered;
    for (std::size_t i = 0; i < iterations; ++i) {
      Demand inside{end.node, end.iterations, end.isProvisional || isUndecided};
      inside.iterations.push_back(i);
      count(start.node, 1, 0);
      expansions_[{start.node, inside.iterations}] =
          iterationOf(call, i < known ? lists : nullptr, i, carried, isUndecided);
      reachTargets(loop, inside.iterations, inside.isProvisional);
      endIteration(inside, endSpec, /*mayGoOn=*/i + 1 < iterations || isUndecided,
                   /*mayBeLast=*/i + 1 == iterations, carried, gathered);
    }
    if (isUndecided || !isCertain(gathered)) makeProvisional(gathered);
    return Expansion{.wires = {{0, std::move(gathered)}}};
  }

  // What a loop's start gives in one iteration. `lists` is its result, if that is known.
  Expansion iterationOf(std::size_t call, const NodeResult* lists, std::size_t iteration,
                        const Wire& carried, bool isUndecided) {
    Expansion expansion;
    const std::vector<OutputSpec>& outputs = steps_[call].spec->outputs;
    for (int output = 0; output < std::ssize(outputs); ++output) {
      Wire& wire = expansion.wires[output];
      if (outputs[output].role == Role::Carried) {
        wire = carried;
      } else if (lists == nullptr) {
        wire = {{.step = call, .certainty = ItemSource::Certainty::Unknown}};
      } else if (const std::vector<Datum>& items = lists->outputs[output].items;
                 iteration >= items.size()) {
        wire = {ItemSource()};
      } else if (items[iteration].literal && items[iteration].approximations.empty()) {
        // Known by its value, so that a longer loop finds the shorter one's results in the cache.
        wire = {{.literal = items[iteration].literal, .chosenBy = {call}}};
      } else {
        wire = {{.step = call, .output = output, .item = iteration}};
      }
      if (isUndecided) makeProvisional(wire);
    }
    return expansion;
  }

  void endIteration(const Demand& inside, const NodeSpec& spec, bool mayGoOn, bool mayBeLast,
                    Wire& carried, Wire& gathered) {
    const Node& node = job_.graph.nodes.at(inside.node);
    std::optional<Value> accumulates = Value(false);
    if (const InputSpec* flag = spec.input(Role::Accumulates)) {
      const Wire wire = expandedInto(inside, *flag);
      if (!wire.empty()) accumulates = valueOf(inside, *flag, wire.front());
    }
    for (const InputSpec& input : spec.inputs) {
      if (input.kind != InputKind::Socket || !node.inputs.contains(input.name)) continue;
      if (input.role == Role::Carried) {
        if (mayGoOn) carried = expandedInto(inside, input);
      } else if (input.role != Role::Gathered) {
        want(expandedInto(inside, input));
      } else if (accumulates != Value(false) || mayBeLast) {
        Wire part = expandedInto(inside, input);
        if (!accumulates) makeProvisional(part);
        gathered.insert(gathered.end(), part.begin(), part.end());
      }
    }
  }

  // If this rank cannot tell which call rank 0 means, the job runs on that one alone.
  void requireSharedCalls() {
    const auto isFound = [](const JobStep& step) { return step.isShared && !step.isProvisional; };
    if (std::cmp_equal(std::ranges::count_if(steps_.all(), isFound), sharedTurns_.size())) return;
    throw runFailed("What it is to sample depends on a result that only the first device has.");
  }

  void findLinkedSizes() {
    for (std::size_t i = 0; i < steps_.all().size(); ++i) {
      JobStep& step = steps_[i];
      for (const Role role : {Role::Width, Role::Height, Role::BatchSize}) {
        const InputSpec* input = step.spec->input(role);
        const auto linked = input != nullptr ? step.sources.find(input->name) : step.sources.end();
        if (linked == step.sources.end() || linked->second.empty()) continue;
        if (auto size = valueOf({step.id}, *input, linked->second.front()))
          step.inputs.values[input->name] = std::move(*size);
      }
    }
  }

  // A list goes through the graph a few items at a time. One at a time would swap models for each,
  // and all at once would hold every picture in memory before the first is saved.
  std::map<std::size_t, std::size_t> turnsOf(const std::vector<JobStep>& steps) {
    constexpr std::size_t itemsInTurn = 8;
    std::map<std::size_t, std::size_t> turns;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const JobStep& step = steps[i];
      if (step.isShared) turns[i] = sharedTurns_.at(step.call());
      if (step.isWanted && sharedTurns_.empty()) turns[i] = itemNumbers_[i] / itemsInTurn;
    }
    return turns;
  }

  WorkerState& worker_;
  JobContext& context_;
  const Job& job_;
  const UnrollSettings& settings_;
  Loops loops_;
  StepList steps_;
  std::set<NodeId> targets_;
  std::set<int> enteredLoops_;
  // The targets right inside each loop, and the ends of the loops there that hold more.
  std::map<int, std::vector<NodeId>> dutiesByLoop_;
  std::map<CallId, std::size_t> sharedTurns_;
  std::map<std::pair<NodeId, Iterations>, Expansion> expansions_;
  Demand missing_;
  std::map<std::size_t, std::size_t> itemNumbers_;  // Of the steps outside loops.
  std::map<std::tuple<NodeId, int, std::size_t>, std::size_t> digits_;  // Each one's place value.
  std::size_t scenarios_ = 1;
  std::size_t callCount_ = 0;
  std::size_t itemCount_ = 0;
  std::vector<Problem> remarks_;
};

}  // namespace

std::vector<NodeId> targetsOf(const Job& job, const NodeCatalogue& catalogue) {
  if (!job.shared.empty()) return job.shared;
  return job.targets.empty() ? outputNodes(job.graph, catalogue) : job.targets;
}

Segment unroll(WorkerState& worker, JobContext& context, const Job& job, const CallRecords& records,
               const UnrollSettings& settings) {
  std::vector<CallId> lost;
  if (auto segment = Unroller(worker, context, job, records, settings).run(lost))
    return std::move(*segment);
  CallRecords fewer = records;
  for (const CallId& call : lost) fewer.erase(call);
  return unroll(worker, context, job, fewer, settings);
}

}  // namespace gesso
