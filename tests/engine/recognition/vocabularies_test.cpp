#include "engine/recognition/vocabularies.h"

#include "engine/check/check.h"
#include "engine/check/model_facts.h"
#include "engine/jobs/contents/named_files.h"
#include "tests/engine/interop/sharing_rig.h"
#include "tests/support/sparse_model.h"

namespace gesso::test {

class VocabulariesTest : public QObject {
  Q_OBJECT

  struct Sizes {
    std::int64_t tokens, width, inner, queries, keys, layers;
  };

  // The matrices of a language model, and `extra` in each layer's attention.
  static Json layoutOf(const Sizes& sizes, const std::string& extra = "",
                       const std::string& prefix = "model.") {
    Json layout;
    const auto add = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
      layout[prefix + name] = Json::array({"BF16", shape});
    };
    add("embed_tokens.weight", {sizes.tokens, sizes.width});
    for (std::int64_t i = 0; i < sizes.layers; ++i) {
      const std::string layer = formatted("layers.{}.", i);
      for (const std::string name : {"q", "o", "k", "v"})
        add(formatted("{}self_attn.{}_proj.weight", layer, name),
            {name == "q" || name == "o" ? sizes.queries : sizes.keys, sizes.width});
      for (const char* name : {"gate", "up", "down"})
        add(formatted("{}mlp.{}_proj.weight", layer, name), {sizes.inner, sizes.width});
      if (!extra.empty()) add(layer + extra, {128});
    }
    return layout;
  }

  static constexpr Sizes small{8, 8, 8, 8, 8, 1};
  static constexpr const char* qwen3Sign = "self_attn.q_norm.weight";

 private slots:
  void aLoneEncoderIsNamedWithItsSize() {
    const auto nameOf = [](const Json& layout) {
      const ScratchFolder disk;
      writeSparseModel(disk / "m.safetensors", layout);
      return readModelFacts(disk / "m.safetensors", "text_encoders").family;
    };
    QCOMPARE(nameOf(layoutOf({151936, 2560, 9728, 4096, 1024, 36}, qwen3Sign)),
             "Qwen3 4B text encoder");
    QCOMPARE(nameOf(layoutOf({151936, 1024, 3072, 2048, 1024, 28}, qwen3Sign, "")),
             "Qwen3 0.6B text encoder");
    QCOMPARE(nameOf(layoutOf({151936, 2048, 11008, 2048, 256, 36}, "self_attn.k_proj.bias")),
             "Qwen2.5 3B text encoder");
    QCOMPARE(nameOf(layoutOf({128256, 4096, 14336, 4096, 1024, 32})), "Llama 8B text encoder");
    QCOMPARE(nameOf(layoutOf({131072, 5120, 32768, 4096, 1024, 2})), "Mistral text encoder");
    QCOMPARE(nameOf(layoutOf(small, "post_feedforward_layernorm.weight")), "Gemma text encoder");
  }

  void theNearestVocabularyIsTaken() {
    const ScratchFolder comfy;
    const Path encoder = comfy / "models/text_encoders/qwen/text_encoder/model.safetensors";
    writeSparseModel(encoder, layoutOf(small, qwen3Sign));
    writeFileAtomically(encoder.parent_path() / "config.json", "{}");
    const auto found = [&] {
      const std::vector<Path> files =
          findVocabulary(*vocabularyNeedOf(EncoderKind::Qwen3), readTensorFileHeader(encoder),
                         ModelFolders({comfy / "models"}));
      return files.empty() ? "" : files.front().lexically_relative(comfy.path()).string();
    };
    const std::string own = "comfy/text_encoders/qwen25_tokenizer/";
    for (const char* name : {"vocab.json", "merges.txt", "tokenizer_config.json"}) {
      QCOMPARE(found(), "");
      writeFileAtomically(comfy / (own + name), "");
    }
    QCOMPARE(found(), own + "vocab.json");
    for (const std::string file : {"models/tokenizers/qwen/tokenizer.json",
                                   "models/text_encoders/qwen/tokenizer/tokenizer.json",
                                   "models/text_encoders/qwen/text_encoder/tokenizer.json"}) {
      writeFileAtomically(comfy / file, "");
      QCOMPARE(found(), file);
    }
  }

  void aTokenizerAmongOtherEncodersIsNotTaken() {
    const ScratchFolder disk;
    writeSparseModel(disk / "qwen_3_4b.safetensors", layoutOf(small, qwen3Sign));
    for (const char* name : {"config.json", "tokenizer.json"})
      writeFileAtomically(disk / name, "{}");
    const TensorFileHeader header = readTensorFileHeader(disk / "qwen_3_4b.safetensors");
    QVERIFY(findVocabulary(*vocabularyNeedOf(EncoderKind::Qwen3), header, ModelFolders()).empty());
  }

  void checkSaysWhatToGetAndOffersIt() {
    const SharingRig rig;
    writeSparseModel(rig.folder / "text_encoders/l.safetensors", layoutOf(small));
    const Graph graph{.nodes = {{"1",
                                 {.type = "CLIPLoader",
                                  .inputs = {{"clip_name", Value("l.safetensors")},
                                             {"type", Value("hidream")}}}}}};
    const auto offers = [&] {
      std::string all;
      for (const Problem& problem :
           checkGraph(graph, rig.here.nodes, *rig.here.models, ModelCatalogue::builtin())) {
        if (!problem.download.empty()) all += problem.download + ": " + problem.message;
      }
      return all;
    };
    VERIFY_CONTAINS(offers(), "llama3-vocabulary: l.safetensors needs Llama 3's vocabulary.");
    VERIFY_CONTAINS(offers(), "tokenizers/llama3/tokenizer.json");
    rig.write("tokenizers/llama3/tokenizer.json", "");
    QCOMPARE(offers(), "");
  }

  void eachDownloadLandsWhereItIsLookedFor() {
    const ModelCatalogue catalogue = ModelCatalogue::builtin();
    for (const EncoderKind kind :
         {EncoderKind::Llama, EncoderKind::Qwen2, EncoderKind::Qwen3, EncoderKind::Qwen3Vl,
          EncoderKind::Qwen35, EncoderKind::Mistral}) {
      const VocabularyNeed& need = *vocabularyNeedOf(kind);
      const CatalogueModel* entry = catalogue.find(need.download);
      QVERIFY(entry != nullptr);
      const ScratchFolder models;
      writeFileAtomically(models / entry->files.at(0).target, "");
      QCOMPARE(findVocabulary(need, ModelFolders({models.path()})).size(), 1U);
    }
  }

  void aCheckpointIsAlsoKnownByEachFileOfItsVocabulary() {
    const ScratchFolder models;
    writeSparseModel(models / "checkpoints/all.safetensors",
                     layoutOf(small, qwen3Sign, "text_encoders.qwen3_4b.transformer.model."));
    const auto contents = [&] {
      return NamedFiles({"checkpoints", "all.safetensors"}, {ModelFolders({models.path()})})
          .contents();
    };
    const std::array names{"vocab.json", "merges.txt", "tokenizer_config.json"};
    for (const char* name : names) writeFileAtomically(models / "tokenizers/qwen" / name, "1");
    for (const char* name : names) {
      const std::string before = contents();
      writeFileAtomically(models / "tokenizers/qwen" / name, "22");
      QVERIFY(contents() != before);
    }
  }
};

const Suite<VocabulariesTest> suite;

}  // namespace gesso::test

#include "vocabularies_test.moc"
