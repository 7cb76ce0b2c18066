#include "engine/check/check.h"
#include "engine/core/json.h"
#include "engine/formats/bytes/byte_order.h"
#include "engine/formats/metadata/exif.h"
#include "engine/formats/metadata/png_text.h"
#include "engine/graph/validate.h"
#include "tests/engine/interop/opened_graphs.h"
#include "tests/engine/interop/sharing_rig.h"
#include "tests/support/hello_graph.h"
#include "tests/support/safetensors_bytes.h"

namespace gesso::test {
namespace {

using namespace std::string_literals;

std::string pngWithText(const std::string& key, const std::string& text) {
  return std::string(pngSignature) + pngTextChunks({{key, text}});
}

std::string jpegWithSegment(char marker, const std::string& data) {
  return "\xff\xd8\xff"s + marker + numberBytes(data.size() + 2, 2, Endian::Big) + data;
}

std::string webpWithChunk(const std::string& type, const std::string& data) {
  return "RIFF\0\0\0\0WEBP"s + type + numberBytes(data.size(), 4, Endian::Little) + data;
}

// One tag of the ASCII type in the first directory, as Pillow writes a str.
std::string exifWithTag(int tag, const std::string& text) {
  return "MM\0*\0\0\0\x08\0\x01"s + numberBytes(tag, 2, Endian::Big) + "\0\x02"s +
         numberBytes(text.size() + 1, 4, Endian::Big) + "\0\0\0\x1a\0\0\0\0"s + text + '\0';
}

}  // namespace

// The texts have the forms that each tool's source writes.
class ToolSettingsTest : public QObject {
  Q_OBJECT
  const NodeCatalogue nodes_ = builtinNodeCatalogue();

  OpenedGraph open(const std::string& bytes) const { return openGraph(bytes, "theirs", nodes_); }

  void expect(const OpenedGraph& opened, const std::string& tool,
              const std::map<std::string, std::string>& values) const {
    VERIFY_CONTAINS(notesOf(opened, Likeness::Exact), tool);
    for (const Problem& problem : validate(opened.graph, nodes_)) {
      if (problem.input != "image") QFAIL(describeProblem(opened.graph, problem).c_str());
    }
    for (const auto& [place, expected] : values)
      QCOMPARE(place + " " + valuesOf(opened, place), place + " " + expected);
  }

 private slots:
  void swarmInEveryContainer() {
    const std::string json = R"({"sui_image_params": {"prompt": "a fox <embed:sub/fur.safetensors>",
        "negativeprompt": "blur", "model": "xl/dreams", "seed": 7, "steps": "12", "cfgscale": 5.5,
        "aspectratio": "1:1", "width": 640, "height": 768, "automaticvae": true,
        "loras": ["ink", "late"], "loraweights": "0.6,0.3", "loratencweights": ["0.2"],
        "lorasectionconfinement": ["0", "1"], "clipstopatlayer": -2, "swarm_version": "0.9.7.0"},
      "sui_models": [{"name": "xl/dreams.safetensors", "param": "model",
        "hash": "0xd7a9105a900fd52748f20725fe52fe52b507fd36bee4fc107b1550a26e6ee1d7"}]})";
    for (const std::string& bytes :
         {json, pngWithText("parameters", json),
          jpegWithSegment('\xe1', std::string(exifMark) + exifWith({{"parameters", json}})),
          jpegWithSegment('\xe1', std::string(exifMark) + exifWithTag(0x0110, json)),
          webpWithChunk("EXIF", exifWith({{"parameters", json}}))}) {
      const OpenedGraph opened = open(bytes);
      expect(opened, "SwarmUI",
             {{"CheckpointLoaderSimple.ckpt_name", "xl/dreams.safetensors"},
              {"CLIPTextEncode.text", "a fox  embedding:sub/fur blur"},
              {"CLIPSetLastLayer.stop_at_clip_layer", "-2"},
              {"LoraLoader.lora_name", "ink.safetensors"},
              {"LoraLoader.strength_model", "0.6"},
              {"LoraLoader.strength_clip", "0.2"},
              {"EmptyLatentImage.height", "768"},
              {"KSampler.seed", "7"},
              {"KSampler.steps", "12"},
              {"KSampler.cfg", "5.5"},
              {"KSampler.sampler_name", "euler"},
              {"KSampler.scheduler", "normal"},
              {"KSampler.noise_source", "comfy"}});
      QCOMPARE(notesOf(opened, Likeness::Different), "");
      QCOMPARE(modelRecordsOf(opened.graph).at("xl/dreams.safetensors").shortHash, "d7a9105a900f");
    }
    const std::string cut = exifWith({{"parameters", json.substr(0, 40)}});
    VERIFY_CONTAINS(errorOf([&] { open(webpWithChunk("EXIF", cut)); }), "made by SwarmUI");
  }

  void swarmRefinesAndReportsItsTags() {
    const OpenedGraph opened = open(R"({"sui_image_params": {"model": "m", "seed": 7, "steps": 20,
        "prompt": "a fox<break>snow <refiner\/\/cid=1>sharp <segment:face,0.6\/\/cid=11> a smile",
        "negativeprompt": "<random:<wc:x>,b><comment:mine><3", "width": 512, "height": 512,
        "refinercontrolpercentage": 0.4, "refinermethod": "PostApply", "refinerupscale": 1.5,
        "refinerupscalemethod": "model-4x.pth", "refinersteps": 10, "seamlesstileable": "true"}})");
    expect(opened, "SwarmUI",
           {{"CLIPTextEncode.text", "a fox BREAK snow <3 a fox BREAK snow  sharp <3"},
            {"UpscaleModelLoader.model_name", "4x.pth"},
            {"ImageScale.width", "768"},
            {"KSamplerAdvanced.noise_seed", "8"},
            {"KSamplerAdvanced.start_at_step", "6"},
            {"KSamplerAdvanced.latent_image", "VAEEncode/0"}});
    for (const char* lost : {"<segment:face", "<random:", "seamless"})
      VERIFY_CONTAINS(notesOf(opened, Likeness::Different), lost);
  }

  void swarmFlux() {
    expect(open(R"({"sui_image_params": {"prompt": "a fox", "model": "pixelwave.gguf", "seed": 1,
        "cfgscale": 1.0, "fluxguidancescale": 2.5, "width": 1024, "height": 1024}})"),
           "SwarmUI",
           {{"UNETLoader.unet_name", "pixelwave.gguf"},
            {"DualCLIPLoader.type", "flux"},
            {"VAELoader.vae_name", "ae.safetensors"},
            {"FluxGuidance.guidance", "2.5"},
            {"KSampler.latent_image", "EmptySD3LatentImage/0"},
            {"KSampler.scheduler", "simple"}});
  }

  void fooocusInA1111sScheme() {
    const std::string start =
        "a fox, cinematic\nNegative prompt: blur\nSteps: 30, Sampler: DPM++ 2M SDE Karras, Seed: "
        "1234567890123456789, Size: 1152x896, CFG scale: 4, Sharpness: 2, ADM Guidance: \"(1.5, "
        "0.8, 0.3)\", Model: jugger, Model hash: aeb7e9e689, Performance: Speed, Scheduler: "
        "karras, "
        "VAE: Default (model), Raw prompt: a fox, Raw negative prompt: , Clip skip: 2, ";
    for (const char* loras : {"Lora hashes: \"ink: 0123456789\", Lora weights: \"ink: 0.6\"",
                              "Lora hashes: \"ink: 0123456789: 0.6\""}) {
      const std::string text = start + loras + ", Version: Fooocus v2.5.5";
      for (const std::string& bytes :
           {pngWithText("parameters", text), webpWithChunk("EXIF", exifWithTag(0x9286, text))}) {
        const OpenedGraph opened = open(bytes);
        expect(opened, "Fooocus",
               {{"CLIPTextEncode.text", "a fox, cinematic blur"},
                {"VAEDecode.vae", "CheckpointLoaderSimple/2"},
                {"LoraLoader.strength_model", "0.6"},
                {"EmptyLatentImage.width", "1152"},
                {"KSampler.seed", "1234567890123456789"},
                {"KSampler.sampler_name", "dpmpp_2m_sde_gpu"},
                {"KSampler.scheduler", "karras"},
                {"KSampler.noise_source", "comfy"}});
        QCOMPARE(modelRecordsOf(opened.graph).at("ink.safetensors").shortHash, "0123456789");
        QCOMPARE(notesOf(opened, Likeness::Different), "");
        VERIFY_CONTAINS(notesOf(opened, Likeness::Close), "sharpening");
      }
    }
  }

  void fooocusInItsOwnScheme() {
    expect(open(pngWithText("parameters", R"j({"adm_guidance": "(1.5, 0.8, 0.3)", "seed": "5",
        "base_model": "jugger", "freeu": "(1.01, 1.02, 0.99, 0.95)", "guidance_scale": 4,
        "full_negative_prompt": ["blur"], "full_prompt": ["a still of a fox", "a fox, detailed"],
        "lora_combined_1": "ink : 0.1", "loras": [["ink", 0.1, "0123456789"]], "prompt": "a fox",
        "refiner_model": "fine", "refiner_switch": 0.5, "resolution": "(1152, 896)", "steps": 8,
        "sampler": "lcm", "scheduler": "lcm", "styles": "['Fooocus V2']", "vae": "clear"})j")),
           "Fooocus",
           {{"CheckpointLoaderSimple.ckpt_name", "jugger.safetensors fine.safetensors"},
            {"VAELoader.vae_name", "clear.safetensors"},
            {"LoraLoader.lora_name", "ink.safetensors"},
            {"FreeU_V2.s2", "0.95 0.95"},
            {"ModelSamplingDiscrete.sampling", "lcm lcm"},
            {"EmptyLatentImage.height", "896"},
            {"KSamplerAdvanced.positive", "ConditioningConcat/0 ConditioningConcat/0"},
            {"KSamplerAdvanced.scheduler", "sgm_uniform sgm_uniform"},
            {"KSamplerAdvanced.start_at_step", "0 4"},
            {"KSamplerAdvanced.add_noise", "enable disable"}});
  }

  void stableDiffusionCppInEveryContainer() {
    const std::string rest =
        "\nNegative prompt: blur\nSteps: 20, CFG scale: 7.000000, Guidance: 3.500000, Eta: inf, "
        "Seed: 42, Size: 512x512, Model: v1-5.ckpt, RNG: cuda, Sampler: dpm++2s_a karras, Clip "
        "skip: 2, Version: stable-diffusion.cpp";
    const std::string text = "fox AND owl & elk<lora:ink:0.5>" + rest;
    for (const std::string& bytes :
         {pngWithText("parameters", text), jpegWithSegment('\xfe', "parameters\0"s + text + '\0'),
          webpWithChunk("XMP ", "<sdcpp:parameters>fox AND owl &amp; elk&lt;lora:ink:0.5&gt;" +
                                    rest + "</sdcpp:parameters>")}) {
      const OpenedGraph opened = open(bytes);
      expect(opened, "stable-diffusion.cpp",
             {{"CheckpointLoaderSimple.ckpt_name", "v1-5.ckpt"},
              {"CLIPTextEncode.text", "fox AND owl & elk blur"},
              {"CLIPSetLastLayer.stop_at_clip_layer", "-2"},
              {"LoraLoader.strength_model", "0.5"},
              {"KSampler.sampler_name", "dpmpp_2s_ancestral"},
              {"KSampler.scheduler", "karras"},
              {"KSampler.noise_source", "a1111_gpu"}});
      QCOMPARE(notesOf(opened, Likeness::Different), "");
    }
  }

  void stableDiffusionCppWithSeparateFiles() {
    const OpenedGraph opened = open(
        "a fox\nSteps: 4, CFG scale: 1.000000, Guidance: 2.000000, Eta: 0.000000, Seed: 1, Size: "
        "768x512, Model: , RNG: cpu, Sampler: euler, TE: clip_l.safetensors, TE: t5xxl.gguf, Unet: "
        "mine-Q4_0.gguf, VAE: ae.sft, Hires upscale: Latent, Hires scale: 2.000000, Hires resize: "
        "0x0, Hires steps: 0, Denoising strength: 0.500000, Version: stable-diffusion.cpp, SDCPP: "
        R"({"loras":[{"multiplier":0.25,"name":"ink.ckpt"}],"models":{"control_net":"c"}})");
    expect(opened, "stable-diffusion.cpp",
           {{"UNETLoader.unet_name", "mine-Q4_0.gguf"},
            {"DualCLIPLoader.clip_name2", "t5xxl.gguf"},
            {"DualCLIPLoader.type", "flux"},
            {"VAELoader.vae_name", "ae.sft"},
            {"LoraLoader.lora_name", "ink.ckpt"},
            {"ModelSamplingFlux.width", "768"},
            {"FluxGuidance.guidance", "2"},
            {"LatentUpscale.width", "1536"},
            {"KSamplerAdvanced.start_at_step", "1"}});
    VERIFY_CONTAINS(notesOf(opened, Likeness::Different), "ControlNet");
  }

  void invokeOfEachVersion() {
    const OpenedGraph today =
        open(pngWithText("invokeai_metadata", R"({"generation_mode": "txt2img",
        "positive_prompt": "a (red fox++)1.2, close-up, snow- <fur> [x]", "negative_prompt": "blur",
        "width": 512, "height": 768, "seed": 9, "rand_device": "cpu", "cfg_scale": 7.5, "steps": 30,
        "cfg_rescale_multiplier": 0.7, "scheduler": "dpmpp_2m_k", "clip_skip": 1, "seamless_x": true,
        "model": {"key": "k", "hash": "blake3:00", "name": "dreams", "base": "sd-1", "type": "main"},
        "loras": [{"model": {"name": "ink"}, "weight": 0.75}], "controlnets": []})"));
    expect(today, "InvokeAI",
           {{"CLIPTextEncode.text",
             "a (red (fox:1.2100):1.2000), close-up, (snow:0.9000) fur \\[x\\] blur"},
            {"CheckpointLoaderSimple.ckpt_name", "dreams.safetensors"},
            {"CLIPSetLastLayer.stop_at_clip_layer", "-2"},
            {"LoraLoader.strength_model", "0.75"},
            {"RescaleCFG.multiplier", "0.7"},
            {"KSampler.sampler_name", "dpmpp_2m"},
            {"KSampler.scheduler", "karras"}});
    VERIFY_CONTAINS(notesOf(today, Likeness::Different), "seamless");
    expect(open(pngWithText("invokeai_metadata", R"({"generation_mode": "sdxl_img2img", "seed": 1,
        "positive_prompt": "a", "width": 64, "height": 64, "steps": 10, "strength": 0.7,
        "scheduler": "euler_a", "model": {"model_name": "xl", "base_model": "sdxl"},
        "loras": [{"lora": {"model_name": "ink"}, "weight": 1}], "refiner_start": 0.8,
        "refiner_model": {"model_name": "fine"}, "refiner_scheduler": "unipc"})")),
           "InvokeAI",
           {{"LoraLoader.lora_name", "ink.safetensors"},
            {"KSamplerAdvanced.start_at_step", "3 8"},
            {"KSamplerAdvanced.sampler_name", "euler_ancestral uni_pc_bh2"},
            {"KSamplerAdvanced.latent_image", "VAEEncode/0 KSamplerAdvanced/0"}});
    expect(open(pngWithText("sd-metadata", R"({"model": "stable diffusion", "model_id": "sd-1.5",
        "app_id": "invoke-ai/InvokeAI", "image": {"prompt": [{"prompt": "a fox [blur]"}], "seed": 3,
        "steps": 9, "sampler": "k_euler_a", "width": 64, "height": 64, "type": "txt2img"}})")),
           "InvokeAI",
           {{"CLIPTextEncode.text", "a fox blur"}, {"KSampler.sampler_name", "euler_ancestral"}});
  }

  void invokeGraphThatRan() {
    Json graph = Json::parse(R"({"id": "g", "edges": [], "nodes": {
        "a": {"type": "denoise_latents", "steps": 7, "denoising_start": 0.5},
        "model": {"type": "main_model_loader", "model": {"name": "dreams", "base": "sd-1"}},
        "ink": {"type": "lora_loader", "lora": {"name": "ink"}, "weight": 0.5},
        "pick": {"type": "lora_selector", "lora": {"name": "fur"}, "weight": 0.25},
        "all": {"type": "collect"}, "loras": {"type": "lora_collection_loader"},
        "skip": {"type": "clip_skip", "skipped_layers": 1},
        "text": {"type": "string", "value": "a fox++"},
        "join": {"type": "string_join", "string_left": "", "string_right": " in snow"},
        "good": {"type": "compel", "prompt": "stale"}, "bad": {"type": "compel", "prompt": "blur"},
        "seed": {"type": "integer", "value": 42}, "control": {"type": "controlnet"},
        "noise": {"type": "noise", "seed": 0, "width": 512, "height": 768},
        "pass": {"type": "denoise_latents", "steps": 30, "cfg_scale": 6.5, "scheduler": "dpmpp_2m_k"},
        "vae": {"type": "vae_loader", "vae_model": {"name": "mse"}}, "out": {"type": "l2i"}}})");
    for (const auto& [from, output, to, input] : std::vector<std::array<const char*, 4>>{
             {"model", "unet", "ink", "unet"},
             {"ink", "unet", "loras", "unet"},
             {"pick", "lora", "all", "item"},
             {"all", "collection", "loras", "loras"},
             {"loras", "unet", "pass", "unet"},
             {"skip", "clip", "good", "clip"},
             {"text", "value", "join", "string_left"},
             {"join", "value", "good", "prompt"},
             {"good", "conditioning", "pass", "positive_conditioning"},
             {"bad", "conditioning", "pass", "negative_conditioning"},
             {"seed", "value", "noise", "seed"},
             {"noise", "noise", "pass", "noise"},
             {"control", "control", "pass", "control"},
             {"pass", "latents", "a", "latents"},
             {"vae", "vae", "out", "vae"}}) {
      graph["edges"].push_back({{"source", {{"node_id", from}, {"field", output}}},
                                {"destination", {{"node_id", to}, {"field", input}}}});
    }
    const OpenedGraph opened =
        open(std::string(pngSignature) +
             pngTextChunks({{"invokeai_graph", graph.dump()}, {"invokeai_workflow", "{}"}}));
    expect(opened, "InvokeAI",
           {{"CLIPTextEncode.text", "a (fox:1.2100) in snow blur"},
            {"CheckpointLoaderSimple.ckpt_name", "dreams.safetensors"},
            {"VAELoader.vae_name", "mse.safetensors"},
            {"LoraLoader.strength_model", "0.5 0.25"},
            {"CLIPSetLastLayer.stop_at_clip_layer", "-2"},
            {"EmptyLatentImage.height", "768"},
            {"KSampler.seed", "42"},
            {"KSampler.steps", "30"},
            {"KSampler.cfg", "6.5"},
            {"KSampler.scheduler", "karras"}});
    VERIFY_CONTAINS(notesOf(opened, Likeness::Different), "\"controlnet, denoise_latents\"");
    graph["nodes"] = {{"big", {{"type", "esrgan"}}}};
    VERIFY_CONTAINS(errorOf([&] { open(graph.dump()); }), "denoises no picture");
  }

  void invokeWorkflow() {
    const std::string workflow = R"({"name": "w", "meta": {"version": "3.0.0"}, "nodes": [
        {"id": "1", "type": "invocation", "data": {"type": "flux_model_loader",
         "inputs": {"model": {"value": {"name": "dev", "base": "flux"}}}}},
        {"id": "2", "type": "invocation", "data": {"type": "flux_text_encoder",
         "inputs": {"prompt": {"value": "a cat"}}}},
        {"id": "3", "type": "invocation", "data": {"type": "rand_int", "inputs": {}}},
        {"id": "4", "type": "invocation", "data": {"type": "flux_denoise", "inputs": {
         "num_steps": {"value": 12}, "guidance": {"value": 2.5}, "seed": {"value": 5},
         "width": {"value": 640}, "height": {"value": 896}, "latents": {}}}},
        {"id": "5", "type": "notes", "data": {}}], "edges": [
        {"source": "1", "sourceHandle": "transformer", "target": "4", "targetHandle": "transformer"},
        {"source": "2", "sourceHandle": "conditioning", "target": "4",
         "targetHandle": "positive_text_conditioning"},
        {"source": "3", "sourceHandle": "value", "target": "4", "targetHandle": "seed"},
        {"source": "3", "target": "4", "type": "collapsed"}]})";
    for (const std::string& bytes : {workflow, pngWithText("invokeai_workflow", workflow)}) {
      const OpenedGraph opened = open(bytes);
      expect(opened, "InvokeAI",
             {{"UNETLoader.unet_name", "dev.safetensors"},
              {"CLIPTextEncode.text", "a cat "},
              {"FluxGuidance.guidance", "2.5"},
              {"EmptySD3LatentImage.height", "896"},
              {"KSampler.steps", "12"}});
      VERIFY_CONTAINS(notesOf(opened, Likeness::Different), "No seed");
    }
  }

  void invokeFamilies() {
    const auto with = [&](const std::string& base) {
      return open(
          replaceAll(R"j({"generation_mode": "x_txt2img", "positive_prompt": "a (fox)", "seed": 1,
          "width": 64, "height": 64, "guidance": 4, "model": {"name": "m", "base": "BASE"}})j",
                     "BASE", base));
    };
    expect(with("flux"), "InvokeAI",
           {{"CLIPTextEncode.text", "a \\(fox\\) "},
            {"KSampler.cfg", "1"},
            {"KSampler.model", "ModelSamplingFlux/0"}});
    for (const char* base : {"sd-3", "flux2", "krea-2"})
      expect(with(base), "InvokeAI", {{"KSampler.latent_image", "EmptySD3LatentImage/0"}});
    VERIFY_CONTAINS(notesOf(with("cogview4"), Likeness::Different), "does not run");
  }

  void civitaisText() {
    const OpenedGraph opened = open(
        "a fox\nNegative prompt: blur\nSteps: 40, Sampler: DPM++ 2M Karras, CFG scale: 7, Seed: 2, "
        "Size: 1216x832, Clip skip: 2, Created Date: 2025-02-25T22:09:08.8166925Z, Civitai "
        R"(resources: [{"type":"checkpoint","modelVersionId":128713,"modelName":"Dream Shaper",)"
        R"("modelVersionName":"8"},{"type":"lora","weight":0.4,"modelVersionId":5}], )"
        R"(Civitai metadata: {"workflow":"txt2img"})");
    expect(opened, "Civitai",
           {{"CheckpointLoaderSimple.ckpt_name", "dreamShaper_8.safetensors"},
            {"LoraLoader.strength_model", "0.4"},
            {"KSampler.scheduler", "karras"}});
    QCOMPARE(modelRecordsOf(opened.graph).at("civitai_5.safetensors").source,
             "https://civitai.com/model-versions/5");
    expect(
        open("a fox\nSteps: 25, Sampler: Undefined, CFG scale: 3.5, Seed: 2, Size: 64x64, Civitai "
             R"(resources: [{"modelName":"M","air":"urn:air:flux1:checkpoint:civitai:1@2"}])"),
        "Civitai", {{"FluxGuidance.guidance", "3.5"}, {"KSampler.cfg", "1"}});
  }

  void civitaisPrompt() {
    const OpenedGraph opened = open(webpWithChunk("EXIF", exifWith({{"parameters", R"({
        "1": {"class_type": "CheckpointLoaderSimple",
              "inputs": {"ckpt_name": "urn:air:sd1:checkpoint:civitai:1@2"}},
        "2": {"class_type": "smZ CLIPTextEncode",
              "inputs": {"text": "a fox", "parser": "A1111", "with_SDXL": false, "clip": ["1", 1]}},
        "3": {"class_type": "PreviewAny", "inputs": {"source": ["2", 0]}},
        "extra": {"airs": ["urn:air:sd1:checkpoint:civitai:1@2"]}, "extraMetadata": "{}"})"}})));
    expect(opened, "Civitai", {{"CLIPTextEncode.syntax", "a1111"}});
    QCOMPARE(opened.graph.nodes.size(), 3U);
    QCOMPARE(modelRecordsOf(opened.graph).begin()->second.source,
             "https://civitai.com/model-versions/2");
  }

  void theLoaderFitsTheFileThatIsHere() {
    const SharingRig rig;
    const std::string file =
        safetensorsBytes(R"({"w":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}})", "data");
    rig.write("checkpoints/flux1-whole.safetensors", file);
    const ImportedGraph whole = importGraph(
        R"({"sui_image_params": {"model": "flux1-whole", "cfgscale": 1}})", "a", rig.here);
    QCOMPARE(valuesOf({whole.graph}, "VAEDecode.vae"), "CheckpointLoaderSimple/2");
    QVERIFY(whole.report.missingModels.empty());
    QCOMPARE(whole.graph.parameters.at("model").targets.at(0).input, "ckpt_name");

    const ImportedGraph renamed = importGraph(
        replaceAll(
            R"({"sui_image_params": {"model": "m"}, "sui_models": [{"name": "m.safetensors", "hash": "0xHASH"}]})",
            "HASH", sha256Of(file.substr(file.size() - 4))),
        "a", rig.here);
    QCOMPARE(renamed.report.relinked.size(), 1U);
    QVERIFY(renamed.report.relinked.at(0).byHash);
  }

  void anUnknownSaverIsAMissingNode() {
    SharingRig rig;
    rig.here.downloads = ModelCatalogue::builtin();
    for (const bool hasPreview : {false, true}) {
      Graph graph = helloGraph();
      graph.nodes["1"].inputs["ckpt_name"] = "sd3.5_large_fp8_scaled.safetensors";
      graph.nodes["7"] = {.type = "Image Save", .inputs = {{"images", Link{"8"}}}};
      graph.nodes["8"] = {.type = "FilmGrain", .inputs = {{"image", Link{"6"}}}};
      if (hasPreview)
        graph.nodes["9"] = {.type = "PreviewImage", .inputs = {{"images", Link{"6"}}}};
      const ImportReport report = rig.open(graph).report;
      QCOMPARE(join(report.missingNodes, ", "), "FilmGrain, Image Save");
      QCOMPARE(report.likeness(), Likeness::Different);
      QCOMPARE(report.missingModels.at(0).download, "");
      std::string errors;
      for (const Problem& problem :
           checkGraph(graph, nodes_, *rig.here.models, rig.here.downloads)) {
        QCOMPARE(problem.download, "");
        errors += problem.severity == Severity::Error ? "<" + problem.node + ">" : "";
      }
      QCOMPARE(errors, "<1><7><8>");
    }
  }

  void anUnknownInputIsNotCalledExact() {
    SharingRig rig;
    rig.here.models.reset();
    Graph graph = helloGraph();
    QCOMPARE(rig.open(graph).report.likeness(), Likeness::Exact);
    graph.nodes["5"].inputs["eta"] = 0.5;
    VERIFY_CONTAINS(notesOf({.notes = rig.open(graph).report.notes}, Likeness::Different),
                    "no input \"eta\"");
  }
};

const Suite<ToolSettingsTest> suite;

}  // namespace gesso::test

#include "tool_settings_test.moc"
