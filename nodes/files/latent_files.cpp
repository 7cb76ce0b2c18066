#include <algorithm>

#include "engine/core/json.h"
#include "engine/formats/bytes/byte_order.h"
#include "engine/node_api/gesso_only.h"
#include "engine/ops/arithmetic.h"
#include "engine/sampling/latent_format.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/saving.h"
#include "nodes/files/stored_tensor.h"

// A .latent file is a safetensors file, as ComfyUI writes it.
namespace gesso::nodes {
namespace {

constexpr Input<ImageName> file{.name = "latent",
                                .tooltip = "A .latent file under the inputs folder.",
                                .role = Role::LatentFile};
constexpr Output<Latent> loaded{.name = "LATENT", .tooltip = "The latent."};
constexpr Input<Latent> samples{.name = "samples", .tooltip = "The latent to save."};
constexpr Input<Text> prefix{.name = filenamePrefix.name,
                             .tooltip = filenamePrefix.tooltip,
                             .initial = "latents/gesso",
                             .outputName = true};
constexpr Output<Latent> sameSamples{.name = "samples",
                                     .tooltip = "The same latents, for further nodes."};

constexpr const char* tensorName = "latent_tensor";
// A file without this tensor holds values times the oldest format's scale.
constexpr const char* versionName = "latent_format_version_0";

// ComfyUI gives a still in a latent space with a time axis five dimensions, with one frame.
constexpr std::size_t timeAxis = 2;

Latent readLatent(const Path& path) {
  const TensorFileHeader header = readTensorFileHeader(path);
  const TensorEntry* entry = header.find(tensorName);
  if (entry == nullptr || entry->shape.size() < 4 || entry->shape.size() > 5 ||
      !floatTypeOf(*entry))
    throw badInput("{} holds no latent of a picture. Choose a file that SaveLatent wrote.",
                   path.string());
  Shape shape = entry->shape;
  const bool hasTimeAxis = shape.size() == 5;
  if (hasTimeAxis) {
    if (shape[timeAxis] > 1) {
      throw badInput(
          "{} holds a video of {} latent frames, which Gesso cannot decode yet. Choose a picture's "
          "latent.",
          path.string(), shape[timeAxis]);
    }
    shape.erase(shape.begin() + timeAxis);
  }
  const Tensor stored = ops::reshape(storedTensor(path, *entry), shape);
  const double scale =
      header.find(versionName) != nullptr ? 1 : 1 / LatentFormat::named("kl-f8").scale;
  return {.samples = stored * scale, .frames = hasTimeAxis ? 1 : 0};
}

void load(RunContext& /*run*/, NodeCall& call) {
  call.set(loaded, blaming(file, [&] { return readLatent(call.get(file)); }));
}

Path latentStem(const NodeCall& call) {
  const Tensor& latent = call.get(samples).samples;
  return outputStem(call, {static_cast<int>(latent.size(3)), static_cast<int>(latent.size(2)), 0,
                           std::time(nullptr)});
}

// Its values, and the file.
NodeCost latentSavingCost(NodeCall& call) {
  const std::uint64_t bytes = call.get(samples).samples.bytes();
  call.planFile({latentStem(call).string() + "_000000.latent", bytes, prefix.name});
  return {.hostBytes = 2 * bytes};
}

void save(RunContext& run, NodeCall& call) {
  const Tensor& latent = call.get(samples).samples;
  const std::vector<float> values = [&] {
    const ops::Uncounted likeTheVector;
    return ops::toFloats(latent);
  }();
  const std::size_t dataBytes = values.size() * sizeof(float);
  const auto entry = [](const Shape& shape, std::size_t first, std::size_t end) {
    return Json{{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {first, end}}};
  };
  Shape stored = latent.shape();
  if (call.get(samples).frames == 1) stored.insert(stored.begin() + timeAxis, 1);
  std::string header = compactJson({{"__metadata__", Provenance(run, call).graphTexts()},
                                    {tensorName, entry(stored, 0, dataBytes)},
                                    {versionName, entry({0}, dataBytes, dataBytes)}});
  header.resize((header.size() + 7) / 8 * 8, ' ');
  std::string bytes = numberBytes(header.size(), 8, Endian::Little) + header;
  bytes.append(reinterpret_cast<const char*>(values.data()), dataBytes);
  call.noteSavedFile(
      saveOnce(call.outputSlot(0), latentStem(call), ".latent", [&] { return std::move(bytes); }));
}

}  // namespace

NodeType loadLatent() {
  return {{.id = "LoadLatent",
           .title = "Load Latent",
           .summary = "Loads a latent that Gesso or ComfyUI saved.",
           .inputs = {file},
           .outputs = {loaded}},
          load};
}

NodeType saveLatent() {
  return {{.id = "SaveLatent",
           .title = "Save Latent",
           .summary = "Saves a latent, to go on from it in another graph.",
           .inputs = {samples, prefix, gessoOnly(keepsMetadata), gessoOnly(wholeGraph)},
           .outputs = {sameSamples},
           .isOutput = true,
           .traits = {.saves = Saves::Latents, .passes = samples.name}},
          save,
          latentSavingCost};
}

}  // namespace gesso::nodes
