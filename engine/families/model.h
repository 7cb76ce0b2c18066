#pragma once

#include "engine/family_registry/inspection.h"
#include "engine/library/model_folders.h"
#include "engine/models/loading/loaders.h"

// Loads and saves the models of any family, through its Loaders.
namespace gesso {

// `path` is a file or a diffusers folder. Checks every tensor's name and shape.
Model loadModel(const Path& path);

// From files that each hold one text encoder, in any order. `type` is an EncoderType's name.
TextModel loadTextModel(const std::vector<Path>& paths, std::string_view type);

// Some files hold only their difference from a model, and need that as `base`. Throws an Error that
// says what the file is, if Gesso cannot run it.
ControlModel loadControlModel(const Path& path, const DiffusionModel* base = nullptr);

// Throws an Error that lists the kinds that Gesso runs, if the file is of none.
std::shared_ptr<const ModelPatch> loadModelPatch(const Path& path);

// A family's own kind of autoencoder, or else whatever loadVae() finds.
std::shared_ptr<const Autoencoder> loadAutoencoder(const Path& path, const ModelFolders& folders);

// Throws an Error if the file would not load again as the same model. `text` and `vae` may be null.
SavedModel savedCheckpoint(const DiffusionModel& model, const TextModel* text,
                           const Autoencoder* vae);

// Of the file that the denoiser was loaded from.
const Family& familyOf(const DiffusionModel& model);

}  // namespace gesso
