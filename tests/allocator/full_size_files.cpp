#include "tests/allocator/full_size_files.h"

#include <algorithm>

#include "engine/core/json.h"
#include "engine/imaging/image_writer.h"
#include "engine/ops/tensor.h"
#include "tests/parity/seeded_models.h"

namespace gesso::test {
namespace {

struct Stored {
  std::string dtype;
  Shape shape;
};
using Tensors = std::map<std::string, Stored>;

// The tensors of the manifest's file whose path has `part` in it.
Tensors tensorsOf(const std::string& manifest, const std::string& part = "") {
  const Path path = referenceFolder() / "manifests" / (manifest + ".json");
  const Json files = parseJson(readFile(path, 16 << 20), path.string()).at("files");
  for (const auto& [name, file] : files.items()) {
    if (name.find(part) == std::string::npos) continue;
    Tensors tensors;
    for (const auto& [key, tensor] : file.at("tensors").items())
      tensors[key] = {tensor[0], tensor[1].get<Shape>()};
    return tensors;
  }
  throw runFailed("{} has no {}.", manifest, part);
}

void writeSparse(const Path& path, const Tensors& tensors) {
  Json description;
  for (const auto& [name, tensor] : tensors)
    description["tensors"][name] = {tensor.dtype, tensor.shape, 0, 0};
  std::filesystem::create_directories(path.parent_path());
  writeSeededSafetensors(path, description, Contents::HeadersOnly);
}

// As the published fp8 files have it: the matrices, but not the tables or the VAE.
Tensors inFp8(Tensors tensors) {
  for (auto& [name, tensor] : tensors) {
    const bool isTable = name.find("embed") != std::string::npos || name.ends_with("shared.weight");
    if (tensor.shape.size() == 2 && !isTable && !name.starts_with("first_stage_model."))
      tensor.dtype = "F8_E4M3";
  }
  return tensors;
}

// For every matrix in the denoiser's blocks, in kohya's names.
Tensors adapterFor(const Tensors& model, std::int64_t rank, bool isLoha = false) {
  Tensors adapter;
  for (const auto& [name, tensor] : model) {
    const std::size_t start = name.starts_with("model.diffusion_model.") ? 22 : 0;
    if (tensor.shape.size() != 2 || name.find("_blocks.", start) == std::string::npos) continue;
    std::string layer = "lora_unet_" + name.substr(start, name.rfind('.') - start);
    std::ranges::replace(layer, '.', '_');
    const Stored up{"F16", {tensor.shape[0], rank}};
    const Stored down{"F16", {rank, tensor.shape[1]}};
    if (isLoha) {
      adapter[layer + ".hada_w1_a"] = adapter[layer + ".hada_w2_a"] = up;
      adapter[layer + ".hada_w1_b"] = adapter[layer + ".hada_w2_b"] = down;
    } else {
      adapter[layer + ".lora_up.weight"] = up;
      adapter[layer + ".lora_down.weight"] = down;
    }
  }
  return adapter;
}

// Real-ESRGAN x4plus: 23 blocks of 64 channels, which grow by 32.
Tensors esrgan() {
  Tensors tensors;
  const auto add = [&](const std::string& layer, std::int64_t out, std::int64_t in) {
    tensors[layer + ".weight"] = {"F32", {out, in, 3, 3}};
    tensors[layer + ".bias"] = {"F32", {out}};
  };
  add("conv_first", 64, 3);
  for (int i = 0; i < 23 * 3 * 5; ++i) {
    add(formatted("body.{}.rdb{}.conv{}", i / 15, i / 5 % 3 + 1, i % 5 + 1), i % 5 < 4 ? 32 : 64,
        64 + i % 5 * 32);
  }
  for (const char* layer : {"conv_body", "conv_up1", "conv_up2", "conv_hr"}) add(layer, 64, 64);
  add("conv_last", 3, 64);
  return tensors;
}

void writeModels(const Path& models) {
  for (const char* manifest : {"encoders", "taesd", "taesdxl", "tiny-language"})
    writeSeededModel(manifest, models, Contents::HeadersOnly);
  std::filesystem::rename(writeSeededModel("sd-turbo-diffusers", models, Contents::HeadersOnly),
                          models / "diffusers/sd-turbo");
  std::filesystem::copy(referenceFolder() / "../../resources/models", models,
                        std::filesystem::copy_options::recursive);
  const auto write = [&](const std::string& name, const Tensors& tensors) {
    writeSparse(models / (name + ".safetensors"), tensors);
  };
  const Tensors sd15 = tensorsOf("sd15");
  const Tensors sdxl = tensorsOf("sdxl");
  const Tensors flux = tensorsOf("flux-dev");
  write("checkpoints/v1-5-pruned-emaonly-fp16", sd15);
  write("checkpoints/other-sd15", sd15);
  write("checkpoints/sd_xl_base_1.0", sdxl);
  write("checkpoints/sd_xl_turbo_1.0_fp16", sdxl);
  write("checkpoints/sd_xl_refiner_1.0", tensorsOf("sdxl-refiner"));
  write("checkpoints/svd_xt", tensorsOf("svd-xt"));
  write("checkpoints/flux1-schnell-fp8", tensorsOf("flux-schnell"));
  write("diffusion_models/flux1-dev", flux);
  write("diffusion_models/flux1-dev-fp8", inFp8(flux));
  write("diffusion_models/qwen_image_2512_fp8_e4m3fn", tensorsOf("qwen-image"));
  Tensors editor = tensorsOf("qwen-image");
  editor["__index_timestep_zero__"] = {"F32", {0}};
  write("diffusion_models/qwen_image_edit_2511_fp8mixed", editor);
  write("text_encoders/qwen_2.5_vl_7b_fp8_scaled", tensorsOf("qwen25-vl-7b-scaled"));
  for (const char* name : {"qwen_image_2.1_int8_convrot", "qwen_image_2.1_turbo_int8_convrot"})
    write(formatted("diffusion_models/{}", name), tensorsOf("qwen-image-21"));
  write("text_encoders/qwen3vl_8b_int8_convrot", tensorsOf("qwen3-vl-8b-int8"));
  write("vae/qwen_image_2.1_vae_bf16", tensorsOf("qwen-image-21-vae"));
  write("diffusion_models/hidream_i1_dev_fp8", inFp8(tensorsOf("hidream")));
  write("text_encoders/t5xxl_fp8_e4m3fn_scaled", inFp8(tensorsOf("encoders", "t5xxl")));
  write("text_encoders/llama_3.1_8b_instruct_fp8_scaled", inFp8(tensorsOf("encoders", "llama.")));
  write("diffusion_models/krea2_turbo_fp8_scaled", tensorsOf("krea2-fp8"));
  write("text_encoders/qwen3vl_4b_fp8_scaled", tensorsOf("qwen3-vl-4b-fp8"));
  write("diffusion_models/anima-base-v1.0", tensorsOf("anima"));
  write("text_encoders/qwen_3_06b_base", tensorsOf("qwen3-06b"));
  write("vae/qwen_image_vae", tensorsOf("causal-vae"));
  write("diffusion_models/z_image_turbo_bf16", tensorsOf("z-image"));
  write("text_encoders/qwen_3_4b", tensorsOf("qwen3"));
  write("diffusion_models/flux-2-klein-4b-fp8", inFp8(tensorsOf("flux2-klein-4b")));
  write("diffusion_models/flux2_dev_fp8mixed", tensorsOf("flux2-dev-fp8"));
  write("diffusion_models/flux3-image-klein-int8-convrot", tensorsOf("flux3-int8"));
  write("text_encoders/qwen3vl_4b_int8_convrot", tensorsOf("qwen3-vl-4b-int8"));
  write("vae/flux2-vae", tensorsOf("flux2-vae"));
  // Its vocabulary is one of its tensors, so that must be written too.
  std::filesystem::rename(writeSeededModel("mistral-small", models, Contents::HeadersOnly),
                          models / "text_encoders/mistral_3_small_flux2_fp8.safetensors");
  write("controlnet/control_v11p_sd15_canny_fp16", tensorsOf("control-sd15"));
  write("upscale_models/RealESRGAN_x4plus", esrgan());

  Tensors inpainting = tensorsOf("sd21");
  inpainting.at("model.diffusion_model.input_blocks.0.0.weight").shape[1] = 9;
  write("checkpoints/512-inpainting-ema", inpainting);
  Tensors sd35 = tensorsOf("sd35-large");
  for (const auto& tensor : tensorsOf("sd3-medium")) {
    if (tensor.first.starts_with("text_encoders.")) sd35.insert(tensor);
  }
  write("checkpoints/sd3.5_large_fp8_scaled", inFp8(sd35));

  for (const auto& [family, model] : {std::pair{"sd15", sd15}, {"sdxl", sdxl}, {"flux", flux}}) {
    for (const int rank : {8, 64})
      write(formatted("loras/{}-{}", family, rank), adapterFor(model, rank));
  }
  write("loras/sd15-loha", adapterFor(sd15, 8, true));
  write("loras/sdxl-loha", adapterFor(sdxl, 8, true));
}

void writePictures(const Path& input) {
  constexpr int side = 1024;
  const auto row = [](int y) {
    std::vector<float> pixels(4 * side, 1);
    for (int x = side / 4; y > side / 4 && y < side / 2 && x < side / 2; ++x) pixels[4 * x + 3] = 0;
    return pixels;
  };
  const std::string png = encodeImage({side, side, 4, row}, {}, {});
  std::filesystem::create_directories(input / "my-subject");
  for (const char* name : {"photo.png", "my-subject/1.png", "my-subject/2.png"})
    writeFileAtomically(input / name, png);
}

}  // namespace

void writeFullSizeFiles(const Path& folder) {
  writeModels(folder / "models");
  writePictures(folder / "input");
}

}  // namespace gesso::test
