#include "engine/models/editing/merge.h"

#include "engine/models/encoders/text_encoder.h"
#include "engine/sampling/diffusion_model.h"
#include "nodes/merging/merging_nodes.h"

namespace gesso::nodes {
namespace {

template <typename Model>
struct Sockets {
  Input<Model> first;
  Input<Model> second;
  Output<Model> merged;
};

constexpr Sockets<DiffusionModel> models{
    {.name = "model1", .tooltip = "The first model. The result has its shapes and settings."},
    {.name = "model2", .tooltip = "The second model, of the same family."},
    {.name = "MODEL", .tooltip = "The merged model."}};
constexpr Sockets<TextModel> clips{
    {.name = "clip1", .tooltip = "The first text encoder. The result has its settings."},
    {.name = "clip2", .tooltip = "The second text encoder, of the same family."},
    {.name = "CLIP", .tooltip = "The merged text encoder."}};

constexpr Input<double> shareOfFirst(const char* name, const char* tooltip) {
  return {.name = name, .tooltip = tooltip, .initial = 1, .range = {0, 1}, .step = 0.01};
}

constexpr Input<double> ratio =
    shareOfFirst("ratio", "The share of the first. 0 gives the second.");
constexpr Input<double> multiplier{.name = "multiplier",
                                   .tooltip = "Scales the difference.",
                                   .initial = 1,
                                   .range = {-10, 10},
                                   .step = 0.01};

template <typename Model>
void merge(NodeCall& call, const Sockets<Model>& sockets, const MergeRule& rule) {
  Model merged = call.get(sockets.first);
  EditedWeights weights(merged);
  const EditedWeights other(call.get(sockets.second));
  if (const auto warning =
          blaming(sockets.second, [&] { return mergeWeights(weights, other, rule); }))
    call.warn(sockets.second.name, *warning);
  merged.patches = weights.patches();
  call.set(sockets.merged, std::move(merged));
}

MergeFactors blend(const NodeCall& call) { return {call.get(ratio), 1 - call.get(ratio)}; }
MergeFactors add(const NodeCall& /*call*/) { return {1, 1}; }
MergeFactors subtract(const NodeCall& call) {
  return {call.get(multiplier), -call.get(multiplier)};
}

template <const auto& sockets, MergeFactors (*factorsOf)(const NodeCall&)>
NodeType evenMerge(const char* id, const char* title, const char* summary,
                   const std::vector<InputSpec>& amounts = {}) {
  NodeType type{{.id = id,
                 .title = title,
                 .summary = summary,
                 .inputs = {sockets.first, sockets.second},
                 .outputs = {sockets.merged}},
                [](RunContext& /*run*/, NodeCall& call) {
                  merge(call, sockets,
                        [&](const std::string& /*name*/) { return factorsOf(call); });
                }};
  type.spec.inputs.insert(type.spec.inputs.end(), amounts.begin(), amounts.end());
  return type;
}

// Each input is named by how its block's tensors start.
using Blocks = std::vector<std::string>;

Blocks threeBlocks() { return {"input", "middle", "out"}; }

Blocks everyBlock(int count, const char* ending) {
  Blocks blocks{"time_embed.", "label_emb."};
  const auto addSeveral = [&](const char* name, int several) {
    for (int i = 0; i < several; ++i) blocks.push_back(formatted("{}.{}{}", name, i, ending));
  };
  addSeveral("input_blocks", count);
  addSeveral("middle_block", 3);
  addSeveral("output_blocks", count);
  blocks.emplace_back("out.");
  return blocks;
}

Blocks sdBlocks() { return everyBlock(12, "."); }
Blocks sdxlBlocks() { return everyBlock(9, ""); }

Blocks qwenImageBlocks() {
  Blocks blocks{"pos_embeds.", "img_in.", "txt_norm.", "txt_in.", "time_text_embed."};
  constexpr int count = 60;
  blocks.reserve(blocks.size() + count + 1);
  for (int i = 0; i < count; ++i) blocks.push_back(formatted("transformer_blocks.{}.", i));
  blocks.emplace_back("proj_out.");
  return blocks;
}

Blocks krea2Blocks() {
  Blocks blocks{"first.",
                "tmlp.",
                "txtmlp.",
                "tproj.",
                "txtfusion.layerwise_blocks.0.",
                "txtfusion.layerwise_blocks.1.",
                "txtfusion.projector.",
                "txtfusion.refiner_blocks.0.",
                "txtfusion.refiner_blocks.1."};
  constexpr int count = 28;
  blocks.reserve(blocks.size() + count + 1);
  for (int i = 0; i < count; ++i) blocks.push_back(formatted("blocks.{}.", i));
  blocks.emplace_back("last.");
  return blocks;
}

Input<double> inputFor(const std::string& block) {
  return shareOfFirst(block.c_str(), "The first model's share in this part. 0 gives the second's.");
}

// A tensor that is in no block goes with the first, as in ComfyUI.
void mergeBlocks(NodeCall& call, const Blocks& blocks) {
  merge(call, models, [&](const std::string& name) {
    const std::string* longest = nullptr;
    for (const std::string& block : blocks) {
      if (name.starts_with(block) && (longest == nullptr || block.size() > longest->size()))
        longest = &block;
    }
    const double share = call.get(inputFor(longest != nullptr ? *longest : blocks.front()));
    return MergeFactors{share, 1 - share};
  });
}

template <Blocks (*blocksOf)()>
NodeType blockMerge(const char* id, const char* title, const char* summary) {
  NodeType type{{.id = id,
                 .title = title,
                 .summary = summary,
                 .inputs = {models.first, models.second},
                 .outputs = {models.merged}},
                [](RunContext& /*run*/, NodeCall& call) { mergeBlocks(call, blocksOf()); }};
  for (const std::string& block : blocksOf()) type.spec.inputs.push_back(inputFor(block));
  return type;
}

}  // namespace

std::vector<NodeType> mergeNodes() {
  return {
      evenMerge<models, blend>("ModelMergeSimple", "Merge Models", "Blends two models.", {ratio}),
      evenMerge<models, add>("ModelMergeAdd", "Add Models",
                             "Adds two models' weights, such as a model and a difference."),
      evenMerge<models, subtract>("ModelMergeSubtract", "Subtract Models",
                                  "Gives the difference of two models, to add to a third.",
                                  {multiplier}),
      blockMerge<threeBlocks>("ModelMergeBlocks", "Merge Models by Part",
                              "Blends two models, with a ratio for each third of the UNet."),
      blockMerge<sdBlocks>("ModelMergeSD1", "Merge SD 1 Models by Block",
                           "Blends two SD 1.x models, with a ratio for each block."),
      blockMerge<sdBlocks>("ModelMergeSD2", "Merge SD 2 Models by Block",
                           "Blends two SD 2.x models, with a ratio for each block."),
      blockMerge<sdxlBlocks>("ModelMergeSDXL", "Merge SDXL Models by Block",
                             "Blends two SDXL models, with a ratio for each block."),
      blockMerge<qwenImageBlocks>("ModelMergeQwenImage", "Merge Qwen-Image Models by Block",
                                  "Blends two Qwen-Image models, with a ratio for each block."),
      blockMerge<krea2Blocks>("ModelMergeKrea2", "Merge Krea 2 Models by Block",
                              "Blends two Krea 2 models, with a ratio for each block."),
      evenMerge<clips, blend>("CLIPMergeSimple", "Merge Text Encoders", "Blends two text encoders.",
                              {ratio}),
      evenMerge<clips, add>("CLIPMergeAdd", "Add Text Encoders",
                            "Adds two text encoders' weights, such as one and a difference."),
      evenMerge<clips, subtract>("CLIPMergeSubtract", "Subtract Text Encoders",
                                 "Gives the difference of two text encoders, to add to a third.",
                                 {multiplier})};
}

}  // namespace gesso::nodes
