#include "engine/families/qwen_image/qwen_image_ends.h"

#include <algorithm>

#include "engine/families/qwen_image/describe/family.h"
#include "engine/models/mmdit/rotary_axes.h"
#include "engine/models/mmdit/transformer_denoiser.h"
#include "engine/ops/arithmetic.h"

namespace gesso::qwen_image {
namespace {

// [entries, 1, 1, tokens] on the host, or undefined if no prompt has padding.
Tensor keysAllowed(const PassSetup& setup, std::int64_t tokens) {
  std::vector<float> allowed;
  for (const PassSetup::Entry& entry : setup.entries) {
    const std::size_t start = allowed.size();
    allowed.insert(allowed.end(), entry.prompt.tokenMask.begin(), entry.prompt.tokenMask.end());
    allowed.resize(start + tokens, 1);
  }
  if (std::ranges::count(allowed, 0) == 0) return {};
  return ops::fromValues(allowed, {std::ssize(setup.entries), 1, 1, tokens});
}

}  // namespace

mmdit::BlockInputs Context::inputsFor(Tensor condition, std::int64_t pictures) const {
  mmdit::BlockInputs result = inputs;
  result.condition = std::move(condition);
  if (result.mask.allowed.defined())
    result.mask.allowed = forEachPicture(result.mask.allowed, pictures);
  return result;
}

Embedder::Embedder(const WeightSource& source)
    : precision_(source.precision()),
      width_(source.size("img_in.weight", 0)),
      headWidth_(source.size("transformer_blocks.0.attn.norm_k.weight", 0)),
      textWidth_(source.size("txt_in.weight", 1)),
      latentChannels_(source.size("img_in.weight", 1) / 4),
      rotaryAxes_(mmdit::rotaryAxesOf(
          source, ModelConfig::ofNetwork(source.file().header()), "axes_dims_rope",
          {headWidth_ / 8, headWidth_ / 16 * 7, headWidth_ / 16 * 7}, headWidth_)),
      textNorm_(source / "txt_norm", textWidth_),
      text_(source / "txt_in", textWidth_, width_),
      image_(source / "img_in", 4 * latentChannels_, width_),
      time_(source / "time_text_embed.timestep_embedder", Perceptron::Names{"linear_1", "linear_2"},
            width_, Activation::Silu, 256) {
  if (source.has(layeredTable)) layeredTable_ = {source.require(layeredTable, {2, width_})};
}

// Each grid is counted from its middle, and the text runs along the diagonal from beyond the
// picture's corner. The middle of an odd side is where ComfyUI has it, one before diffusers'.
ops::Rotation Embedder::rotationFor(RunContext& run, std::int64_t textTokens,
                                    const std::vector<mmdit::PatchGrid>& grids) const {
  const std::int64_t textStart = std::max(grids.front().rows, grids.front().columns) / 2;
  std::int64_t tokens = textTokens;
  for (const mmdit::PatchGrid& grid : grids) tokens += grid.rows * grid.columns;
  return rotationAlong(run, tokens, rotaryAxes_, 10000, [&](std::int64_t token) {
    if (token < textTokens)
      return TokenPosition{textStart + token, textStart + token, textStart + token};
    token -= textTokens;
    auto grid = grids.begin();
    for (; token >= grid->rows * grid->columns; ++grid) token -= grid->rows * grid->columns;
    return TokenPosition{grid->layer, grid->top + token / grid->columns - grid->rows / 2,
                         grid->left + token % grid->columns - grid->columns / 2};
  });
}

Context Embedder::prepare(RunContext& run, const PassSetup& setup,
                          const std::vector<mmdit::PatchGrid>& grids) const {
  Tensor text = mmdit::promptParts(setup, &Prompt::hidden, textWidth_, familyName);
  text = textNorm_.forward(run, run.place(text, precision_));
  Context context{
      text_.forward(run, text),
      {.heads = width_ / headWidth_, .rotation = rotationFor(run, text.size(1), grids)}};
  const Tensor allowed = keysAllowed(setup, context.inputs.rotation->cosines.size(0));
  if (allowed.defined()) context.inputs.mask.allowed = run.place(allowed, precision_);
  return context;
}

Tensor Embedder::tokensOf(RunContext& run, const Tensor& patches) const {
  return image_.forward(run, patches);
}

Tensor Embedder::conditionOf(RunContext& run, const Tensor& time) const {
  Tensor embedded = ops::reshape(time_.forward(run, time), {1, 1, width_});
  if (isLayered())
    embedded = embedded + ops::slice(run.lease(layeredTable_)[layeredTable_.front()], 0, 0, 1);
  return ops::activate(embedded, Activation::Silu);
}

Tensor FinalLayer::forward(const Lease& lease, const Tensor& x, const Tensor& condition) const {
  mmdit::Modulation modulation = modulator_.forward(lease, condition).front();
  std::swap(modulation.shift, modulation.scale);
  return output_.forward(lease, modulation.before(x));
}

}  // namespace gesso::qwen_image
