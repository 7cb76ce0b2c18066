#include <set>

#include "engine/check/check.h"
#include "engine/check/model_facts.h"
#include "engine/os/locations.h"
#include "tests/engine/interop/sharing_rig.h"
#include "tests/support/sparse_model.h"

namespace gesso::test {

class UnsupportedModelsTest : public QObject {
  Q_OBJECT

  static Graph starter(const std::string& name, const SharingRig& rig) {
    const Path file = resourceFolder() / "workflows" / (name + ".gesso.json");
    return beginImport(readFile(file, 1 << 20), name, rig.here).graph;
  }

  static std::set<std::string> offersFor(const Graph& graph, const SharingRig& rig) {
    std::set<std::string> offers;
    for (const Problem& problem :
         checkGraph(graph, rig.here.nodes, *rig.here.models, ModelCatalogue::builtin())) {
      if (!problem.download.empty()) offers.insert(problem.download);
    }
    return offers;
  }

 private slots:
  void aSoundFileIsRefusedByItsTrueName_data() {
    QTest::addColumn<QByteArray>("folder");
    QTest::addColumn<QByteArray>("layout");
    const auto row = [](const char* name, const char* folder, const char* layout) {
      QTest::newRow(name) << QByteArray(folder) << QByteArray(layout);
    };
    row("stored as NF4", "checkpoints",
        R"({"img_in.weight": ["U8", [96, 1]], "img_in.weight.quant_state.bitsandbytes__nf4": ["U8", [82]]})");
    row("stored as nvfp4 in another order", "text_encoders",
        R"({"a.weight": ["U8", [4, 8]], "a.weight_scale": ["F8_E4M3", [4, 1]], "a.weight_scale_2": ["F32", []]})");
    row("stored as int8 with zero points", "diffusion_models",
        R"({"a.weight": ["I8", [4, 8]], "a.weight_scale": ["F32", []], "a.weight_zero_point": ["I8", []]})");
    row("stored as mxfp8 in another order", "diffusion_models",
        R"({"a.weight": ["F8_E4M3", [4, 32]], "a.weight_scale": ["F8_E8M0", [4, 1]]})");
    row("a scale for each block", "controlnet",
        R"({"a.weight": ["F8_E4M3", [4, 8]], "a.weight_scale_inv": ["F32", [2, 1]]})");
    row("stored as SVDQuant", "diffusion_models",
        R"({"a.qweight": ["I8", [4, 8]], "a.wscales": ["BF16", [4]]})");
    row("is a Lens model", "diffusion_models",
        R"({"transformer_blocks.0.attn.img_qkv.weight": ["F16", [4, 8]]})");
    row("is a Cosmos Predict2 model", "diffusion_models",
        R"({"net.blocks.0.mlp.layer1.weight": ["F16", [1]]})");
    row("is an Anima 3.8B model", "diffusion_models",
        R"({"net.llm_adapter.embed.weight": ["F16", [1]], "net.blocks.0.mlp.layer1.weight": ["F16", [1]], "net.anima_v2_connector.a": ["F16", [1]]})");
    row("is a Z-Image Omni model", "diffusion_models",
        R"({"cap_embedder.1.weight": ["F16", [8, 4]], "noise_refiner.0.adaLN_modulation.0.weight": ["F16", [32, 4]], "siglip_embedder.0.weight": ["F16", [4]]})");
    row("is a pixel-space Z-Image model", "diffusion_models",
        R"({"cap_embedder.1.weight": ["F16", [8, 4]], "noise_refiner.0.adaLN_modulation.0.weight": ["F16", [32, 4]], "dec_net.cond_embed.weight": ["F16", [4, 8]]})");
    row("is no model patch that Gesso can run", "model_patches",
        R"({"audio_proj.proj1.weight": ["F16", [8, 4]]})");
    row("is a Wan 2.2 or upscaling Wan VAE", "vae",
        R"({"decoder.middle.0.residual.0.gamma": ["F16", [8]], "decoder.head.2.weight": ["F16", [12, 8]]})");
    row("is an IP-Adapter", "controlnet", R"({"ip_adapter.1.to_k_ip.weight": ["F16", [1]]})");
    row("is a LoRA for Wan", "loras",
        R"({"diffusion_model.blocks.0.ffn.0.lora_A.weight": ["F16", [1, 4]], "diffusion_model.blocks.0.ffn.0.lora_B.weight": ["F16", [4, 1]]})");
    row("is a LoRA for Cosmos", "loras",
        R"({"lora_unet_blocks_0_adaln_modulation_cross_attn_1.diff": ["F16", [4, 5120]], "lora_unet_blocks_0_cross_attn_k_proj.diff": ["F16", [4, 4]]})");
    row("is a LoRA for Lumina 2", "loras",
        R"({"diffusion_model.layers.0.attention.to_k.lora_A.weight": ["F16", [1, 2304]], "diffusion_model.layers.0.attention.to_k.lora_B.weight": ["F16", [768, 1]]})");
  }

  void aSoundFileIsRefusedByItsTrueName() {
    QFETCH(const QByteArray, folder);
    QFETCH(const QByteArray, layout);
    const ScratchFolder disk;
    writeSparseModel(disk / "m.safetensors", Json::parse(layout.toStdString()));
    const std::string fault = readModelFacts(disk / "m.safetensors", folder.toStdString()).fault;
    VERIFY_CONTAINS(fault, QTest::currentDataTag());
    QVERIFY2(fault.find("ownload") == std::string::npos, fault.c_str());
  }

  void zImagesStarterIsOfferedAllThatItNeeds() {
    const SharingRig rig;
    QCOMPARE(offersFor(starter("z-image-turbo", rig), rig),
             (std::set<std::string>{"flux-vae", "qwen-vocabulary", "qwen3-4b", "z-image-turbo"}));
  }

  void hiDreamsVocabularyIsKnownBeforeItsLlamaIsThere() {
    const SharingRig rig;
    const Graph graph = starter("hidream", rig);
    QCOMPARE(offersFor(graph, rig),
             (std::set<std::string>{"flux-vae", "hidream-clip-g", "hidream-clip-l", "hidream-dev",
                                    "llama3", "llama3-vocabulary", "t5xxl"}));
    rig.write("tokenizers/llama3/tokenizer.model", "");
    QVERIFY(!offersFor(graph, rig).contains("llama3-vocabulary"));
  }

  void aFamilyThatCannotRunIsNotExactAndGetsNoOffer() {
    SharingRig rig;
    rig.here.downloads = ModelCatalogue::builtin();
    const Graph flux = starter("flux-dev", rig);
    QVERIFY(offersFor(flux, rig).contains("flux-vae"));

    Graph byType = flux;
    for (auto& [id, node] : byType.nodes) {
      if (node.type == "DualCLIPLoader") node.inputs["type"] = Value("hunyuan_video");
    }
    QCOMPARE(offersFor(byType, rig).size(), 0U);

    const Json chroma = Json::parse(R"({"distilled_guidance_layer.a": ["F16", [1]]})");
    writeSparseModel(rig.folder / "diffusion_models/flux1-dev.safetensors", chroma);
    QCOMPARE(offersFor(flux, rig).size(), 0U);
    const ImportReport lacking = rig.open(flux).report;
    QCOMPARE(lacking.missingModels.size(), 3U);
    for (const MissingModel& model : lacking.missingModels) QCOMPARE(model.download, "");

    writeSparseModel(rig.folder / "checkpoints/c.safetensors", chroma);
    const ImportReport whole = rig.open(rig.graphUsing("checkpoints", "c.safetensors")).report;
    QCOMPARE(whole.likeness(), Likeness::Different);
    VERIFY_CONTAINS(importVerdict(whole), "It cannot run");
    VERIFY_CONTAINS(whole.notes.at(0).message, "is a Chroma model");
  }
};

const Suite<UnsupportedModelsTest> unsupportedModelsSuite;

}  // namespace gesso::test

#include "unsupported_models_test.moc"
