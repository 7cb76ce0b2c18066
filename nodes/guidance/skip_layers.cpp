#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <set>

#include "engine/models/patches/skipped_layers.h"
#include "nodes/guidance/guidance_nodes.h"

namespace gesso::nodes {
namespace {

using namespace guiding;

constexpr Input<Text> doubles{
    .name = "double_layers",
    .tooltip =
        "The blocks to leave out among those with separate weights for text and picture, from 0.",
    .initial = "7, 8, 9"};
constexpr Input<Text> singles{
    .name = "single_layers",
    .tooltip = "The same among the later blocks in which text and picture share their weights.",
    .initial = "7, 8, 9"};
constexpr Input<Text> layers{
    .name = "layers", .tooltip = "The blocks to leave out, counted from 0.", .initial = "7, 8, 9"};
constexpr Input<double> scale{
    .name = "scale",
    .tooltip = "How strongly to steer. Above 0, each of its steps runs the prompt once more.",
    .initial = 3,
    .range = {0, 10},
    .step = 0.1};
constexpr Input<double> start = startingAt(0.01);
constexpr Input<double> end = endingAt(0.15);
constexpr Input<double> fromTheStart = startingAt(0);
constexpr Input<double> toTheEnd = endingAt(1);
constexpr Input<double> rescaling{
    .name = "rescaling_scale",
    .tooltip = "How far to bring the result back to the prompt's own contrast.",
    .initial = 0,
    .range = {0, 10},
    .step = 0.01};

// Each run of digits, whatever lies between them.
std::set<std::size_t> numbersIn(std::string_view text) {
  std::set<std::size_t> numbers;
  for (const char* at = text.data(); at != text.data() + text.size();) {
    std::size_t number = std::numeric_limits<std::size_t>::max();
    const char* next = std::from_chars(at, text.data() + text.size(), number).ptr;
    if (next != at) numbers.insert(number);
    at = std::max(next, at + 1);
  }
  return numbers;
}

// Null if the lists are empty. As in ComfyUI, they may also name blocks that the model lacks.
std::shared_ptr<const SitePatch> skippedBlocks(const NodeCall& call, const char* node,
                                               const Input<Text>& doubleList,
                                               std::string_view singleList) {
  const std::array wanted{numbersIn(call.get(doubleList)), numbersIn(singleList)};
  if (wanted[0].empty() && wanted[1].empty()) return nullptr;
  const Denoiser& denoiser = *call.get(model).denoiser;
  std::array<std::size_t, 2> counts{};
  std::vector<std::size_t> blocks;
  for (const Site& site : denoiser.sites()) {
    const std::size_t kind = site.section == Site::Section::SingleStream ? 1 : 0;
    if (site.kind == Site::Kind::Block && wanted.at(kind).contains(counts.at(kind)++))
      blocks.push_back(site.index);
  }
  const bool namesNone = blocks.empty();
  auto patch = std::make_shared<const SkippedBlocks>(node, std::move(blocks));
  blaming(model, [&] { patch->requireSitesOf(denoiser); });
  if (namesNone) {
    throw InputError(doubleList.name,
                     badInput("This model has {} double and {} single layers, and the node names "
                              "none of them. They are counted from 0.",
                              counts[0], counts[1]));
  }
  return patch;
}

void steer(NodeCall& call, const char* node, const Input<Text>& doubleList,
           std::string_view singleList, double rescaled) {
  DiffusionModel result = call.get(model);
  const auto skipped = skippedBlocks(call, node, doubleList, singleList);
  if (skipped && call.get(scale) > 0) {
    const SamplerHooks::Contrast contrast{skipped, call.get(scale),
                                          levelsBetween(call, start, end)};
    addPatch<SkipLayerGuidance>(result, model, node, contrast, rescaled);
  }
  call.set(changed, std::move(result));
}

void ofAnyTransformer(RunContext& /*run*/, NodeCall& call) {
  steer(call, "SkipLayerGuidanceDiT", doubles, call.get(singles), call.get(rescaling));
}

void ofOneKindOfBlock(RunContext& /*run*/, NodeCall& call) {
  steer(call, "SkipLayerGuidanceSD3", layers, "", 0);
}

void inTheNegative(RunContext& /*run*/, NodeCall& call) {
  constexpr const char* node = "SkipLayerGuidanceDiTSimple";
  DiffusionModel result = call.get(model);
  if (const auto skipped = skippedBlocks(call, node, doubles, call.get(singles))) {
    if (result.sitePatches.find<SkipLayerNegative>() != nullptr)
      call.warn(model.name, "As in ComfyUI, this replaces the model's earlier node of this kind.");
    result.sitePatches.remove<SkipLayerNegative>();
    addPatch<SkipLayerNegative>(result, model, node, skipped,
                                levelsBetween(call, fromTheStart, toTheEnd));
  }
  call.set(changed, std::move(result));
}

}  // namespace

std::vector<NodeType> skipLayerNodes() {
  return {
      {{.id = "SkipLayerGuidanceDiT",
        .title = "Skip Layer Guidance",
        .summary = "Improves structure by steering away from an estimate made without some blocks.",
        .inputs = {model, doubles, singles, scale, start, end, rescaling},
        .outputs = {changed}},
       ofAnyTransformer},
      {{.id = "SkipLayerGuidanceSD3",
        .title = "Skip Layer Guidance (SD 3)",
        .summary = "Skip Layer Guidance for a model with one kind of block.",
        .inputs = {model, layers, scale, start, end},
        .outputs = {changed}},
       ofOneKindOfBlock},
      {{.id = "SkipLayerGuidanceDiTSimple",
        .title = "Skip Layer Guidance (Simple)",
        .summary = "Leaves some blocks out of the negative prompt's run, at no extra cost.",
        .inputs = {model, doubles, singles, fromTheStart, toTheEnd},
        .outputs = {changed}},
       inTheNegative},
  };
}

}  // namespace gesso::nodes
