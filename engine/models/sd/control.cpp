#include "engine/models/sd/control.h"

#include <algorithm>

#include "engine/ops/interpolation.h"

namespace gesso::sd {
namespace {

const SdControl& fitting(const ControlNetwork& network, const UNet& unet, Version version) {
  const auto* control = dynamic_cast<const SdControl*>(&network);
  if (control != nullptr && control->fits(unet)) return *control;
  const std::string madeFor = control != nullptr ? control->madeFor() : "another family";
  throw badInput(
      "The control {} was made for {}, and the model is {}{}. Use one made for this model.",
      network.weights().front()->file->header().path.filename().string(), madeFor, nameOf(version),
      madeFor.find(nameOf(version)) == std::string::npos ? "" : " with other layers");
}

}  // namespace

ControlPass prepareControls(RunContext& run, const UNet& unet, Version version,
                            const PassSetup& pass, const Tensor& hidden, const Tensor& vector) {
  std::vector<std::pair<std::shared_ptr<const Control>, ControlPass>> prepared;
  for (const auto& control : pass.entries.front().prompt.controls) {
    RunContext own = run.with(control->model->patches);
    prepared.emplace_back(control, fitting(*control->model->network, unet, version)
                                       .prepare(own, {*control, pass, unet, hidden, vector}));
  }
  return [prepared, &schedule = pass.model.schedule](RunContext& stepRun, const PassInput& input,
                                                     Residuals& residuals) {
    for (const auto& [control, addResiduals] : prepared) {
      if (!schedule.isWithin(input.sigma, control->range)) continue;
      RunContext own = stepRun.with(control->model->patches);
      addResiduals(own, input, residuals);
    }
  };
}

std::vector<Tensor> encodeHints(RunContext& run, const ControlSetup& setup, std::int64_t height,
                                std::int64_t width, const HintEncoder& encode) {
  const Tensor& hint = setup.control.hint;
  const std::int64_t count = std::min(hint.size(0), setup.pass.start.size(0));
  std::vector<ops::Assembly> batches;
  // One at a time, since the first layers work at the picture's full size.
  run.repeat(count, [&](std::int64_t picture) {
    const std::vector<Tensor> features = encode(
        ops::interpolate(ops::cropToProportions(
                             ops::toChannelsFirst(ops::slice(hint, 0, picture, 1)), height, width),
                         height, width, ops::Interpolation::NearestExact));
    for (std::size_t i = 0; i < features.size(); ++i) {
      Shape shape = features[i].shape();
      shape.front() = count;
      if (picture == 0) batches.emplace_back(shape);
      batches[i].add(features[i], {picture});
    }
  });
  std::vector<Tensor> whole(batches.size());
  std::ranges::transform(batches, whole.begin(), &ops::Assembly::whole);
  return whole;
}

Tensor forPictures(const Tensor& features, const PassInput& input, std::int64_t prompts) {
  if (features.size(0) == 1) return features;
  const std::int64_t pictures = input.x.size(0);
  std::vector<Tensor> rows(prompts * pictures);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i)
    rows[i] = ops::slice(features, 0, (input.firstPicture + i % pictures) % features.size(0), 1);
  return ops::concat(rows, 0);
}

void addTo(Residuals::ByIndex& residuals, std::size_t index, const Tensor& residual) {
  Tensor& total = residuals[index];
  total = total.defined() ? total + residual : residual;
}

}  // namespace gesso::sd
