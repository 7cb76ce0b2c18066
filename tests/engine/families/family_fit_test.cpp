#include "engine/ops/arithmetic.h"
#include "engine/ops/noise.h"
#include "tests/engine/support/edited_graphs.h"

namespace gesso::test {

// Nodes and files that only some families have a place for.
class FamilyFitTest : public QObject {
  Q_OBJECT
  const ModelsFolder models_{"tiny-sd1",         "tiny-sdxl",       "tiny-sdxl-parts",
                             "tiny-encoders",    "tiny-flux",       "tiny-sd3",
                             "tiny-hidream",     "tiny-svd",        "tiny-flux2",
                             "tiny-flux3",       "tiny-flux2-vae",  "tiny-vision",
                             "tiny-control-sd1", "tiny-z-image",    "tiny-language",
                             "tiny-krea2",       "tiny-anima",      "tiny-qwen-image-21",
                             "tiny-causal-vae",  "tiny-qwen-image", "tiny-language-encoders"};
  std::vector<NodeCase> cases_;
  std::map<std::string, Tensor> plainResults_;

  Graph recorded(const std::string& name) const {
    return std::ranges::find(cases_, name, &NodeCase::name)->graph;
  }

  // Its KSampler is called `sampler`.
  Graph graphOf(const std::string& family) const {
    // A family with cases of its own goes by one of them.
    Graph graph =
        family.starts_with("tiny-")
            ? drawing(family)
            : recorded(family.find('/') != std::string::npos ? family : "large/" + family);
    // With one cell in the UNet's middle, attention gives its values, perturbed or not.
    if (family.starts_with("tiny-")) graph.nodes["start"].inputs["width"] = Value(96);
    Node sampler = std::ranges::find_if(graph.nodes, [](const auto& entry) {
                     return entry.second.type == "KSampler";
                   })->second;
    sampler.inputs["steps"] = Value(3);
    sampler.inputs["cfg"] = Value(3.0);
    graph.nodes["sampler"] = sampler;
    return graph;
  }

  // With the node between the sampler and its model, or its positive prompt.
  Graph steered(Graph graph, const std::string& type) const {
    auto& sampler = graph.nodes["sampler"].inputs;
    Node& node = graph.nodes["new"] = {.type = type};
    if (type == "ReferenceLatent") {
      node.inputs["latent"] = sampler.at("latent_image");
    } else if (type == "FluxGuidance") {
      node.inputs["guidance"] = Value(9.0);
    } else if (type == "unCLIPConditioning") {
      for (const auto& [id, each] : recorded("control/revision").nodes) {
        if (each.type == "CLIPVisionLoader") graph.nodes["vision"] = each;
      }
      graph.nodes["grey"] = {.type = "EmptyImage"};
      graph.nodes["seen"] = {.type = "CLIPVisionEncode",
                             .inputs = {{"clip_vision", Link{"vision"}}, {"image", Link{"grey"}}}};
      node.inputs["clip_vision_output"] = Link{"seen"};
    } else {
      if (type == "StepCache") node.inputs["start_percent"] = Value(0.0);
      node.inputs["model"] = std::exchange(sampler.at("model"), Link{"new"});
      return graph;
    }
    node.inputs["conditioning"] = std::exchange(sampler.at("positive"), Link{"new"});
    return graph;
  }

 private slots:
  void initTestCase() { cases_ = nodeCases(); }

  void aNodeSteersOrIsNamed_data() {
    QTest::addColumn<QByteArray>("family");
    QTest::addColumn<QByteArray>("type");
    QTest::addColumn<bool>("steers");
    for (const auto& [type, families] :
         {std::pair{"PerturbedAttentionGuidance", "tiny-sd1 tiny-sdxl"},
          {"FreeU", "tiny-sd1 tiny-sdxl"},
          {"FreeU_V2", "tiny-sd1 tiny-sdxl"},
          {"StepCache",
           "sd3 flux flux2/lora_comfy flux3/distilled hidream z_image/turbo krea2/turbo "
           "anima/base qwen_image/guided qwen_image_21/edit"},
          {"ReferenceLatent",
           "flux flux2/lora_comfy flux3/distilled qwen_image/guided qwen_image_21/edit"},
          {"unCLIPConditioning", "tiny-sdxl"},
          {"FluxGuidance", "flux flux2/lora_comfy"},
          {"DifferentialDiffusion", ""}}) {
      for (const char* family : {"tiny-sd1", "tiny-sdxl", "sd3", "flux", "flux2/lora_comfy",
                                 "flux3/distilled", "hidream", "z_image/turbo", "krea2/turbo",
                                 "anima/base", "qwen_image/guided", "qwen_image_21/edit", "svd"}) {
        QTest::addRow("%s on %s", type, family)
            << QByteArray(family) << QByteArray(type) << QByteArray(families).contains(family);
      }
    }
  }

  void aNodeSteersOrIsNamed() {
    QFETCH(const QByteArray, family);
    QFETCH(const QByteArray, type);
    QFETCH(const bool, steers);
    const Graph plain = graphOf(family.toStdString());
    const Testimony seen = models_.run(steered(plain, type.toStdString()), {Link{"sampler"}});
    if (steers) {
      QCOMPARE(seen.outcome.messages(), "");
      Tensor& usual = plainResults_[family.toStdString()];
      if (!usual.defined()) usual = models_.result(plain);
      QVERIFY(relativeError(seen.real.at(0).tensors.at(0), usual) > 1e-4);
      return;
    }
    VERIFY_CONTAINS(seen.outcome.messages(), type.toStdString());
    QCOMPARE(seen.outcome.report.status, JobStatus::BadInput);
    QCOMPARE(seen.outcome.all<Forecast>().size(), 0U);
  }

  void aPictureOrATypeThatNothingReadsIsRefused() {
    const auto refusal = [&](const std::string& name, const std::string& input, const char* file) {
      Graph graph = recorded(name);
      NodeId sampler;
      for (auto& [id, node] : graph.nodes) {
        if (node.inputs.contains(input)) node.inputs[input] = Value(file);
        if (node.type == "KSampler") sampler = id;
      }
      return errorOf([&] { models_.result(graph, sampler); });
    };
    VERIFY_CONTAINS(refusal("inpainting/edited-tiny-sd1-edit", "ckpt_name", "tiny-sd1.safetensors"),
                    "no input for the picture");
    VERIFY_CONTAINS(refusal("large/flux_canny", "unet_name", "tiny-flux.safetensors"),
                    "no input for the picture");
    VERIFY_CONTAINS(
        refusal("control/union-depth", "control_net_name", "tiny-control-sd1.safetensors"),
        "SetUnionControlNetType would change nothing");
  }

  // A token sees only those before it, so a longer table of positions changes none of the first.
  void aLongClipLAndClipGAreCutToTheShorter() {
    Tensors clip = readTensors(models_.file("text_encoders/l"));
    Tensor& positions = clip.at("text_model.embeddings.position_embedding.weight");
    positions = ops::concat(positions, NoiseGenerator(1, {}).normal({171, 32}), 0);
    writeTensors(models_.file("text_encoders/long"), clip, {{"gesso.clip_heads", "4"}});
    const auto encoded = [&](const char* smaller, const char* type, int words) {
      Graph graph = recorded("sdxl/parts");
      graph.nodes["8"].inputs["clip_name2"] = Value(smaller);
      graph.nodes["8"].inputs["type"] = Value(type);
      graph.nodes["2"].inputs["text"] = Value(QByteArray("fox ").repeated(words).toStdString());
      return models_.result(graph, "2");
    };
    for (const auto& [words, tokens] : {std::pair{3, 77}, {100, 154}, {240, 248}}) {
      const Tensor usual = ops::slice(encoded("l.safetensors", "sdxl", words), 1, 0, tokens);
      const Tensor both = encoded("long.safetensors", "sdxl", words);
      QCOMPARE(both.shape(), (Shape{1, tokens, 32 + 48}));
      VERIFY_CLOSE(ops::slice(both, 2, 32, 48), ops::slice(usual, 2, 32, 48), 1e-5);
      VERIFY_CLOSE(ops::slice(both, 1, 0, 76), ops::slice(usual, 1, 0, 76), 1e-5);
      QCOMPARE(encoded("long.safetensors", "sd3", words).size(1), tokens);
    }
  }

  // Some trainers store one change twice: for the fused layer, and for its three parts.
  void aLayerThatALoraHasFusedAndSplitIsChangedOnce() {
    NoiseGenerator noise(3, {});
    const Tensor up = noise.normal({192, 2}) * 0.1;
    const Tensor down = noise.normal({2, 64});
    Tensors tensors{{"diffusion_model.double_blocks.0.img_attn.qkv.lora_B.weight", up},
                    {"diffusion_model.double_blocks.0.img_attn.qkv.lora_A.weight", down}};
    writeTensors(models_.file("loras/once"), tensors);
    for (std::int64_t third = 0; const std::string part : {"to_q", "to_k", "to_v"}) {
      const std::string layer = "transformer.transformer_blocks.0.attn." + part;
      tensors[layer + ".lora_B.weight"] = ops::copy(ops::slice(up, 0, 64 * third++, 64));
      tensors[layer + ".lora_A.weight"] = down;
    }
    writeTensors(models_.file("loras/twice"), tensors);
    const auto resultWith = [&](const char* lora) {
      Graph graph = steered(graphOf("flux"), "LoraLoaderModelOnly");
      graph.nodes["new"].inputs["lora_name"] = Value(lora);
      return models_.result(graph);
    };
    const Tensor once = resultWith("once.safetensors");
    QCOMPARE(relativeError(resultWith("twice.safetensors"), once), 0.0);
    QCOMPARE_GT(relativeError(once, models_.result(graphOf("flux"))), 1e-3);
  }

  // ComfyUI adds `qkv_lora` to the first rows of linear1, as a LoRA for all of it does whose other
  // rows are zero.
  void aSingleBlocksQkvLoraChangesOnlyThoseRows() {
    NoiseGenerator noise(2, {});
    const Tensor up = noise.normal({192, 2});
    const Tensor down = noise.normal({2, 64});
    const Tensor outUp = noise.normal({64, 2});
    const Tensor outDown = noise.normal({2, 320});
    writeTensors(models_.file("loras/uso"),
                 {{"single_blocks.0.processor.qkv_lora.up.weight", up},
                  {"single_blocks.0.processor.qkv_lora.down.weight", down},
                  {"single_blocks.0.processor.proj_lora.up.weight", outUp},
                  {"single_blocks.0.processor.proj_lora.down.weight", outDown}});
    writeTensors(models_.file("loras/whole"),
                 {{"lora_unet_single_blocks_0_linear1.lora_up.weight",
                   ops::concat(up, ops::zeros({256, 2}), 0)},
                  {"lora_unet_single_blocks_0_linear1.lora_down.weight", down},
                  {"lora_unet_single_blocks_0_linear2.lora_up.weight", outUp},
                  {"lora_unet_single_blocks_0_linear2.lora_down.weight", outDown}});
    const auto resultWith = [&](const char* lora) {
      Graph graph = steered(graphOf("flux"), "LoraLoaderModelOnly");
      graph.nodes["new"].inputs["lora_name"] = Value(lora);
      graph.nodes["new"].inputs["strength_model"] = Value(0.1);
      return models_.result(graph);
    };
    const Tensor uso = resultWith("uso.safetensors");
    VERIFY_CLOSE(uso, resultWith("whole.safetensors"), 1e-4);
    QVERIFY(relativeError(uso, models_.result(graphOf("flux"))) > 1e-2);
  }
};

const Suite<FamilyFitTest> familyFitSuite;

}  // namespace gesso::test

#include "family_fit_test.moc"
