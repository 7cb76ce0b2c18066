#include "engine/interop/comfy/comfy_differences.h"

#include <algorithm>
#include <array>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/graph/legacy_nodes.h"
#include "engine/formats/graph/whole_graph_input.h"
#include "engine/graph/coerce.h"
#include "engine/graph/template_syntax.h"

namespace gesso {
namespace {

constexpr auto ourNodes = std::to_array<std::string_view>(
    {"InpaintCrop", "InpaintStitch", "ImageOnlyDiffusersLoader", "StepCache", "LoadTrainingSet",
     "TrainingSetFromLatents", "TrainLora", "TrainDreamBooth"});

// Types and their inputs.
constexpr auto ourInputs = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"CLIPTextEncode", "syntax"},
    {"KSampler", "noise_source"},
    {"KSampler", "noise_seed_delta"},
    {"KSamplerAdvanced", "noise_source"},
    {"KSamplerAdvanced", "noise_seed_delta"},
    {"CheckpointSave", "precision"},
    {"CLIPSave", "precision"},
    {"ModelSave", "precision"},
    {"VAESave", "precision"},
    {"SaveImage", "format"},
    {"SaveImage", "bit_depth"},
    {"SaveImage", "quality"},
    {"SaveImage", "metadata"},
    {"SaveImageAdvanced", "metadata"},
    {"SaveAnimatedPNG", "metadata"},
    {"SaveAnimatedWEBP", "metadata"},
    {"SaveVideo", "metadata"},
    {"SVD_img2vid_Conditioning", "batch_size"},
    {"SaveLatent", "metadata"},
});

constexpr auto editorWidgets = std::to_array<EditorWidget>({
    {"CameraAngle", "view", false},
    {"ImageCompare", "compare_view", true},
    {"ImageCropV2", "x", false},
    {"ImageCropV2", "y", false},
    {"ImageCropV2", "width", false},
    {"ImageCropV2", "height", false},
    {"ResolutionSelector", "preview", false},
});
static_assert(std::ranges::is_sorted(editorWidgets, {}, &EditorWidget::type));

}  // namespace

std::span<const EditorWidget> editorWidgetsOf(std::string_view type) {
  const auto found = std::ranges::equal_range(editorWidgets, type, {}, &EditorWidget::type);
  return {found.begin(), found.end()};
}

bool isGessoOnly(std::string_view type, std::string_view input) {
  if (input == legacyInputName) return hasLegacyInput(type);
  if (input == asWordsInputName) return hasAsWordsInput(type);
  return input == wholeGraphInput ||
         std::ranges::find(ourInputs, std::pair(type, input)) != ourInputs.end();
}

void noteWhatComfyLacks(const Graph& body, const std::string& prefix,
                        const NodeCatalogue& catalogue, ImportNotes& notes) {
  for (const auto& [id, node] : body.nodes) {
    const NodeSpec* spec = catalogue.find(node.type);
    if (spec == nullptr || node.mode != NodeMode::Normal) continue;
    if (std::ranges::find(ourNodes, node.type) != ourNodes.end())
      notes.push_back(
          {Likeness::Different, prefix + id, "ComfyUI has no such node. Replace it there."});
    for (const InputSpec& input : spec->inputs) {
      // ComfyUI takes any text as words.
      if (!isGessoOnly(node.type, input.name) || input.name == asWordsInputName) continue;
      if (node.link(input.name) == nullptr &&
          asComfyValue(input, node.value(input)) == input.initial)
        continue;
      notes.push_back({Likeness::Different, prefix + id,
                       formatted("ComfyUI has no input `{}`, and runs as if it were {}.",
                                 input.name, inQuotes(input.initial.toString()))});
    }
  }
}

Value asComfyValue(const InputSpec& input, const Value& value) {
  if (value.getIf<std::string>() == nullptr || input.kind == InputKind::ImageName) return value;
  try {
    return coerce(input, value);
  } catch (const Error&) {
    return value;  // ComfyUI may have a sampler, say, that Gesso lacks.
  }
}

}  // namespace gesso
