#include <algorithm>

#include "engine/graph/growing_inputs.h"
#include "engine/graph/loops.h"
#include "engine/node_api/gesso_only.h"
#include "nodes/common_inputs/dependent_input.h"
#include "nodes/logic/any_sockets.h"
#include "nodes/logic/logic_nodes.h"

// Lists of any type, and loops.
namespace gesso::nodes {
namespace {

constexpr Range anyInt{-INT32_MAX, INT32_MAX};

constexpr Input<Datum> listPart{.name = "input",
                                .tooltip = "An item or a list, of any type. There may be 50."};
constexpr Output<Datum> joinedList{
    .name = "list", .tooltip = "The nodes that read it run once for each item.", .isList = true};

void createList(RunContext& /*run*/, NodeCall& call) {
  std::vector<Datum> items;
  for (const std::string& socket : connectedSockets(call, "inputs"))
    std::ranges::copy(call.items(socket), std::back_inserter(items));
  call.setList(joinedList, std::move(items));
}

constexpr Input<Datum> wholeList{.name = "list", .tooltip = "The list."};
constexpr Input<int> itemIndex{.name = "index",
                               .tooltip = "Counting from 0, or back from -1 for the last.",
                               .initial = 0,
                               .range = anyInt};
constexpr Output<Datum> oneItem{.name = "item", .tooltip = "The item at that place."};

void takeItem(RunContext& /*run*/, NodeCall& call) {
  const std::span<const Datum> items = call.items(wholeList.name);
  const std::int64_t count = std::ssize(items);
  const int index = call.get(itemIndex);
  if (count == 0)
    throw InputError(wholeList.name, badInput("The list is empty. Give it at least one item."));
  if (index < -count || index >= count) {
    throw InputError(itemIndex.name, badInput("{} is outside the list. Use an index from {} to {}.",
                                              index, -count, count - 1));
  }
  call.set(oneItem, items[index < 0 ? index + count : index]);
}

constexpr Input<Choice> loopMode{
    .name = "mode",
    .tooltip = "Whether it counts from 0, counts as you say, or goes through a list.",
    .among = "simple|For|List"};
constexpr Input<int> iterationCount{.name = "mode.num_iterations",
                                    .tooltip = "How many times the loop runs.",
                                    .initial = 4,
                                    .range = {0, mostIterations}};
constexpr Input<int> firstIndex{.name = "mode.start_iteration_index",
                                .tooltip = "The first index.",
                                .initial = 0,
                                .range = anyInt};
constexpr Input<int> endIndex{.name = "mode.max_iteration",
                              .tooltip = "The index to stop before.",
                              .initial = 4,
                              .range = anyInt};
constexpr Input<int> indexStep{.name = "mode.step",
                               .tooltip = "What each iteration adds to the index.",
                               .initial = 1,
                               .range = {1, INT32_MAX}};
constexpr Input<Datum> loopList{.name = "mode.list", .tooltip = "The loop runs for each item."};
constexpr Input<bool> cachesIterations{
    .name = "cache_iterations",
    .tooltip = "For ComfyUI. Gesso reuses any result whose inputs are the same, either way.",
    .role = Role::Costless};
constexpr Input<Datum> firstCarried{.name = "initial_iteration_value",
                                    .tooltip = "current_iteration_value in the first iteration.",
                                    .optional = true,
                                    .role = Role::Carried};
constexpr Output<int> iterationIndex{.name = "iteration_index", .tooltip = "The index."};
constexpr Output<bool> isFirst{.name = "is_first", .tooltip = "True in the first iteration."};
constexpr Output<bool> isLast{.name = "is_last", .tooltip = "True in the last iteration."};
constexpr Output<Datum> listItem{.name = "list_item",
                                 .tooltip = "The list's item. Nothing in the other modes."};
constexpr Output<Datum> currentCarried{
    .name = "current_iteration_value",
    .tooltip = "What the iteration before gave as next_iteration_value.",
    .role = Role::Carried};

void startLoop(RunContext& /*run*/, NodeCall& call) {
  const std::string& mode = call.get(loopMode);
  std::vector<Datum> items = mode == "List" ? call.getList(loopList) : std::vector<Datum>();
  const std::int64_t first = mode == "For" ? call.get(firstIndex) : 0;
  const std::int64_t step = mode == "For" ? call.get(indexStep) : 1;
  const std::int64_t end = mode == "List"  ? std::ssize(items)
                           : mode == "For" ? call.get(endIndex)
                                           : call.get(iterationCount);
  if (const std::int64_t count = (end - first + step - 1) / step; count > mostIterations) {
    throw InputError(endIndex.name,
                     badInput("The loop would run {} times, and the limit is {}. Stop it sooner.",
                              count, mostIterations));
  }
  std::vector<Value> indices;
  std::vector<Value> firsts;
  std::vector<Value> lasts;
  for (std::int64_t index = first; index < end; index += step) {
    indices.emplace_back(index);
    firsts.emplace_back(index == first);
    lasts.emplace_back(index + step >= end);
  }
  call.setList(iterationIndex, std::move(indices));
  call.setList(isFirst, std::move(firsts));
  call.setList(isLast, std::move(lasts));
  call.setList(listItem, std::move(items));
}

NodeType loopStart() {
  const InputSpec outerIndex{
      .name = "parent_iteration",
      .type = "INT",
      .tooltip = "Another loop's iteration_index, which puts this loop inside that one.",
      .optional = true};
  return {{.id = "StartLoop",
           .title = "Start Loop",
           .summary = "Repeats the nodes between itself and an End Loop.",
           .inputs = {loopMode, shownFor("simple", iterationCount), shownFor("For", firstIndex),
                      shownFor("For", endIndex), shownFor("For", indexStep),
                      shownFor("List", matching<InputSpec>(loopList, "list_item")),
                      gessoOnly(cachesIterations), outerIndex,
                      matching<InputSpec>(firstCarried, "carried_value")},
           .outputs = {iterationIndex, isFirst, isLast, matching<OutputSpec>(listItem, "list_item"),
                       matching<OutputSpec>(currentCarried, "carried_value")},
           .traits = {.takesLists = true, .loop = LoopPart::Start}},
          startLoop};
}

NodeType loopEnd() {
  constexpr Input<Datum> gathered{.name = "output_value",
                                  .tooltip = "An iteration's result.",
                                  .optional = true,
                                  .role = Role::Gathered};
  constexpr Input<Datum> nextCarried{.name = "next_iteration_value",
                                     .tooltip = "current_iteration_value in the next iteration.",
                                     .optional = true,
                                     .role = Role::Carried};
  constexpr Input<bool> accumulates{.name = "accumulate",
                                    .tooltip = "Gives every iteration's result, not only the last.",
                                    .role = Role::Accumulates};
  constexpr Input<Datum> alsoRun{
      .name = "termination",
      .tooltip = "A node that is to run in every iteration, such as a preview. There may be 50.",
      .optional = true};
  constexpr Output<Datum> results{.name = "outputs", .tooltip = "The results.", .isList = true};
  std::vector<InputSpec> inputs = numberedInputs(alsoRun, "terminations.termination");
  inputs.insert(inputs.begin(),
                {matching<InputSpec>(gathered, "output_value"), nextCarried, accumulates});
  return {{.id = "EndLoop",
           .title = "End Loop",
           .summary = "Ends a loop, and gathers its results as a list.",
           .inputs = std::move(inputs),
           .outputs = {matching<OutputSpec>(results, "output_value")},
           .traits = {.takesLists = true, .loop = LoopPart::End}}};
}

}  // namespace

std::vector<NodeType> listNodes() {
  return {{{.id = "CreateList",
            .title = "Create List",
            .summary = "Joins items and lists into one list, to run what follows for each item.",
            .inputs = numberedInputs(listPart, "inputs.input"),
            .outputs = {joinedList},
            .traits = {.takesLists = true}},
           createList},
          {{.id = "GetItemFromList",
            .title = "Get Item From List",
            .summary = "Takes one item out of a list.",
            .inputs = {wholeList, itemIndex},
            .outputs = {oneItem},
            .traits = {.takesLists = true}},
           takeItem},
          loopStart(),
          loopEnd()};
}

}  // namespace gesso::nodes
