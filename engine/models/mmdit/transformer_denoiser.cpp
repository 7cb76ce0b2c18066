#include "engine/models/mmdit/transformer_denoiser.h"

#include "engine/models/autoencoders/pictures.h"
#include "engine/ops/arithmetic.h"
#include "engine/sampling/reference_method.h"

namespace gesso::mmdit {
namespace {

std::string fileNameOf(const Control& control) {
  return control.model->network->weights().front()->file->header().path.filename().string();
}

Error madeForAnother(const Control& control, std::string_view family) {
  return badInput("The control {} was not made for this {} model. Use one that was.",
                  fileNameOf(control), family);
}

}  // namespace

bool TransformerDenoiser::canShareAPass(const std::vector<PassSetup::Entry>& entries) const {
  const auto shapesOf = [](const Prompt& prompt) {
    std::vector<Tensor> parts{prompt.hidden, prompt.layers, prompt.sourceLatent};
    parts.insert(parts.end(), prompt.references.begin(), prompt.references.end());
    std::vector<Shape> shapes;
    shapes.reserve(parts.size());
    for (const Tensor& part : parts) shapes.push_back(part.defined() ? part.shape() : Shape());
    const auto* method = prompt.attachments.find<ReferenceMethod>();
    return std::pair(shapes, method != nullptr && !prompt.references.empty()
                                 ? std::optional(*method)
                                 : std::nullopt);
  };
  return std::ranges::all_of(entries, [&](const PassSetup::Entry& entry) {
    return shapesOf(entry.prompt) == shapesOf(entries.front().prompt);
  });
}

Tensor promptParts(const PassSetup& setup, Tensor Prompt::* part, std::int64_t width,
                   std::string_view family) {
  std::vector<Tensor> parts;
  parts.reserve(setup.entries.size());
  for (const PassSetup::Entry& entry : setup.entries)
    requireWidth(parts.emplace_back(entry.prompt.*part), width, family);
  return ops::concat(parts, 0);
}

void BlockResiduals::apply(std::size_t block, Tensor& tokens, std::int64_t firstToken) {
  while (const auto entry = byBlock_.extract(block)) {
    const Tensor& residual = entry.mapped();
    if (residual.size(1) == tokens.size(1)) {
      tokens = tokens + residual;
      continue;
    }
    ops::Assembly sum(tokens.shape());
    sum.add(ops::copy(tokens), {});
    sum.add(residual, {0, firstToken});
    tokens = sum.whole();
  }
}

ControlPass prepareControls(
    RunContext& run, const PassSetup& setup, std::string_view family,
    const std::function<ControlPass(RunContext&, const Control&)>& prepare) {
  std::vector<std::pair<std::shared_ptr<const Control>, ControlPass>> prepared;
  for (const auto& control : setup.entries.front().prompt.controls) {
    RunContext own = run.with(control->model->patches);
    if (!prepared.emplace_back(control, prepare(own, *control)).second)
      throw madeForAnother(*control, family);
  }
  return [prepared, &schedule = setup.model.schedule](RunContext& stepRun, const PassInput& input,
                                                      BlockResiduals& residuals) {
    for (const auto& [control, addResiduals] : prepared) {
      if (input.kind == PassKind::Recalled || !schedule.isWithin(input.sigma, control->range))
        continue;
      RunContext own = stepRun.with(control->model->patches);
      addResiduals(own, input, residuals);
    }
  };
}

void refuseControls(const PassSetup& setup, std::string_view family) {
  const auto& controls = setup.entries.front().prompt.controls;
  if (!controls.empty()) throw madeForAnother(*controls.front(), family);
}

Tensor hintLatent(RunContext& run, const Control& control, const PassSetup& setup, double gain,
                  double offset) {
  if (!control.vae || control.vae->latentChannels() != setup.start.size(1)) {
    throw badInput(
        "The control {} reads its picture through the model's VAE. Connect that to the `vae` of "
        "ControlNetApplyAdvanced.",
        fileNameOf(control));
  }
  const std::int64_t scale = control.vae->scales().pixelsPerCell;
  const auto encode = [&](const Tensor& planes) {
    return std::vector{
        encodePictures(run, *control.vae, ops::toChannelsLast(planes * gain + offset))};
  };
  return encodeHints(run, control, setup, setup.window.height * scale, setup.window.width * scale,
                     encode)
      .front();
}

}  // namespace gesso::mmdit
