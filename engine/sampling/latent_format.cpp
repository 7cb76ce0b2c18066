#include "engine/sampling/latent_format.h"

#include <stdexcept>
#include "engine/core/error.h"
#include "engine/library/tables.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/reduction.h"

namespace gesso {
namespace {

Tensor byChannel(const std::vector<float>& values) {
  return ops::fromValues(values, {1, -1, 1, 1});
}

}  // namespace

bool isAllZero(const Tensor& latent) {
  const Tensor most = ops::largest(latent, {0, 1, 2, 3});
  const Tensor least = ops::smallest(latent, {0, 1, 2, 3});
  return DryRun::isActive() || (ops::toFloats(most)[0] == 0 && ops::toFloats(least)[0] == 0);
}

LatentFormat LatentFormat::named(std::string_view name) {
  using Floats = std::vector<float>;
  for (const Json& entry : builtInTable("latent_formats").at("formats")) {
    if (entry.at("name").get<std::string>() != name) continue;
    LatentFormat format{.channels = entry.at("channels").get<std::int64_t>(),
                        .scales = {entry.at("pixels_per_cell").get<std::int64_t>(),
                                   entry.value("frames_per_cell", std::int64_t{1})},
                        .scale = entry.at("scale").get<double>(),
                        .shift = entry.value("shift", 0.0),
                        .previewOffset = entry.value("preview_offset", Floats(3)),
                        .previewDecoder = entry.value("tiny_autoencoder", ""),
                        .means = entry.value("means", Floats()),
                        .deviations = entry.value("deviations", Floats())};
    for (const Json& colour : entry.at("preview")) {
      // Where a cell packs several of the autoencoder's own, the preview shows their mean.
      const std::size_t packed = format.channels / colour.size();
      for (const Json& factor : colour) {
        format.previewKernel.insert(format.previewKernel.end(), packed,
                                    factor.get<float>() / static_cast<float>(packed));
      }
    }
    return format;
  }
  throw std::out_of_range(formatted("latent_formats.json has no format {}", name));
}

Tensor LatentFormat::toModel(const Tensor& latent) const {
  if (means.empty() && shift == 0) return scaled(latent);
  return scaled(latent) * (isAllZero(latent) ? 0 : 1);
}

Tensor LatentFormat::scaled(const Tensor& latent) const {
  if (!means.empty()) return (latent - byChannel(means)) * scale / byChannel(deviations);
  return (shift == 0 ? latent : latent + -shift) * scale;
}

Tensor LatentFormat::toVae(const Tensor& latent) const {
  if (!means.empty()) return latent * byChannel(deviations) / scale + byChannel(means);
  return shift == 0 ? latent / scale : latent / scale + shift;
}

}  // namespace gesso
