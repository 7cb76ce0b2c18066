#include "engine/family_registry/lora_families.h"
#include "tests/engine/support/starter_rig.h"
#include "tests/support/sparse_model.h"

namespace gesso::test {

// NodeParityTest holds its numbers to ComfyUI's and diffusers'.
class Krea2Test : public QObject {
  Q_OBJECT
  const StarterRig rig_{
      krea2Turbo("tiny-"),
      {"tiny-krea2", "tiny-krea2-diffusers", "tiny-language-encoders", "tiny-causal-vae"}};

  // With the latent that it starts from for a reference.
  Graph withReference(const std::string& method) const {
    Graph graph = rig_.starter();
    graph.nodes["reference"] = {.type = "ReferenceLatent",
                                .inputs = {{"conditioning", Link{"2"}}, {"latent", Link{"4"}}}};
    graph.nodes["method"] = {.type = "FluxKontextMultiReferenceLatentMethod",
                             .inputs = {{"conditioning", Link{"reference"}},
                                        {"reference_latents_method", Value(method)}}};
    graph.nodes.at("5").inputs["positive"] = Link{"method"};
    return graph;
  }

 private slots:
  void everyLayerOfEachDialectIsApplied() {
    for (const std::string dialect :
         {"comfy", "diffusers", "ai-toolkit", "musubi", "simpletuner", "differences"}) {
      Graph graph = rig_.withLora("krea2-" + dialect);
      setEverywhere(graph, {{"steps", 1}});
      QCOMPARE(rig_.messagesOf(graph), "");
    }
  }

  void itsLorasAreToldFromOthersWithDiffusersNames() {
    QCOMPARE(familyOfLora(readTensorFileHeader(rig_.file("loras/krea2-musubi"))), "Krea 2");
    const auto familyWithKeys = [&](std::int64_t rows) {
      const std::string layer = "transformer.transformer_blocks.0.attn.to_k.";
      writeSparseModel(rig_.file("loras/wide"),
                       {{layer + "lora_A.weight", Json::array({"F16", {1, 6144}})},
                        {layer + "lora_B.weight", Json::array({"F16", {rows, 1}})}});
      return familyOfLora(readTensorFileHeader(rig_.file("loras/wide")));
    };
    QCOMPARE(familyWithKeys(1536), "Krea 2");
    QCOMPARE_NE(familyWithKeys(6144), "Krea 2");
  }

  // ComfyUI would leave the first out, and take the second for `index`.
  void referencesNeedAMethodThatItHas() {
    Graph graph = withReference("index");
    QCOMPARE(rig_.messagesOf(graph), "");
    graph.nodes.at("5").inputs["positive"] = Link{"reference"};
    VERIFY_CONTAINS(rig_.refusalOf(graph), "FluxKontextMultiReferenceLatentMethod");
    VERIFY_CONTAINS(rig_.refusalOf(withReference("offset")), "index or index_timestep_zero");
  }

  void referencesGoThroughInChunksAsTheyDoWhole() {
    Graph graph = withReference("index_timestep_zero");
    setEverywhere(graph, {{"steps", 1}, {"width", 512}, {"height", 256}});
    const Testimony seen = rig_.inLeastMemory(graph);
    QVERIFY(seen.outcome.measures().contains("chunk"));
    VERIFY_CLOSE(seen.real.at(0).tensors.at(0), rig_.latentOf(graph), 1e-4);
  }

  void itRunsInFp16() {
    const Graph graph = withReference("index_timestep_zero");
    const double error = relativeError(rig_.latentInFp16(graph), rig_.latentOf(graph));
    QCOMPARE_LT(error, 1e-2);
    QCOMPARE_GT(error, 1e-5);
  }

  void aSavedModelDrawsWhatItsLoraDrew() {
    const Graph graph = rig_.withLora("krea2-diffusers");
    const Tensor expected = rig_.latentOf(graph);
    QCOMPARE_GT(relativeError(rig_.latentOf(rig_.starter()), expected), 0.1);
    // The file is in half precision.
    VERIFY_CLOSE(rig_.latentOf(rig_.withSavedModel(graph)), expected, 1e-2);
  }

  // diffusers keeps each block's modulation in another shape than ComfyUI reads.
  void aDiffusersFolderIsSavedInTheOriginalLayout() {
    Graph graph = rig_.starter();
    graph.nodes.at("1") = loaderOf("tiny-krea2-diffusers");
    rig_.withSavedModel(graph);
    const TensorFileHeader saved = readTensorFileHeader(rig_.file("diffusion_models/saved"));
    const TensorFileHeader original =
        readTensorFileHeader(rig_.file("diffusion_models/tiny-krea2"));
    QCOMPARE(saved.tensors.size(), original.tensors.size());
    for (const auto& [name, entry] : original.tensors)
      QCOMPARE(saved.tensors.at("model.diffusion_model." + name).shape, entry.shape);
  }

  void anotherFamilysPromptIsRefused() {
    Graph graph = rig_.starter();
    graph.nodes.at("8").inputs = {{"clip_name", Value("tiny-qwen3-36.safetensors")},
                                  {"type", Value("lumina2")}};
    VERIFY_CONTAINS(rig_.refusalOf(graph), "not encoded for Krea 2");
  }
};

const Suite<Krea2Test> krea2Suite;

}  // namespace gesso::test

#include "krea2_test.moc"
