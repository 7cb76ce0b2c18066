#include "engine/models/encoders/language_model.h"

#include "engine/models/encoders/encoder_set.h"
#include "engine/recognition/language_models.h"
#include "tests/engine/support/edited_graphs.h"
#include "tests/engine/support/language_files.h"
#include "tests/engine/support/watched_run.h"

namespace gesso::test {
namespace {

// What a family writes to have Qwen3 read the prompt as a user's turn in a chat.
class ChatTurnText final : public EncoderSet {
 public:
  explicit ChatTurnText(const HeaderPtr& file)
      : EncoderSet(EncoderPlaces(std::span(&file, 1), {{"qwen3_4b", EncoderKind::Qwen3}})) {}

 private:
  Prompt combine(const Request& request) const override {
    const LanguageOutput output = encodeLanguage(request, "qwen3_4b",
                                                 {.before = "<|im_start|>user\n",
                                                  .after = "<|im_end|>\n<|im_start|>assistant\n",
                                                  .padToken = "<|endoftext|>",
                                                  .readsEmbeddings = true,
                                                  .states = {-2}});
    return {.hidden = output.states, .tokenMask = output.tokenMask};
  }
};

}  // namespace

class LanguageModelTest : public QObject {
  Q_OBJECT
  ModelsFolder models_{"tiny-language"};
  std::vector<std::string> warnings_;

  static HeaderPtr headerOf(const Path& file) {
    return std::make_shared<const TensorFileHeader>(readTensorFileHeader(file));
  }

  static LanguageModel load(const Path& file) {
    return LanguageModel(WeightSource(WeightFile::open(file),
                                      findLanguageModel(*headerOf(file)).value().prefix,
                                      LanguageModel::precision)
                             .compact());
  }

  static TokenRows rowsOf(const Tensor& ids, std::vector<std::int64_t> seen) {
    const std::vector<float> values = ops::toFloats(ids);
    return {{values.begin(), values.end()}, std::move(seen)};
  }

  // Each state by itself, so that a large one cannot hide a small one's error.
  static double worstError(const Tensor& actual, const Tensor& expected) {
    double worst = 0;
    for (std::int64_t i = 0; i < expected.size(1); ++i)
      worst = std::max(worst,
                       relativeError(ops::slice(actual, 1, i, 1), ops::slice(expected, 1, i, 1)));
    return worst;
  }

  Prompt encodeTurn(const std::string& prompt, TextOptions options = {}) {
    if (options.modelFolders.empty()) options.modelFolders = {models_.path()};
    options.warn = [this](const std::string& message) { warnings_.push_back(message); };
    options.findEmbedding = [this](const std::string& name) {
      const Path file = models_.file("embeddings/" + name);
      return std::filesystem::exists(file) ? std::optional(file) : std::nullopt;
    };
    WatchedRun watched;
    RunContext run = watched.context();
    return ChatTurnText(headerOf(models_.file("text_encoders/tiny-qwen3")))
        .encode(run, *builtinTokenizers(), prompt, options);
  }

 private slots:
  void init() { warnings_.clear(); }

  void tinyModelsMatchTransformers_data() {
    QTest::addColumn<QString>("file");
    const auto row = [](const char* name, const Path& file) {
      QTest::newRow(name) << QString::fromStdString(file.string());
    };
    row("tiny-qwen3", models_.file("text_encoders/tiny-qwen3"));
    row("tiny-qwen2", models_.file("text_encoders/tiny-qwen2"));
    for (const char* name : {"qwen3-yarn", "mistral", "llama-scaled"})
      row(name, models_.file(formatted("text_encoders/{}/model", name)));
    row("gguf", referenceFolder() / "golden/tiny-qwen3.gguf");
  }

  void tinyModelsMatchTransformers() {
    QFETCH(const QString, file);
    const std::string name = QTest::currentDataTag();
    const GoldenTensors golden("language_models");
    WatchedRun watched;
    RunContext run = watched.context();
    // The second row ends in padding.
    const Tensor states = load(file.toStdString())
                              .encode(run, rowsOf(golden["ids"], {12, 9}),
                                      std::array<std::int64_t, 3>{0, -2, -1}, FinalNorm::Last);
    const double error = worstError(states, golden[name + ".output"]);
    qInfo("error %.2g", error);
    QVERIFY(error < 1e-4);
    QVERIFY(relativeError(ops::slice(states, 1, 2, 1), golden[name + ".control"]) > 1e-2);
  }

  void smolLm2MatchesTransformersOnTrainedWeights() {
    const Path file = downloadedTestFile("smollm2/model.safetensors");
    if (file.empty()) QSKIP("No SmolLM2, which .ci/run downloads.");
    const GoldenTensors golden("smollm2");
    WatchedRun watched;
    RunContext run = watched.context();
    const Tensor states =
        load(file).encode(run, rowsOf(golden["ids"], {golden["ids"].size(1)}),
                          std::array<std::int64_t, 4>{1, 15, -2, -1}, FinalNorm::Last);
    // The first token's numbers are so large that they would hide any error in the others'.
    std::vector<Tensor> tokens;
    for (std::int64_t i = 5; i < states.size(2); i += 6)
      tokens.push_back(ops::slice(states, 2, i, 1));
    const Tensor sampled = ops::concat(tokens, 2);
    const double error = worstError(sampled, golden["output"]);
    qInfo("error %.2g", error);
    QVERIFY(error < 1e-4);
    VERIFY_CLOSE(ops::slice(states, 2, 0, 1), golden["first_token"], 1e-4);
    QVERIFY(relativeError(ops::slice(sampled, 1, 3, 1), golden["control"]) > 1e-2);
  }

  void layersAfterTheLastStateAreNotRead() {
    const LanguageModel model = load(models_.file("text_encoders/tiny-qwen3"));
    WatchedRun watched;
    RunContext run = watched.context();
    const TokenRows rows{{1, 2, 3}, {3}};
    model.encode(run, rows, std::array<std::int64_t, 1>{-2}, FinalNorm::Last);
    QVERIFY(watched.read.contains("model.layers.2.mlp.up_proj.weight"));
    QVERIFY(!watched.read.contains("model.layers.3.input_layernorm.weight"));
    QVERIFY(!watched.read.contains("model.norm.weight"));
    VERIFY_CONTAINS(
        errorOf([&] { model.encode(run, rows, std::array<std::int64_t, 1>{5}, FinalNorm::None); }),
        "has 4 layers, and so no hidden state 5");
  }

  void aSettingThatGessoCannotFollowIsNamed() {
    const ScratchFolder folder;
    std::filesystem::copy_file(models_.file("text_encoders/mistral/model"),
                               folder / "model.safetensors");
    const auto errorFor = [&](const char* config) {
      writeFileAtomically(folder / "config.json", config);
      return errorOf([&] { load(folder / "model.safetensors"); });
    };
    VERIFY_CONTAINS(errorFor(R"({"model_type": "granite"})"), "`model_type` is \"granite\"");
    VERIFY_CONTAINS(errorFor(R"({"text_config": {"hidden_act": "gelu"}})"), "`hidden_act`");
    VERIFY_CONTAINS(errorFor(R"({"rope_scaling": {"type": "dynamic"}})"), "\"dynamic\"");
    VERIFY_CONTAINS(errorFor(R"({"rope_parameters": {"rope_type": "linear"}})"), "`factor`");
    VERIFY_CONTAINS(errorFor(R"({"use_sliding_window": true})"), "`use_sliding_window`");
    VERIFY_CONTAINS(errorFor(R"({"head_dim": 14})"), "heads 14 wide");
  }

  void aChatTurnIsReadAsComfyUiReadsIt() {
    const GoldenTensors golden("language_models");
    const OrderedJson cases = goldenCases("language_prompts");
    QVERIFY(cases.size() > 8);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      TextOptions options;
      if (cases[i].contains("layer")) options.lastLayer = cases[i]["layer"].get<int>();
      Prompt prompt = encodeTurn(cases[i].at("text"), options);
      const double error = relativeError(prompt.hidden, golden[formatted("prompt.{}", i)]);
      QVERIFY2(error < 1e-4, formatted("{}: error {}", cases[i].dump(), error).c_str());
      if (prompt.tokenMask.empty()) prompt.tokenMask.assign(prompt.hidden.size(1), true);
      QCOMPARE(OrderedJson(prompt.tokenMask).dump(), cases[i].at("mask").dump());
    }
    QVERIFY(relativeError(encodeTurn("a fox", {.lastLayer = -3}).hidden, golden["prompt.0"]) >
            1e-2);
  }

  void whatHasNoEffectInAPromptIsAWarning() {
    encodeTurn("a fox (red), wide (16:9)");
    QCOMPARE(warnings_.size(), 0U);
    encodeTurn("a (fox:1.3) embedding:absent embedding:narrow");
    QCOMPARE(warnings_.size(), 3U);
    VERIFY_CONTAINS(warnings_[0], "as plain text");
    VERIFY_CONTAINS(warnings_[1], "\"absent\" is missing");
    VERIFY_CONTAINS(warnings_[2], "is 48 wide");
  }

  void aPromptThatCannotBeReadIsRefused() {
    VERIFY_CONTAINS(errorOf([&] { encodeTurn(std::string(17000, '7')); }), "the limit is 16384");
    VERIFY_CONTAINS(errorOf([&] { encodeTurn("", {.texts = {{"clip_l", "a"}}}); }),
                    "Use CLIPTextEncode");
    const ScratchFolder other;
    const auto withOther = [&] { encodeTurn("a", {.modelFolders = {other.path()}}); };
    VERIFY_CONTAINS(errorOf(withOther), "gesso models get qwen-vocabulary");
    writeFileAtomically(other / "tokenizers/qwen/tokenizer.json",
                        readFile(models_.path() / "tokenizers/gemma/tokenizer.json", 1 << 20));
    VERIFY_CONTAINS(errorOf(withOther), "lacks the token \"<|endoftext|>\". Use Qwen's vocabulary");
  }

  void joinedPromptsKeepTheirMasks() {
    const auto tokens = [](std::int64_t count) { return ops::zeros({1, count, 4}); };
    Prompt prompt{tokens(1)};
    prompt.append(tokens(1));
    QVERIFY(prompt.tokenMask.empty());
    prompt.append(tokens(2), {true, false});
    prompt.append(tokens(1));
    QCOMPARE(prompt.hidden.size(1), 5);
    QCOMPARE(Json(prompt.tokenMask).dump(), "[true,true,true,false,true]");
  }

  void aFamilysOwnAttachmentTravelsWithItsTensors() {
    struct Depth {
      std::vector<Tensor> tensors() const { return {map}; }
      Tensor map;
    };
    Conditioning conditioning{{Prompt{}}};
    const std::size_t before = conditioning.tensors().size();
    const Prompt copy = conditioning.prompts[0];
    conditioning.prompts[0].attachments.set(Depth{ops::zeros({3})});
    QCOMPARE(conditioning.tensors().size(), before + 1);
    QCOMPARE(conditioning.prompts[0].attachments.find<Depth>()->map.size(0), 3);
    QCOMPARE(copy.attachments.find<Depth>(), nullptr);
  }
};

const Suite<LanguageModelTest> suite;

}  // namespace gesso::test

#include "language_model_test.moc"
