#include "engine/models/sd/sd_denoiser.h"

#include <algorithm>
#include <numeric>

namespace gesso::sd {
namespace {

// Repeating a prompt's tokens leaves attention to them unchanged, so prompts of unequal length can
// share a batch at their least common multiple.
std::int64_t commonLength(const std::vector<PassSetup::Entry>& entries) {
  std::int64_t length = 1;
  for (const PassSetup::Entry& entry : entries)
    length = std::lcm(length, entry.prompt.hidden.size(1));
  return length;
}

}  // namespace

bool SdDenoiser::canShareAPass(const std::vector<PassSetup::Entry>& entries) const {
  constexpr std::int64_t mostRepeats = 4;
  const std::int64_t length = commonLength(entries);
  return std::ranges::all_of(entries, [&](const PassSetup::Entry& entry) {
    return length <= mostRepeats * entry.prompt.hidden.size(1);
  });
}

Pass SdDenoiser::prepare(RunContext& run, const PassSetup& setup) const {
  const std::int64_t length = commonLength(setup.entries);
  std::vector<Tensor> rows;
  for (const PassSetup::Entry& entry : setup.entries) {
    const Tensor& hidden = entry.prompt.hidden;
    if (hidden.size(2) != unet_.promptWidth()) {
      throw badInput(
          "The prompt was encoded {} wide, and this model takes {}. Encode it with the CLIP of the "
          "same checkpoint.",
          hidden.size(2), unet_.promptWidth());
    }
    rows.push_back(ops::repeat(hidden, 1, length / hidden.size(1)));
  }
  return [this, keys = unet_.projectPrompt(run, ops::concat(rows, 0)), count = std::ssize(rows)](
             RunContext& stepRun, const PassInput& input) {
    const Tensor output =
        unet_.forward(stepRun, ops::repeat(input.x, 0, count), input.timestep, keys);
    const std::int64_t batch = input.x.size(0);
    std::vector<Tensor> outputs(count);
    for (std::int64_t i = 0; i < count; ++i) outputs[i] = ops::slice(output, 0, i * batch, batch);
    return outputs;
  };
}

}  // namespace gesso::sd
