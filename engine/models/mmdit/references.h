#pragma once

#include <span>

#include "engine/models/mmdit/patches.h"
#include "engine/sampling/denoiser.h"
#include "engine/sampling/reference_method.h"

// A prompt's reference latents, as more tokens after the picture's own.
namespace gesso::mmdit {

// The prompt's method, or else the first of those that the model `follows`. Throws an Error that
// names the node if the prompt has references and asks for another.
ReferenceMethod referenceMethodOf(const Prompt& prompt, std::string_view family,
                                  const std::vector<ReferenceMethod>& follows);

// Where each reference lies beside the picture's `own` grid, whose corner is at 0, 0. A token is
// `patchSide` cells across. Layers count from 1.
std::vector<PatchGrid> referenceGrids(std::span<const Tensor> references, ReferenceMethod method,
                                      const PatchGrid& own, std::int64_t patchSide = 2);

// [the latent's batch, tokens, width] on the host: the references at the model's scale, each
// through `toTokens`. Throws an Error for one that another model's VAE made.
Tensor referenceTokens(const PassSetup& setup, const Prompt& prompt,
                       const std::function<Tensor(const Tensor& latent)>& toTokens);

}  // namespace gesso::mmdit
