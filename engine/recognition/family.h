#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/recognition/encoder_places.h"
#include "engine/recognition/model_files.h"
#include "engine/recognition/naming/lora_layers.h"
#include "engine/recognition/naming/named_tensors.h"

namespace gesso {

// What a model's headers tell.
struct ModelSummary {
  std::string family;        // Its Family's id.
  std::string architecture;  // The version's full name.
  std::string label;  // A shorter one, for lists. The full name, unless the family gives one.
  bool hasTextEncoder = false;
  bool hasVae = false;
  int usualSide = 1024;  // Of the square pictures that it was trained on, in pixels.
  std::uint64_t fileBytes = 0;
  std::uint64_t parameters = 0;
  std::string precision;              // Of most of the weights, as safetensors spells it.
  std::string prediction;             // If it varies within the family: "epsilon", "v", "v-zsnr"…
  bool followsSideFile = false;       // Without which it would predict something else.
  std::vector<std::string> warnings;  // Of tags and side files that could not be followed.
};

// What only some families have, as far as it must be known before a model is loaded.
enum class Feature : std::uint8_t {
  Controls,     // ControlNets or adapters.
  UNetPatches,  // FreeU and perturbed-attention guidance.
  StepCache,
  Stages,  // Its denoiser can be cut between devices.
};

// A value of `type` in CLIPLoader and its relatives.
struct EncoderType {
  std::string name;   // ComfyUI's.
  std::string files;  // For messages: "CLIP-L and T5".
  std::size_t fewestFiles = 1;
  std::size_t mostFiles = 1;
};

// How a family's LoRAs are told from others, and the names in them that only its trainers use.
struct FamilyLoras {
  // The family or version that the layers were made for, or empty.
  using Sign = std::string (*)(std::span<const LoraLayer> layers);

  Sign madeFor = nullptr;
  // The family or version, by how a LoRA's metadata starts its base model, in lower case.
  std::map<std::string, std::string> inMetadata;
  Sign likelyMadeFor = nullptr;  // Counts only if neither of those tells.
  LoraDialect dialect;
};

// The denoiser's layers that a new LoRA changes, by parts of their names.
struct TrainingTargets {
  std::vector<std::string> attention;
  std::vector<std::string> feedForward;
  std::string loraPrefix;  // In the saved file, before diffusers' name for the layer.
};

// What a graph for the family takes, where another program's settings do not say.
struct ImportDefaults {
  // What stands for the family in a model's name: lower-case letters and digits only.
  std::vector<std::string> nameWords;
  std::vector<std::string> encoderFiles;  // The starters' files, which the catalogue can fetch.
  std::string vaeFile;
  bool isFlow = false;          // Otherwise it has a UNet's defaults, and A1111's prompt syntax.
  bool isDenoiserOnly = false;  // Its models come without text encoders and VAE.
  std::string shiftNode = "ModelSamplingSD3";  // The one whose timesteps suit its network.
  // It takes FluxGuidance, and its shift grows with the picture's size.
  bool hasDistilledGuidance = false;
  std::string unguidedWord;  // In the names of its versions that do neither.
};

// A kind of file in the model_patches folder.
struct ModelPatchKind {
  std::string name;    // For messages, with the family's name in it.
  std::string tensor;  // How the name of a tensor starts that only such files have.
  std::string node;    // The one that applies it.
};

// All that Gesso knows of a family of models without LibTorch. What it loads is in its Loaders.
struct Family {
  std::string id;                     // Its folder's name. The registry sets it.
  std::string name;                   // In messages, and in the headers that it relabels.
  std::vector<std::string> versions;  // What lists of the models that Gesso runs say for it.
  // Its other names. A test keeps these and the names above out of shared code.
  std::vector<std::string> aliases;

  // Whether the file has one of its denoisers, or a control that it relabels. It goes by tensors'
  // names, whatever their stored type.
  bool (*holds)(const TensorFileHeader& header) = nullptr;
  // A header that it holds, under the names that its network asks for and with diffusers' names
  // beside them, which is all that LoRAs, merging and saving need.
  TensorFileHeader (*relabel)(const TensorFileHeader& header) = nullptr;
  // In place of `relabel`, for a network that reads every naming as it is.
  NamedNetwork (*namesOf)(const TensorFileHeader& header) = nullptr;
  // Nothing for another family's files. Throws an Error for a variant that it cannot run.
  std::optional<ModelSummary> (*recognise)(const ModelFiles& files) = nullptr;
  // A label for files that are refused, if they look like its own. Otherwise empty.
  std::string (*likelyLabel)(std::span<const HeaderPtr> headers) = nullptr;
  // Where versions differ in how wide a prompt is.
  std::map<std::int64_t, std::string> versionsByPromptWidth;

  std::string latentFormat;  // In resources/tables/latent_formats.json.
  std::vector<EncoderType> encoderTypes;
  std::vector<EncoderSlot> encoders;  // Those of its EncoderSet, if it has one.
  std::set<Feature> features;
  FamilyLoras loras;
  std::optional<TrainingTargets> training;
  std::optional<ImportDefaults> importDefaults;
  std::vector<ModelPatchKind> modelPatches;
};

}  // namespace gesso
