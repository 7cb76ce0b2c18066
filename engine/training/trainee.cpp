#include "engine/training/trainee.h"

#include <algorithm>

#include "engine/core/text.h"
#include "engine/memory/weight_reader.h"
#include "engine/models/editing/edited_weights.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/noise.h"

namespace gesso {
namespace {

void requireTrainable(const DiffusionModel& model) {
  if (!model.denoiser->canBeTrained()) {
    throw badInput(
        "Gesso trains Stable Diffusion 1.x, 2.x and XL, and not their inpainting or editing "
        "models. Choose one of those.");
  }
}

bool takesLora(const NamedTensor& tensor, const LoraShape& shape) {
  const auto has = [&](const char* part) { return tensor.name.find(part) != std::string::npos; };
  return tensor.shape.size() == 2 &&
         (has(".attn1.") || has(".attn2.") || has(".self_attn.") ||
          (shape.reachesFeedForward && (has(".ff.net.") || has(".mlp."))));
}

// `prefixes` has one for each of its networks.
WeightPatches withSidePaths(const EditedWeights& weights, const WeightPatches& before,
                            const std::vector<std::string>& prefixes, const LoraShape& shape,
                            std::vector<TrainedWeight>& parameters) {
  std::map<const NamedTensor*, std::string> names;
  for (std::size_t i = 0; i < weights.networks().size(); ++i) {
    for (const NamedTensor& tensor : weights.networks()[i].tensors) {
      // diffusers' names for a UNet, and transformers' for CLIP, are those that every program
      // reads.
      const std::string& name = prefixes[i] == "lora_unet_" ? tensor.otherName : tensor.name;
      if (takesLora(tensor, shape))
        names[&tensor] = prefixes[i] + replaceAll(name.substr(0, name.rfind('.')), ".", "_");
    }
  }
  PatchTable table = before ? *before : PatchTable();
  for (const auto& [weight, pieces] : weights.handles()) {
    for (std::int64_t i = 0; i < std::ssize(pieces); ++i) {
      if (!names.contains(pieces[i])) continue;
      const auto factor = [&](const char* role, const Shape& size) {
        const std::string name = names.at(pieces[i]) + role;
        const auto handle = std::make_shared<const WeightDescription>(
            WeightDescription{.parts = {name},
                              .shape = size,
                              .form = WeightForm::Linear,
                              .precision = weight->precision,
                              .key = name});
        return parameters.emplace_back(TrainedWeight{name, handle}).handle;
      };
      SidePath path{.piece = i,
                    .scale = shape.alpha / shape.rank,
                    .down = factor(".lora_down.weight", {shape.rank, pieces[i]->columns()}),
                    .up = factor(".lora_up.weight", {pieces[i]->rows(), shape.rank})};
      path.weights = {path.down, path.up};
      table.patches.try_emplace(weight->key, Patch{weight, std::ssize(pieces)})
          .first->second.sidePaths.push_back(std::move(path));
    }
  }
  return std::make_shared<const PatchTable>(std::move(table));
}

}  // namespace

Trainee loraTrainee(const DiffusionModel& model, const TextModel* text, const LoraShape& shape,
                    std::uint64_t seed) {
  requireTrainable(model);
  Trainee trainee{model};
  std::vector<TrainedWeight>& parameters = trainee.parameters;
  trainee.model.patches =
      withSidePaths(EditedWeights(model), model.patches, {"lora_unet_"}, shape, parameters);
  if (text != nullptr) {
    const EditedWeights encoders(*text);
    const std::vector<std::string> prefixes =
        encoders.networks().size() == 1 ? std::vector<std::string>{"lora_te_"}
                                        : std::vector<std::string>{"lora_te1_", "lora_te2_"};
    if (encoders.networks().size() > prefixes.size())
      throw badInput("This CLIP is not the model's own. Connect the one from its checkpoint.");
    trainee.text.emplace(*text).patches =
        withSidePaths(encoders, text->patches, prefixes, shape, parameters);
  }
  std::ranges::sort(parameters, {}, &TrainedWeight::name);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const bool isUp = parameters[i].name.ends_with("up.weight");
    parameters[i].initial = [isUp, size = parameters[i].handle->shape, own = seed * 65537 + i] {
      return isUp ? ops::zeros(size)
                  : NoiseGenerator(own, {}).normal(size) / static_cast<double>(size[0]);
    };
  }
  return trainee;
}

Trainee wholeTrainee(const DiffusionModel& model) {
  requireTrainable(model);
  Trainee trainee{model};
  trainee.model.patches = nullptr;  // Its LoRAs and merges are in the first values.
  const EditedWeights weights(model);
  weights.requireAllNamed();
  for (const auto& [weight, pieces] : weights.handles()) {
    std::vector<Formula> formulas;
    formulas.reserve(pieces.size());
    for (const NamedTensor* piece : pieces) formulas.push_back(weights.formulaOf(*piece));
    trainee.parameters.push_back(
        {pieces.front()->name, weight, [whole = computedWeight(*weight, std::move(formulas))] {
           return prepareOnce(*whole, DType::Float32);
         }});
  }
  return trainee;
}

DiffusionModel withTrainedWeights(DiffusionModel model,
                                  const std::shared_ptr<const WeightFile>& file) {
  EditedWeights weights(model);
  for (const auto& [weight, pieces] : weights.handles()) {
    const Formula whole = formula::stored(file, pieces.front()->name);
    std::int64_t row = 0;
    for (const NamedTensor* piece : pieces) {
      weights.set(*piece, formula::rows(whole, row, piece->rows()));
      row += piece->rows();
    }
  }
  model.patches = weights.patches();
  return model;
}

}  // namespace gesso
