#include "engine/models/mmdit/references.h"

#include <algorithm>

#include "engine/models/layers/pass_inputs.h"
#include "engine/sampling/diffusion_model.h"

namespace gesso::mmdit {

ReferenceMethod referenceMethodOf(const Prompt& prompt, std::string_view family,
                                  const std::vector<ReferenceMethod>& follows) {
  const auto* asked = prompt.attachments.find<ReferenceMethod>();
  if (asked == nullptr || prompt.references.empty()) return follows.front();
  if (std::ranges::count(follows, *asked) > 0) return *asked;
  std::string names;
  for (const ReferenceMethod method : follows) {
    if (!names.empty()) names += method == follows.back() ? " or " : ", ";
    names += nameOf(method);
  }
  throw badInput(
      "{} cannot read its references by the method {}. Choose {} in "
      "FluxKontextMultiReferenceLatentMethod, or remove that node.",
      family, nameOf(*asked), names);
}

std::vector<PatchGrid> referenceGrids(std::span<const Tensor> references, ReferenceMethod method,
                                      const PatchGrid& own, std::int64_t patchSide) {
  const auto patches = [&](std::int64_t cells) { return (cells + patchSide - 1) / patchSide; };
  std::vector<PatchGrid> grids;
  grids.reserve(references.size());
  std::int64_t bottom = 0;  // Of the references so far, in cells.
  std::int64_t right = 0;
  for (const Tensor& reference : references) {
    const std::int64_t height = reference.size(2);
    const std::int64_t width = reference.size(3);
    PatchGrid grid{patches(height), patches(width), std::ssize(grids) + 1};
    if (method == ReferenceMethod::Uxo) {
      grid = {grid.rows, grid.columns, 0, own.rows + patches(bottom), own.columns + patches(right)};
      bottom += height;
      right += width;
    } else if (method == ReferenceMethod::Offset) {
      const bool goesRight = height + bottom > width + right;
      const std::int64_t top = goesRight ? 0 : bottom;
      const std::int64_t left = goesRight ? right : 0;
      grid = {grid.rows, grid.columns, 1, patches(top), patches(left)};
      bottom = std::max(bottom, top + height);
      right = std::max(right, left + width);
    }
    grids.push_back(grid);
  }
  return grids;
}

Tensor referenceTokens(const PassSetup& setup, const Prompt& prompt,
                       const std::function<Tensor(const Tensor&)>& toTokens) {
  std::vector<Tensor> parts;
  parts.reserve(prompt.references.size());
  for (const Tensor& reference : prompt.references) {
    requireOwnLatent(reference, setup);
    parts.push_back(
        ops::cycle(toTokens(setup.model.format.scaled(reference)), 0, setup.start.size(0)));
  }
  return ops::concat(parts, 1);
}

}  // namespace gesso::mmdit
