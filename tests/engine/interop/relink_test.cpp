#include "engine/core/text.h"
#include "engine/formats/metadata/png_text.h"
#include "tests/engine/interop/sharing_rig.h"
#include "tests/support/branching_graphs.h"
#include "tests/support/safetensors_bytes.h"

namespace gesso::test {
namespace {

std::string detailsOf(const ImportedGraph& imported) {
  return join(importDetails(imported.report, imported.graph), "\n");
}

std::string lora(const std::string& metadata, const std::string& data) {
  return safetensorsBytes("{\"__metadata__\":{" + metadata +
                              "},\"w\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[0,4]}}",
                          data);
}

}  // namespace

class RelinkTest : public QObject {
  Q_OBJECT

 private slots:
  void namesAreFoundAcrossFoldersCaseAndExtensions() {
    const SharingRig rig;
    for (const char* name :
         {"sd/Dreams_v1.5.safetensors", "a/twin.safetensors", "b/twin.safetensors"})
      rig.write(std::string("checkpoints/") + name, name);
    for (const auto& [name, likeness] :
         std::map<std::string, Likeness>{{"old\\dreams_V1.5.SAFETENSORS", Likeness::Exact},
                                         {"C:\\ai\\Dreams_v1.5.safetensors", Likeness::Exact},
                                         {"dreams_v1.5.ckpt", Likeness::Close},
                                         {"sd_dreams v1.5", Likeness::Close}}) {
      const ImportedGraph imported = rig.open(rig.graphUsing("checkpoints", name));
      QCOMPARE(rig.nameIn(imported), "sd/Dreams_v1.5.safetensors");
      QVERIFY(imported.report.likeness() == likeness && !imported.report.relinked.at(0).byHash);
    }
    QVERIFY(
        !rig.open(rig.graphUsing("checkpoints", "SD\\dreams_v1.5.safetensors")).isWorthReporting());
    QVERIFY(
        rig.open(rig.graphUsing("checkpoints", "dreams_v1.safetensors")).report.lacksSomething());
    VERIFY_CONTAINS(detailsOf(rig.open(rig.graphUsing("checkpoints", "twin.safetensors"))),
                    "\"b/twin.safetensors\" fits as well");
    QVERIFY(rig.hashed.empty());
  }

  void aHashBeatsANameAndLikelyFilesAreReadFirstAndOnce() {
    SharingRig rig;
    const std::string weights = std::string(1 << 20, 'w') + std::string(1 << 16, 'x') + "end";
    for (const char* name : {"apple", "fox", "zebra"})
      rig.write(formatted("checkpoints/{}.safetensors", name), name);
    rig.write("checkpoints/my fox (1).safetensors", weights);
    for (const std::string& hash : {sha256Of(weights), sha256Of(weights).substr(0, 10),
                                    sha256Of(std::string(1 << 16, 'x')).substr(0, 8)}) {
      const ImportedGraph imported = rig.open(rig.graphUsing(
          "checkpoints", "fox.safetensors", {{"fox.safetensors", recordWithHash(hash)}}));
      QCOMPARE(rig.nameIn(imported), "my fox (1).safetensors");
      QVERIFY(imported.report.relinked.at(0).byHash);
      QVERIFY(imported.report.likeness() == (hash.size() == 8 ? Likeness::Close : Likeness::Exact));
      QVERIFY(modelRecordsOf(imported.graph) ==
              (ModelRecords{{"my fox (1).safetensors", recordWithHash(hash)}}));
      QCOMPARE(join(rig.hashed, "|"), "fox.safetensors|my fox (1).safetensors");
    }
  }

  void aFittingNameWithAnotherHashIsReported() {
    SharingRig rig;
    rig.write("checkpoints/sd/fox.safetensors", "other");
    for (const char* name : {"fox.safetensors", "sd/fox.safetensors"}) {
      const ImportedGraph imported = rig.open(
          rig.graphUsing("checkpoints", name, {{name, {.sha256 = sha256Of("fox"), .bytes = 3}}}));
      QCOMPARE(rig.nameIn(imported), "sd/fox.safetensors");
      QVERIFY(imported.report.likeness() == Likeness::Different);
      VERIFY_CONTAINS(detailsOf(imported), "not the recorded hash " + sha256Of("fox"));
    }
    QVERIFY(rig.hashed.empty());
  }

  void lorasEmbeddingsAndFoldersHaveTheirOwnHashes() {
    const SharingRig rig;
    rig.write("loras/a.safetensors", lora("", "aaaa"));
    rig.write("loras/b.safetensors",
              lora("\"sshs_model_hash\":\"" + sha256Of("trained") + "\"", "bbbb"));
    rig.write("loras/c.safetensors", lora("\"ss_output_name\":\"fur\"", "cccc"));
    for (const auto& [hashed, found] : std::map<std::string, std::string>{
             {"aaaa", "a"}, {lora("", "aaaa"), "a"}, {"trained", "b"}, {"none", "c"}}) {
      const ModelRecords records{
          {"fur.safetensors", {.shortHash = sha256Of(hashed).substr(0, 12)}}};
      QCOMPARE(rig.nameIn(rig.open(rig.graphUsing("loras", "fur.safetensors", records))),
               found + ".safetensors");
    }
    rig.write("embeddings/sub/plain.safetensors", "vectors");
    const ImportedGraph prompt = rig.open(
        rig.graphUsing("text", "(Easy), uneasy, lost",
                       {{"embedding:easy", recordWithHash(sha256Of("vectors").substr(0, 12))},
                        {"embedding:lost", {}},
                        {"embedding:unused", {}}}));
    QCOMPARE(rig.nameIn(prompt), "(plain), uneasy, lost");
    QVERIFY(prompt.report.missingModels == (std::vector<MissingModel>{{"embeddings", "lost"}}));

    rig.write("diffusers/mine/model_index.json", "{}");
    rig.write("diffusers/mine/unet/model.safetensors", "unet");
    QCOMPARE(rig.nameIn(rig.open(rig.graphUsing(
                 "diffusers", "turbo", {{"turbo/unet/model.safetensors", {sha256Of("unet")}}}))),
             "mine");
  }

  void hashingCanBeCancelledOrLeftOut() {
    SharingRig rig;
    rig.write("checkpoints/big.safetensors", std::string(9 << 20, 'w'));
    const Graph graph =
        rig.graphUsing("checkpoints", "big.safetensors", {{"big.safetensors", {sha256Of("fox")}}});
    rig.here.hashing = Hashing::ForMissingModels;
    VERIFY_CONTAINS(detailsOf(rig.open(graph)), "was not compared");
    QVERIFY(rig.hashed.empty());
    std::stop_source stop;
    std::uint64_t reached = 0;
    rig.here.hashing = Hashing::Always;
    rig.here.stop = stop.get_token();
    rig.here.progress = [&](const Path&, std::uint64_t bytes) {
      reached = bytes;
      stop.request_stop();
    };
    QVERIFY_THROWS_EXCEPTION(Cancelled, rig.open(graph));
    QVERIFY(reached > 0 && reached < 9 << 20);
  }

  void aModelWhoseNameFitsIsPresumedWithNoHashing() {
    SharingRig rig;
    rig.here.hashing = Hashing::BesideTheRun;
    rig.write("checkpoints/sd/fox.safetensors", "fox");
    const auto open = [&](const std::string& name, const std::string& bytes) {
      return rig.open(rig.graphUsing("checkpoints", name, {{name, {sha256Of(bytes)}}}));
    };
    for (const char* name : {"sd/fox.safetensors", "fox.ckpt"}) {
      const ImportedGraph imported = open(name, "owl");
      QCOMPARE(rig.nameIn(imported), "sd/fox.safetensors");
      QCOMPARE(imported.presumedModels.size(), 1U);
      QCOMPARE(imported.presumedModels[0].hash, sha256Of("owl"));
    }
    QVERIFY(rig.hashed.empty());

    // Once its hash is known, nothing is presumed.
    cachedSha256OfFile(rig.folder / "checkpoints/sd/fox.safetensors");
    QVERIFY(open("fox.ckpt", "fox").presumedModels.empty());
    const ImportedGraph other = open("sd/fox.safetensors", "owl");
    QVERIFY(other.presumedModels.empty());
    QVERIFY(other.report.likeness() == Likeness::Different);
  }

  void namesInSubgraphsAndPrimitivesAreRelinked() {
    const SharingRig rig;
    rig.write("checkpoints/sd/fox.safetensors", "fox");
    Graph body{
        .title = "Inner",
        .nodes = {{"1", {.type = "Use", .inputs = {{"checkpoints", Link{"2"}}}}},
                  {"2", {.type = "PrimitiveString", .inputs = {{"value", "fox.safetensors"}}}}}};
    const ImportedGraph imported =
        rig.open({.nodes = {{"1", {.type = "subgraph:Inner"}}}, .subgraphs = {body}});
    body.nodes["2"].inputs["value"] = "sd/fox.safetensors";
    QVERIFY(imported.graph.subgraphs.at(0) == body);
  }

  void anEmbeddingWithNoRecordIsLookedForByName() {
    const SharingRig rig;
    rig.write("embeddings/bad/easy.pt", "x");
    const ImportReport report =
        rig.open(rig.graphUsing("text", "(embedding:easy:1.2), embedding:gone, fog")).report;
    QVERIFY(report.missingModels == (std::vector<MissingModel>{{"embeddings", "gone"}}));
    VERIFY_CONTAINS(importVerdict(report), "will be different");
    VERIFY_CONTAINS(importVerdict(rig.open(rig.graphUsing("loras", "gone")).report), "cannot run");
  }

  void whatOnlyAnUnknownNodeUsesIsPointedOut() {
    const SharingRig rig;
    Graph graph = helloGraph();
    graph.nodes["note"] = {.type = "Show Latent", .inputs = {{"latent", Link{"5"}}}};
    QVERIFY(rig.open(graph).report.notes.empty());
    graph.nodes["again"] = graph.nodes.at("5");
    graph.nodes["note"].inputs["latent"] = Link{"again"};
    VERIFY_CONTAINS(detailsOf(rig.open(graph)), "put a SaveImage in its place");
    graph.nodes["4"].type = "EmptyHunyuanLatentVideo";
    VERIFY_CONTAINS(detailsOf(rig.open(graph)), "family of models that Gesso does not run");
  }

  void aModelBehindAComputedSwitchNeedNotStopARun() {
    SharingRig rig;
    VERIFY_CONTAINS(importVerdict(rig.open(computedSwitch(false)).report), "It cannot run");
    rig.write("checkpoints/gesso-self-test.safetensors", "weights");
    const ImportReport report = rig.open(computedSwitch(false)).report;
    QCOMPARE(report.missingModels.at(0).name, "absent.safetensors");
    VERIFY_CONTAINS(importVerdict(report), "It runs unless a switch chooses");
    VERIFY_CONTAINS(importVerdict(rig.open(switchedModel(true)).report), "It cannot run");
  }

  void theReportListsWhatARunLacks() {
    SharingRig rig;
    rig.here.downloads = ModelCatalogue({{.name = "fox",
                                          .kind = "checkpoints",
                                          .modelName = "real.safetensors",
                                          .files = {{.sha256 = sha256Of("fox")}}}});
    Graph graph = rig.graphUsing("checkpoints", "copy.safetensors",
                                 {{"copy.safetensors", {sha256Of("fox")}}});
    graph.nodes["1"].inputs.insert({{"image", "sky.png [input]"}, {"text", Link{"2"}}});
    graph.nodes["2"] = {.type = "Sparkle"};
    graph.nodes["3"] = {.type = "Unused"};
    const ImportReport report = rig.open(graph).report;
    QCOMPARE(join(report.missingNodes, " ") + " " + join(report.missingImages, " "),
             "Sparkle sky.png");
    QVERIFY(report.missingModels ==
            (std::vector<MissingModel>{{"checkpoints", "real.safetensors", sha256Of("fox")}}));
    QVERIFY(report.likeness() == Likeness::Different);
    // The download is offered once it would let the graph run.
    graph.nodes["1"].inputs.erase("text");
    QCOMPARE(rig.open(graph).report.missingModels.at(0).download, "fox");
  }

  void aWorkflowsHashesAndSourcesSurviveANativeSave() {
    const SharingRig rig;
    const std::string workflow =
        "{\"version\": 0.4, \"links\": [], \"nodes\": [{\"id\": 1, \"type\": "
        "\"CheckpointLoaderSimple\", "
        "\"widgets_values\": [\"fox.safetensors\"], \"properties\": {\"models\": [{\"name\": "
        "\"fox.safetensors\", "
        "\"url\": \"https://example.org/fox\", \"hash_type\": \"SHA256\", \"hash\": \"" +
        sha256Of("fox") + "\"}]}}]}";
    const ImportedGraph lacking = importGraph(workflow, "workflow", rig.here);
    VERIFY_CONTAINS(detailsOf(lacking), "said to be at https://example.org/fox");
    rig.write("checkpoints/later.safetensors", "fox");
    QCOMPARE(rig.nameIn(rig.open(lacking.graph)), "later.safetensors");
  }

  void noiseFromAnotherDeviceGivesAnotherPicture() {
    SharingRig rig;
    rig.here.models.reset();
    const auto likeness = [&](const char* sampler, const std::string& madeOn, bool runsOnGpu) {
      Graph graph = helloGraph();
      graph.nodes["5"].inputs["sampler_name"] = sampler;
      auto texts = graphAsPngText(graph, graph);
      if (!madeOn.empty()) texts["parameters"] = "Steps: 1, Seed: 1, Device: " + madeOn;
      rig.here.runsOnGpu = runsOnGpu;
      return likenessName(
          importGraph(std::string(pngSignature) + pngTextChunks(texts), "fox.png", rig.here)
              .report.likeness());
    };
    QCOMPARE(likeness("euler_ancestral", "", false), "different");
    QCOMPARE(likeness("euler_ancestral", "", true), "exact");
    QCOMPARE(likeness("euler_ancestral", "CPU", false), "exact");
    QCOMPARE(likeness("dpmpp_2m_sde_gpu", "CPU", true), "different");
    QCOMPARE(likeness("dpmpp_2m_sde", "CPU", true), "exact");
  }
};

const Suite<RelinkTest> suite;

}  // namespace gesso::test

#include "relink_test.moc"
