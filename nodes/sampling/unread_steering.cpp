#include "nodes/sampling/unread_steering.h"

#include <set>

#include "engine/models/patches/differential_diffusion.h"
#include "engine/models/patches/guidance_adjustments.h"
#include "engine/models/patches/guidance_rules.h"
#include "engine/models/patches/reference_cache.h"
#include "engine/sampling/reference_method.h"

namespace gesso::nodes::sampling {
namespace {

void warnOfUnusedGuidance(const Guider& guider, std::set<std::string>& warnings) {
  const SitePatches& patches = guider.model->sitePatches;
  const auto leavesOut = [&](const char* node) {
    const char* own = guider.isPerpendicular ? "PerpNegGuider"
                      : guider.middle        ? "DualCFGGuider"
                                             : "DualModelGuider";
    warnings.insert(formatted("As in ComfyUI, {} leaves out {}. Use CFGGuider for it.", own, node));
  };
  const bool hasScales = patches.find<GuidanceOverride>() != nullptr;
  if (hasScales && !guider.takesScales()) leavesOut("CFGOverride");
  if (guider.isPerpendicular && patches.find<GuidanceRule>() != nullptr)
    leavesOut("RescaleCFG and other rules for cfg");
  const bool isUnguided = !guider.negative || (!guider.middle && guider.scale == 1 && !hasScales);
  for (const auto& patch : patches.all()) {
    const auto* adjustment = dynamic_cast<const GuidanceAdjustment*>(patch.get());
    if (adjustment == nullptr) continue;
    if (!adjustment->isTakenBy(guider)) {
      leavesOut(adjustment->node());
    } else if (adjustment->needsNegative() && isUnguided) {
      warnings.insert(formatted(
          "{} acts on the negative prompt, which counts for nothing here. Raise cfg above 1.",
          adjustment->node()));
    }
  }
}

}  // namespace

void requireSteeringIsRead(NodeCall& call, const Guider& guider, bool hasNoiseMask) {
  const DiffusionModel& steered = *guider.model;
  const auto lacks = [&](Steering steering) { return !steered.denoiser->follows(steering); };
  std::set<std::string> warnings;
  bool hasReferences = false;
  for (const Conditioning* side : guider.sides()) {
    for (const Prompt& prompt : side->prompts) {
      hasReferences |= !prompt.references.empty();
      if (!prompt.references.empty() && lacks(Steering::ReferenceLatents)) {
        throw badInput(
            "This model reads no reference latent. Remove ReferenceLatent, or use an editing "
            "model.");
      }
      if (prompt.attachments.find<ReferenceMethod>() != nullptr &&
          lacks(Steering::ReferenceLatents)) {
        throw badInput(
            "This model reads no reference latent. Remove FluxKontextMultiReferenceLatentMethod, "
            "or use an editing model.");
      }
      if (!prompt.images.empty() && lacks(Steering::ImagePrompts)) {
        throw badInput(
            "This model takes no pictures from unCLIPConditioning. Remove or bypass that node.");
      }
      if (prompt.sourceLatent.defined() && lacks(Steering::SourcePicture)) {
        if (!prompt.sourceMask.defined()) throw unreadPictureToEdit();
        if (!hasNoiseMask) {
          warnings.insert(
              "This is no inpainting model, so it repaints the whole picture. Turn on noise_mask "
              "in InpaintModelConditioning.");
        }
      }
      const auto* guidance = prompt.attachments.find<DistilledGuidance>();
      if (guidance != nullptr && guidance->scale && lacks(Steering::DistilledGuidance)) {
        warnings.insert(
            "This model has no guidance input, so FluxGuidance, or the guidance of "
            "CLIPTextEncodeFlux, changes nothing here. Use cfg instead.");
      }
    }
  }
  if (steered.sitePatches.find<DifferentialDiffusion>() != nullptr && !hasNoiseMask) {
    warnings.insert(
        "DifferentialDiffusion changes nothing here, since the latent has no mask. Add one with "
        "SetLatentNoiseMask.");
  }
  if (steered.sitePatches.find<ReferenceCache>() != nullptr && !hasReferences) {
    warnings.insert(
        "FluxKVCache changes nothing here, since the prompt has no reference. Add one with "
        "ReferenceLatent.");
  }
  warnOfUnusedGuidance(guider, warnings);
  for (const std::string& warning : warnings) call.warn("", warning);
}

}  // namespace gesso::nodes::sampling
