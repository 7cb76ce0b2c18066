#include "nodes/registry.h"

#include "nodes/anima/anima_nodes.h"
#include "nodes/conditioning/conditioning_nodes.h"
#include "nodes/conditioning/flux_nodes.h"
#include "nodes/control/control_nodes.h"
#include "nodes/custom_sampling/custom_sampling_nodes.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/saving.h"
#include "nodes/flux2/flux2_nodes.h"
#include "nodes/guidance/guidance_nodes.h"
#include "nodes/image/image_nodes.h"
#include "nodes/language/language_nodes.h"
#include "nodes/latent/latent_nodes.h"
#include "nodes/layout/layout_nodes.h"
#include "nodes/loaders/loader_nodes.h"
#include "nodes/loaders/part_loaders.h"
#include "nodes/logic/logic_nodes.h"
#include "nodes/mask/mask_nodes.h"
#include "nodes/merging/merging_nodes.h"
#include "nodes/model_patches/model_patch_nodes.h"
#include "nodes/prompts/prompt_nodes.h"
#include "nodes/qwen_image_21/qwen_image_21_nodes.h"
#include "nodes/references/reference_nodes.h"
#include "nodes/sampling/sampling_nodes.h"
#include "nodes/strings/string_nodes.h"
#include "nodes/text/text_nodes.h"
#include "nodes/training/training_nodes.h"
#include "nodes/video/video_nodes.h"

namespace gesso::nodes {
namespace {

std::string asPng(const RunContext& run, const Tensor& pixels) {
  const Image image{pixels};
  return encodeImage(rasterOf(run, image, 0), {}, {});
}

}  // namespace

NodeRegistry builtinRegistry() {
  NodeRegistry registry;
  registry.add("loaders", loaderNodes());
  registry.add("loaders", partLoaderNodes());
  registry.add("conditioning", textNodes());
  registry.add("conditioning", conditioningNodes());
  registry.add("conditioning", promptNodes());
  addQwenImage21Nodes(registry);
  registry.add("latent", latentNodes());
  registry.add("sampling", samplingNodes());
  registry.add("sampling", guidanceNodes());
  registry.add("sampling/custom", customSamplingNodes());
  addControlNodes(registry);
  addModelPatchNodes(registry);
  addFluxNodes(registry);
  addFlux2Nodes(registry);
  addReferenceNodes(registry);
  addLayoutNodes(registry);
  addVideoNodes(registry);
  addAnimaNodes(registry);
  registry.add("image", fileNodes());
  registry.add("image", imageNodes());
  registry.add("mask", maskNodes());
  addLogicNodes(registry);
  registry.add("strings", stringNodes());
  addLanguageNodes(registry);
  registry.add("merging", mergingNodes());
  registry.add("training", {loadTrainingSet()});
  registry.add("training", trainerNodes<asPng>());
  return registry;
}

}  // namespace gesso::nodes
