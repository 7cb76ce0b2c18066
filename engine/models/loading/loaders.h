#pragma once

#include <memory>

#include "engine/models/encoders/text_encoder.h"
#include "engine/models/layers/control_model.h"
#include "engine/recognition/model_files.h"
#include "engine/sampling/diffusion_model.h"

namespace gesso {

class ClipVisionModel;
class Autoencoder;
class ModelPatch;
struct SavedModel;

// A loaded model is handles into mapped files: it costs next to no memory, and is on no device.
struct Model {
  std::shared_ptr<const DiffusionModel> diffusion;
  std::shared_ptr<const TextModel> text;  // Null if the file has none; so too the VAE.
  std::shared_ptr<const Autoencoder> vae;
  std::shared_ptr<const ClipVisionModel> vision;  // Of a model that takes a picture for a prompt.
  WeightGroup weights;                            // Of them all.
};

// The part of a family that needs LibTorch. All but the first may be null.
struct Loaders {
  // Files that the family has recognised.
  Model (*load)(const ModelFiles& files);
  // `type` is one of the family's encoderTypes. Nothing if the files do not go with it.
  std::optional<TextModel> (*loadText)(const std::vector<HeaderPtr>& files,
                                       std::string_view type) = nullptr;
  // These two give nothing for another family's file.
  std::optional<ControlModel> (*loadControl)(const HeaderPtr& file,
                                             const DiffusionModel* base) = nullptr;
  // Only for an autoencoder of its own kind: VAELoader reads the KL and causal ones by itself.
  std::shared_ptr<const Autoencoder> (*loadAutoencoder)(const HeaderPtr& file) = nullptr;
  // Without it, a denoiser is saved alone, under the names that its family relabels it to.
  SavedModel (*saveCheckpoint)(const DiffusionModel& model, const TextModel* text,
                               const Autoencoder* vae) = nullptr;
  // A file of one of the family's modelPatches, under the names that it is stored with.
  std::shared_ptr<const ModelPatch> (*loadModelPatch)(const HeaderPtr& file) = nullptr;
};

}  // namespace gesso
