#include "engine/family_registry/lora_families.h"
#include "engine/ops/arithmetic.h"
#include "engine/weights/weight_file.h"
#include "tests/engine/support/starter_rig.h"

namespace gesso::test {

// NodeParityTest holds its numbers to ComfyUI's and diffusers'.
class AnimaTest : public QObject {
  Q_OBJECT
  const StarterRig rig_{
      animaBase("tiny-"),
      {"tiny-anima", "tiny-z-image", "tiny-language-encoders", "tiny-causal-vae"}};

  Graph withLllite(const std::string& name) const {
    Graph graph = rig_.starter();
    graph.nodes["patch"] = {.type = "ModelPatchLoader",
                            .inputs = {{"name", Value(name + ".safetensors")}}};
    graph.nodes["lines"] = {
        .type = "SeededImage",
        .inputs = {{"name", Value("lines")}, {"width", 96}, {"height", 64}, {"batch", 2}}};
    changeModel(graph, {.type = "AnimaLLLiteApply",
                        .inputs = {{"model_patch", Link{"patch"}}, {"image", Link{"lines"}}}});
    return graph;
  }

  static Tensors valuesIn(const Path& path) {
    const auto file = WeightFile::open(path);
    Tensors tensors;
    for (const auto& [name, entry] : file->header().tensors) tensors[name] = file->values(name);
    return tensors;
  }

  // With the inpainting LLLite, on a model whose every tensor has been through `change`.
  Graph withChangedModel(const std::string& name,
                         const std::function<void(const std::string&, Tensor&)>& change) const {
    Tensors tensors = valuesIn(rig_.file("diffusion_models/tiny-anima"));
    for (auto& [key, tensor] : tensors) change(key, tensor);
    writeTensors(rig_.file("diffusion_models/" + name), tensors);
    Graph graph = withLllite("tiny-lllite-inpainting");
    graph.nodes.at("1").inputs["unet_name"] = Value(name + ".safetensors");
    setEverywhere(graph, {{"steps", 1}});
    return graph;
  }

  // The inpainting LLLite, after `change`.
  std::string refusalOfLllite(
      const std::function<void(Tensors&, std::map<std::string, std::string>&)>& change) const {
    const Path whole = rig_.file("model_patches/tiny-lllite-inpainting");
    Tensors tensors = valuesIn(whole);
    std::map<std::string, std::string> metadata = readTensorFileHeader(whole).metadata;
    change(tensors, metadata);
    std::filesystem::remove(rig_.file("model_patches/odd"));
    writeTensors(rig_.file("model_patches/odd"), tensors, metadata);
    return rig_.refusalOf(withLllite("odd"));
  }

 private slots:
  void everyLayerOfEachDialectIsApplied() {
    for (const std::string dialect : {"comfy", "diffusers", "kohya", "lokr"}) {
      const Path file = rig_.file("loras/anima-" + dialect);
      QCOMPARE(familyOfLora(readTensorFileHeader(file)), "Anima");
      Graph graph = rig_.withLora("anima-" + dialect);
      setEverywhere(graph, {{"steps", 1}});
      QCOMPARE(rig_.messagesOf(graph), "");
    }
  }

  void aSavedModelDrawsWhatItsLoraDrew() {
    const Graph graph = rig_.withLora("anima-comfy");
    const Tensor expected = rig_.latentOf(graph);
    QCOMPARE_GT(relativeError(rig_.latentOf(rig_.starter()), expected), 0.1);
    // The file is in half precision.
    VERIFY_CLOSE(rig_.latentOf(rig_.withSavedModel(graph)), expected, 1e-2);
  }

  void itsTextEncoderIsNotSavedInPart() {
    Graph graph = rig_.starter();
    graph.nodes["save"] = {.type = "CLIPSave", .inputs = {{"clip", Link{"8"}}}};
    VERIFY_CONTAINS(rig_.run(graph).outcome.messages(), "cannot save the language model");
  }

  // Z-Image's is as wide here, but has no T5 tokens.
  void anotherFamilysPromptIsRefused() {
    Graph graph = rig_.starter();
    graph.nodes.at("8").inputs["type"] = Value("lumina2");
    VERIFY_CONTAINS(rig_.refusalOf(graph), "not encoded for Anima");
  }

  void eachPictureOfABatchFollowsItsOwnHint() {
    Graph graph = withLllite("tiny-lllite");
    setEverywhere(graph, {{"batch_size", 3}});
    const Tensor both = rig_.latentOf(graph);
    setEverywhere(graph, {{"batch", 1}});
    const Tensor first = rig_.latentOf(graph);
    VERIFY_CLOSE(ops::slice(both, 0, 0, 1), ops::slice(first, 0, 0, 1), 1e-5);
    VERIFY_CLOSE(ops::slice(both, 0, 2, 1), ops::slice(first, 0, 2, 1), 1e-5);
    QCOMPARE_GT(relativeError(ops::slice(both, 0, 1, 1), ops::slice(first, 0, 1, 1)), 1e-2);
  }

  // Wider feed-forward layers take more memory than the LLLite's encoder, as in the real model.
  void anLlliteActsOnChunksAsOnTheWhole() {
    Graph graph = withChangedModel("wide", [](const std::string& name, Tensor& tensor) {
      if (name.ends_with("mlp.layer1.weight")) tensor = ops::repeat(tensor, 0, 8);
      if (name.ends_with("mlp.layer2.weight")) tensor = ops::repeat(tensor, 1, 8) / 8.0;
    });
    setEverywhere(graph, {{"width", 512}, {"height", 256}});
    const Testimony seen = rig_.inLeastMemory(graph);
    QVERIFY(seen.outcome.measures().contains("chunk"));
    VERIFY_CLOSE(seen.real.at(0).tensors.at(0), rig_.latentOf(graph), 1e-4);
  }

  // Each sublayer's output fits fp16 here, and their gated sum does not.
  void fp16HoldsTokensThatOutgrowIt() {
    const Graph graph = withChangedModel("loud", [](const std::string& name, Tensor& tensor) {
      if (name.ends_with("mlp.layer2.weight")) tensor = tensor * 5e3;
      if (name.ends_with("t_embedder.1.linear_2.weight")) {
        const Tensor gates = ops::slice(tensor, 0, 128, 64) * 50.0;
        tensor = ops::concat(ops::slice(tensor, 0, 0, 128), gates, 0);
      }
    });
    const double error = relativeError(rig_.latentInFp16(graph), rig_.latentOf(graph));
    QCOMPARE_LT(error, 2e-2);
    QCOMPARE_GT(error, 1e-5);
  }

  void aMaskThatAnLlliteCannotReadIsNamed() {
    for (const auto& [file, isRead] :
         {std::pair{"tiny-lllite", false}, {"tiny-lllite-inpainting", true}}) {
      Graph graph = withLllite(file);
      graph.nodes["hole"] = {.type = "SolidMask"};
      graph.nodes.at("AnimaLLLiteApply").inputs["mask"] = Link{"hole"};
      QCOMPARE(rig_.messagesOf(graph).find("reads no mask") == std::string::npos, isRead);
    }
  }

  void anLlliteIsRefusedByAnotherFamily() {
    Graph graph = withLllite("tiny-lllite");
    graph.nodes.at("1").inputs["unet_name"] = Value("tiny-z-image.safetensors");
    VERIFY_CONTAINS(rig_.refusalOf(graph), "AnimaLLLiteApply acts on");
  }

  void anOddLlliteIsRefusedWithItsFault() {
    const auto renamed = [&](const std::string& module) {
      return refusalOfLllite([&](Tensors& tensors, auto& /*metadata*/) {
        for (const auto& [name, tensor] : Tensors(tensors)) {
          if (name.starts_with("lllite_dit_blocks_0_mlp_layer1."))
            tensors[module + name.substr(name.find('.'))] = tensor;
        }
      });
    };
    VERIFY_CONTAINS(renamed("lllite_dit_blocks_9_mlp_layer1"), "was made for 10 blocks");
    VERIFY_CONTAINS(renamed("lllite_dit_blocks_0_mlp_layer2"), "lllite_dit_blocks_0_mlp_layer2");
    for (const auto& [key, value] : {std::pair{"lllite.version", "1"},
                                     {"lllite.aspp_dilations", "1,2"},
                                     {"lllite.aspp_dilations", "1,2,x"},
                                     {"lllite.aspp_dilations", "1,2,99999999999999999999"}}) {
      VERIFY_CONTAINS(
          refusalOfLllite([&](Tensors& /*tensors*/, auto& metadata) { metadata[key] = value; }),
          key);
    }
  }
};

const Suite<AnimaTest> animaSuite;

}  // namespace gesso::test

#include "anima_test.moc"
