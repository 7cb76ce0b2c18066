#include "engine/family_registry/lora_families.h"
#include "engine/ops/arithmetic.h"
#include "tests/engine/support/starter_rig.h"
#include "tests/support/sparse_model.h"

namespace gesso::test {
namespace {

// `pictures` seeded ones of `side` pixels are the reference. An empty method sets none.
Graph withReference(Graph graph, const std::string& method, int pictures = 1, int side = 48) {
  graph.nodes["picture"] = {.type = "SeededImage",
                            .inputs = {{"width", side}, {"height", side}, {"batch", pictures}}};
  graph.nodes["encoded"] = {.type = "VAEEncode",
                            .inputs = {{"pixels", Link{"picture"}}, {"vae", Link{"9"}}}};
  graph.nodes["reference"] = {.type = "ReferenceLatent",
                              .inputs = {{"conditioning", Link{"2"}}, {"latent", Link{"encoded"}}}};
  graph.nodes["method"] = {
      .type = "FluxKontextMultiReferenceLatentMethod",
      .inputs = {{"conditioning", Link{"reference"}}, {"reference_latents_method", Value(method)}}};
  graph.nodes.at("5").inputs["positive"] = Link{method.empty() ? "reference" : "method"};
  if (method.empty()) graph.nodes.erase("method");
  return graph;
}

Graph withKvCache(Graph graph) {
  changeModel(graph, {.type = "FluxKVCache"});
  return graph;
}

}  // namespace

// FLUX.2 and FLUX 3. NodeParityTest holds their numbers to ComfyUI's and diffusers'.
class Flux2Test : public QObject {
  Q_OBJECT
  const StarterRig two_{flux2Klein("tiny-"),
                        {"tiny-flux2", "tiny-language-encoders", "tiny-flux2-vae", "tiny-uso"}};
  const StarterRig three_{flux3Klein("tiny-"),
                          {"tiny-flux3", "tiny-language-encoders", "tiny-flux2-vae"}};

  const StarterRig& rigOf(const std::string& name) const {
    return name.find("flux2") != std::string::npos ? two_ : three_;
  }

  // One step.
  Graph graphOf(const std::string& file) const {
    Graph graph = rigOf(file).starter();
    graph.nodes.at("1").inputs["unet_name"] = Value(file + ".safetensors");
    setEverywhere(graph, {{"steps", 1}});
    return graph;
  }

  Graph withLora(const std::string& name) const {
    Graph graph = graphOf(name.starts_with("flux2") ? "tiny-flux2-dev" : "tiny-flux3-base");
    changeModel(graph, {.type = "LoraLoaderModelOnly",
                        .inputs = {{"lora_name", Value(name + ".safetensors")}}});
    return graph;
  }

  static void addReferenceRows() {
    QTest::addColumn<QByteArray>("file");
    QTest::addColumn<QByteArray>("method");
    for (const auto& [file, method] : {std::pair{"tiny-flux2-klein", "index_timestep_zero"},
                                       {"tiny-flux2-klein", "index_timestep_zero_isolated"},
                                       {"tiny-flux3-base", "index"},
                                       {"tiny-flux3-int8", "index"}})
      QTest::addRow("%s, %s", file, method) << QByteArray(file) << QByteArray(method);
  }

 private slots:
  void everyLayerOfEachDialectIsApplied() {
    for (const std::string name : {"flux2-comfy", "flux2-diffusers", "flux2-kohya", "flux2-lokr",
                                   "flux3-original", "flux3-fused", "flux3-diffusers"}) {
      QCOMPARE(rigOf(name).messagesOf(withLora(name)), "");
      QCOMPARE(familyOfLora(readTensorFileHeader(rigOf(name).file("loras/" + name))),
               name.starts_with("flux2") ? "FLUX.2" : "FLUX 3");
    }
  }

  void aLoraIsToldFromFlux1sByItsProportions() {
    const auto familyOf = [&](const std::string& layer, std::int64_t rows, std::int64_t columns) {
      const std::string name = "diffusion_model." + layer;
      writeSparseModel(two_.file("loras/wide"),
                       {{name + ".lora_A.weight", Json::array({"F16", {1, columns}})},
                        {name + ".lora_B.weight", Json::array({"F16", {rows, 1}})}});
      return familyOfLora(readTensorFileHeader(two_.file("loras/wide")));
    };
    QCOMPARE(familyOf("single_blocks.0.linear1", 27648, 3072), "FLUX.2");
    QCOMPARE(familyOf("single_blocks.0.linear1", 21504, 3072), "FLUX");
    QCOMPARE(familyOf("double_blocks.0.img_attn.qkv", 12288, 4096), "FLUX.2");
    QCOMPARE(familyOf("double_blocks.0.img_attn.qkv", 9216, 3072), "FLUX");
    QCOMPARE(familyOf("single_blocks.0.q_proj", 3072, 3072), "FLUX 3");
  }

  void aSavedModelDrawsWhatItsLoraDrew() {
    for (const std::string name : {"flux2-diffusers", "flux3-fused"}) {
      const StarterRig& rig = rigOf(name);
      Graph graph = withLora(name);
      const Tensor expected = rig.latentOf(graph);
      // The file is in half precision.
      VERIFY_CLOSE(rig.latentOf(rig.withSavedModel(graph)), expected, 1e-2);
      graph.nodes.at("5").inputs["model"] = Link{"1"};
      QCOMPARE_GT(relativeError(rig.latentOf(graph), expected), 0.1);
    }
  }

  // The seeded batch starts with the seeded picture, and each picture gets its own reference.
  void eachPictureOfABatchHasItsOwnReference_data() { addReferenceRows(); }
  void eachPictureOfABatchHasItsOwnReference() {
    QFETCH(const QByteArray, file);
    QFETCH(const QByteArray, method);
    const auto latentOf = [&](int batch, int references) {
      Graph graph = withReference(graphOf(file.toStdString()), method.toStdString(), references);
      setEverywhere(graph, {{"batch_size", batch}});
      return rigOf(file.toStdString()).latentOf(graph);
    };
    const Tensor alone = latentOf(1, 1);
    const Tensor shared = latentOf(2, 1);
    const Tensor own = latentOf(2, 2);
    VERIFY_CLOSE(ops::slice(shared, 0, 0, 1), alone, 1e-5);
    VERIFY_CLOSE(ops::slice(own, 0, 0, 1), alone, 1e-5);
    QCOMPARE_GT(relativeError(ops::slice(own, 0, 1, 1), ops::slice(shared, 0, 1, 1)), 1e-3);
  }

  // The tokens then go in chunks, or isolated references keep no keys.
  void referencesGiveTheSameInTheLeastMemory_data() { addReferenceRows(); }
  void referencesGiveTheSameInTheLeastMemory() {
    QFETCH(const QByteArray, file);
    QFETCH(const QByteArray, method);
    const StarterRig& rig = rigOf(file.toStdString());
    Graph graph = withReference(graphOf(file.toStdString()), method.toStdString());
    // A batch of references that needs no autoencoder, which would decide the least memory.
    graph.nodes["blank"] = {.type = "EmptyFlux2LatentImage",
                            .inputs = {{"width", 400}, {"height", 320}, {"batch_size", 2}}};
    graph.nodes["encoded"] = {.type = "AddNoise",
                              .inputs = {{"model", Link{"1"}},
                                         {"noise", Link{"noise"}},
                                         {"sigmas", Link{"level"}},
                                         {"latent_image", Link{"blank"}}}};
    graph.nodes["noise"] = {.type = "RandomNoise"};
    graph.nodes["level"] = {.type = "Flux2Scheduler"};
    graph.nodes.at("4").inputs["batch_size"] = 2;
    const Testimony tight = rig.inLeastMemory(graph);
    const Testimony roomy = rig.run(graph, {Link{"5"}}, {.vram = 1 << 30});
    QCOMPARE(tight.outcome.report.status, JobStatus::Done);
    VERIFY_CLOSE(tight.real.at(0).tensors.at(0), roomy.real.at(0).tensors.at(0), 1e-4);
    QVERIFY(tight.outcome.measures().contains(method.endsWith("isolated") ? "recompute_keys"
                                                                          : "chunk"));
  }

  void theKvCacheIsTheIsolatedMethod() {
    const Graph plain = graphOf("tiny-flux2-klein");
    const Tensor cached = two_.latentOf(withKvCache(withReference(plain, "")));
    QCOMPARE(
        relativeError(cached, two_.latentOf(withReference(plain, "index_timestep_zero_isolated"))),
        0.0);
    QCOMPARE_GT(relativeError(cached, two_.latentOf(withReference(plain, "index_timestep_zero"))),
                1e-3);
    VERIFY_CONTAINS(two_.refusalOf(withKvCache(withReference(plain, "offset"))),
                    "With FluxKVCache");
    VERIFY_CONTAINS(two_.messagesOf(withKvCache(plain)), "FluxKVCache changes nothing");
    VERIFY_CONTAINS(three_.refusalOf(withKvCache(three_.starter())), "FluxKVCache needs");
  }

  void aMethodThatAModelLacksIsRefused() {
    VERIFY_CONTAINS(two_.refusalOf(withReference(two_.starter(), "index_timestep_zero_text_start")),
                    "FLUX.2 cannot read its references by the method");
    VERIFY_CONTAINS(three_.refusalOf(withReference(three_.starter(), "uxo/uno")),
                    "Choose index_timestep_zero or index");
  }

  void anotherModelsPartsAreRefused() {
    Graph graph = two_.starter();
    graph.nodes.at("8").inputs = {{"clip_name", Value("tiny-qwen3-vl.safetensors")},
                                  {"type", Value("flux3")}};
    VERIFY_CONTAINS(two_.refusalOf(graph), "not encoded for this version of FLUX.2");

    graph = withReference(two_.starter(), "");
    graph.nodes.at("encoded") = {.type = "EmptySD3LatentImage"};
    VERIFY_CONTAINS(two_.refusalOf(graph), "channels");

    graph = two_.starter();
    graph.nodes["patch"] = {.type = "ModelPatchLoader",
                            .inputs = {{"name", Value("tiny-uso.safetensors")}}};
    graph.nodes["vision"] = {.type = "CLIPVisionLoader",
                             .inputs = {{"clip_name", Value("tiny-deep-siglip.safetensors")}}};
    graph.nodes["grey"] = {.type = "EmptyImage"};
    graph.nodes["seen"] = {.type = "CLIPVisionEncode",
                           .inputs = {{"clip_vision", Link{"vision"}}, {"image", Link{"grey"}}}};
    changeModel(graph,
                {.type = "USOStyleReference",
                 .inputs = {{"model_patch", Link{"patch"}}, {"clip_vision_output", Link{"seen"}}}});
    VERIFY_CONTAINS(two_.refusalOf(graph), "made for FLUX.1 dev");
    writeSeededModel("tiny-large-controls", two_.path());
    graph.nodes.at("vision").inputs["clip_name"] = Value("tiny-siglip.safetensors");
    VERIFY_CONTAINS(two_.refusalOf(graph), "not made for this encoder of pictures");
  }

  // A first step from pure noise gives the same estimate wherever it ends, but in a flow map.
  void onlyTheDistilledFlux3IsToldWhereAStepEnds() {
    const auto firstEstimate = [&](const char* file, const char* levels) {
      Graph graph = graphOf(file);
      graph.nodes["euler"] = {.type = "KSamplerSelect"};
      graph.nodes["levels"] = {.type = "ManualSigmas", .inputs = {{"sigmas", Value(levels)}}};
      Node& sampler = graph.nodes.at("5");
      sampler.type = "SamplerCustom";
      for (const char* name : {"seed", "steps", "sampler_name", "scheduler", "denoise"})
        sampler.inputs.erase(name);
      sampler.inputs.insert({{"sampler", Link{"euler"}}, {"sigmas", Link{"levels"}}});
      return three_.run(graph, {Link{"5", 1}}).real.at(0).tensors.at(0);
    };
    VERIFY_CLOSE(firstEstimate("tiny-flux3-base", "1, 0.5"),
                 firstEstimate("tiny-flux3-base", "1, 0"), 1e-5);
    QCOMPARE_GT(relativeError(firstEstimate("tiny-flux3-int8", "1, 0.5"),
                              firstEstimate("tiny-flux3-int8", "1, 0")),
                1e-2);
  }

  void flux2RunsInFp16() {
    const Graph graph = withReference(graphOf("tiny-flux2-klein"), "");
    const double error = relativeError(two_.latentInFp16(graph), two_.latentOf(graph));
    QCOMPARE_GT(error, 1e-5);
    QCOMPARE_LT(error, 2e-2);
  }
};

const Suite<Flux2Test> flux2Suite;

}  // namespace gesso::test

#include "flux2_test.moc"
