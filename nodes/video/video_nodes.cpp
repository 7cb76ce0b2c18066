#include "nodes/video/video_nodes.h"

#include "engine/models/autoencoders/pictures.h"
#include "engine/models/encoders/clip_vision_model.h"
#include "engine/node_api/gesso_only.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/noise.h"
#include "engine/sampling/conditioning.h"
#include "nodes/control/control_nodes.h"
#include "nodes/image/resizing.h"
#include "nodes/loaders/model_outputs.h"

namespace gesso::nodes {
namespace {

constexpr Input<ModelName> checkpoint{
    .name = "ckpt_name",
    .tooltip = "SVD or SVD-XT, under checkpoints/ in a models folder.",
    .folder = "checkpoints"};
constexpr Input<ModelName> folder{
    .name = "model_path",
    .tooltip = "A folder with a model_index.json, under diffusers/ in a models folder.",
    .folder = "diffusers"};
constexpr Output<ClipVisionModel> visionOutput{.name = "CLIP_VISION",
                                               .tooltip = "The encoder of the first picture."};

constexpr Input<ClipVisionModel> vision{.name = "clip_vision",
                                        .tooltip = "The model's encoder of pictures."};
constexpr Input<Image> image{
    .name = "init_image",
    .tooltip =
        "The picture to set in motion, or one for each video. It is cropped to the video's shape."};
constexpr Input<Autoencoder> vae{.name = "vae", .tooltip = "The model's VAE."};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The video's width.",
                           .initial = 1024,
                           .range = {16, 16384},
                           .step = 8,
                           .unit = "px",
                           .role = Role::Width};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The video's height.",
                            .initial = 576,
                            .range = {16, 16384},
                            .step = 8,
                            .unit = "px",
                            .role = Role::Height};
constexpr Input<int> frames{.name = "video_frames",
                            .tooltip = "SVD was trained on 14 frames, and SVD-XT on 25.",
                            .initial = 14,
                            .range = {1, 4096}};
constexpr Input<int> motion{.name = "motion_bucket_id",
                            .tooltip = "Higher gives more motion.",
                            .initial = 127,
                            .range = {1, 1023}};
constexpr Input<int> fps{.name = "fps",
                         .tooltip = "The frame rate that the motion should suit.",
                         .initial = 6,
                         .range = {1, 1024}};
constexpr Input<double> augmentation{
    .name = "augmentation_level",
    .tooltip = "Noise added to the picture. More lets the video stray further from it.",
    .initial = 0,
    .range = {0, 10},
    .step = 0.01};
constexpr Input<int> videos{.name = "batch_size",
                            .tooltip = "How many videos to make at once.",
                            .initial = 1,
                            .range = {1, 64},
                            .role = Role::BatchSize};
constexpr Output<Conditioning> positive{.name = "positive", .tooltip = "The picture, as a prompt."};
constexpr Output<Conditioning> negative{.name = "negative", .tooltip = "No picture."};
constexpr Output<Latent> latent{.name = "latent", .tooltip = "A blank latent for each frame."};

void load(NodeCall& call, const Input<ModelName>& input) {
  const Model model = blaming(input, [&] { return loadModel(call.get(input)); });
  if (!model.vision) {
    throw InputError(
        input.name,
        badInput("{} has no encoder of pictures. Choose a whole Stable Video Diffusion model.",
                 call.get(input).string()));
  }
  call.set(modelOutput, model.diffusion);
  call.set(visionOutput, model.vision);
  call.set(vaeOutput, model.vae);
}

void condition(RunContext& run, NodeCall& call) {
  const Tensor pictures = call.get(image).rgb();
  const std::int64_t count = call.get(videos);
  if (count > 1 && pictures.size(0) != 1 && pictures.size(0) != count) {
    throw InputError(
        image.name,
        badInput("There are {} pictures for {} videos. Give one picture, or one for each.",
                 pictures.size(0), count));
  }
  // As in ComfyUI, one video reads several pictures as the tokens of one prompt.
  const Tensor seen = call.get(vision).encode(run, pictures, /*crops=*/true).embeddings;
  Prompt prompt{ops::reshape(seen, {count > 1 ? pictures.size(0) : 1, -1, seen.size(-1)})};
  prompt.attachments.set(MotionConditioning{.framesPerSecond = static_cast<double>(call.get(fps)),
                                            .motionBucket = static_cast<double>(call.get(motion)),
                                            .noiseAugmentation = call.get(augmentation)});

  Tensor pixels = resizeImage(run, pictures, {call.get(height), call.get(width), "bilinear", true});
  // From a fixed seed, where ComfyUI takes none, so that the graph makes the same video again.
  if (call.get(augmentation) > 0)
    pixels = ops::addScaled(pixels, NoiseGenerator(0, {}).normal(pixels.shape()),
                            call.get(augmentation));
  prompt.sourceLatent = blaming(vae, [&] { return encodePictures(run, call.get(vae), pixels); });
  call.set(positive, {{prompt}});

  Shape shape = prompt.sourceLatent.shape();
  prompt.hidden = ops::zeros(prompt.hidden.shape());
  prompt.sourceLatent = ops::zeros(shape);
  call.set(negative, {{prompt}});
  shape.front() = count * call.get(frames);
  call.set(latent, {.samples = ops::zeros(shape), .frames = count > 1 ? call.get(frames) : 0});
}

}  // namespace

void addVideoNodes(NodeRegistry& registry) {
  registry.add(
      "loaders",
      {{{.id = "ImageOnlyCheckpointLoader",
         .title = "Load Video Checkpoint",
         .summary =
             "Loads Stable Video Diffusion, its encoder of pictures and its VAE from one file.",
         .inputs = {checkpoint},
         .outputs = {modelOutput, visionOutput, vaeOutput}},
        [](RunContext&, NodeCall& call) { load(call, checkpoint); }},
       {{.id = "ImageOnlyDiffusersLoader",
         .title = "Load Video Diffusers Model",
         .summary = "Loads Stable Video Diffusion, its encoder of pictures and its VAE from a "
                    "diffusers folder.",
         .inputs = {folder},
         .outputs = {modelOutput, visionOutput, vaeOutput}},
        [](RunContext&, NodeCall& call) { load(call, folder); }}});
  registry.add("conditioning", {{{.id = "SVD_img2vid_Conditioning",
                                  .title = "Image to Video Conditioning",
                                  .summary = "Makes the prompts and the latent with which Stable "
                                             "Video Diffusion animates a picture.",
                                  .inputs = {vision, image, vae, width, height, frames, motion, fps,
                                             augmentation, gessoOnly(videos)},
                                  .outputs = {positive, negative, latent}},
                                 condition}});
}

}  // namespace gesso::nodes
