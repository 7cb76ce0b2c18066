#include "engine/models/encoders/language_encoder.h"

#include "engine/check/model_support.h"
#include "engine/families/model.h"
#include "engine/family_registry/encoder_choice.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/jobs/contents/named_files.h"
#include "engine/models/encoders/picture_patches.h"
#include "engine/ops/arithmetic.h"
#include "tests/engine/support/watched_run.h"
#include "tests/support/sparse_model.h"

namespace gesso::test {

class LanguageEncoderTest : public QObject {
  Q_OBJECT
  ModelsFolder models_{"tiny-language-encoders", "tiny-vision-language"};
  std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  std::vector<std::string> warnings_;
  std::set<std::string> read_;

  static constexpr const char* olderVl = "tiny-qwen25-vl.safetensors";

  // As make_vision_goldens.py has them.
  static Tensor picture(const std::string& name) {
    static const std::map<std::string, Shape> shapes{
        {"large", {1, 150, 163, 3}}, {"small", {1, 30, 41, 3}}, {"halves", {1, 70, 80, 3}}};
    const Shape& shape = shapes.at(name);
    return ops::fromValues(seededValues(name, shape[1] * shape[2] * 3), shape) * 0.5 + 0.5;
  }

  static LanguageReading lastState(LanguageReading reading = {}) {
    reading.padToken = "<|endoftext|>";
    reading.states = {-1};
    reading.norm = FinalNorm::Last;
    return reading;
  }

  LanguageOutput encode(const Path& file, const std::string& prompt,
                        const LanguageReading& reading = lastState(), TextOptions options = {}) {
    options.modelFolders = {models_.path()};
    options.warn = [this](const std::string& message) { warnings_.push_back(message); };
    WatchedRun watched;
    RunContext run = watched.context();
    const TextModel model = loadTextModel({models_.path() / "text_encoders" / file}, "mochi");
    LanguageOutput output =
        model.encoder->languageEncoder()->encode(run, *tokenizers_, prompt, options, reading);
    read_ = watched.read;
    return output;
  }

  std::int64_t tokensIn(const std::string& text) const {
    const Path file = models_.path() / "tokenizers/qwen/tokenizer.json";
    return std::ssize(tokenizers_->open({Vocabulary::Kind::Described, {file}})->encode(text));
  }

  static Tensor from(std::int64_t start, const Tensor& states) {
    return ops::slice(states, 1, start, states.size(1) - start);
  }

  // Enough of a language model to tell its kind and width.
  static Json layoutOf(const std::string& sign, std::int64_t width) {
    return {{"model.embed_tokens.weight", Json::array({"BF16", {8, width}})},
            {"model.layers.0.self_attn." + sign, Json::array({"BF16", Json::array({8})})}};
  }

 private slots:
  void init() { warnings_.clear(); }

  void picturesAreReadAsInTransformers_data() {
    QTest::addColumn<QByteArray>("file");
    QTest::addColumn<int>("count");
    const auto row = [](const char* file, int count) {
      QTest::addRow("%s.%s", file, count == 1 ? "one" : "two") << QByteArray(file) << count;
    };
    for (const char* file : {olderVl, "tiny-qwen3-vl.safetensors", "tiny-qwen35.safetensors"}) {
      row(file, 1);
      row(file, 2);
    }
    for (const char* file : {"qwen25-vl-Q8_0.gguf", "qwen3-vl-Q8_0.gguf", "qwen35-Q8_0.gguf",
                             "qwen25-vl/model.safetensors", "qwen3-vl/model.safetensors"})
      row(file, 1);
  }

  void picturesAreReadAsInTransformers() {
    QFETCH(const QByteArray, file);
    QFETCH(const int, count);
    const std::string name = QTest::currentDataTag();
    const GoldenTensors golden("vision_language");
    const std::string marks = count == 1 ? pictureMark : formatted("{0} and {0}", pictureMark);
    const Tensor states =
        encode(file.toStdString(), "<|im_start|>user\n" + marks + "a fox", lastState(),
               {.pictures = count == 1 ? std::vector{picture("large")}
                                       : std::vector{picture("small"), picture("halves")}})
            .states;
    const double error = relativeError(states, golden[name]);
    qInfo("error %.2g", error);
    QCOMPARE_LT(error, 1e-4);
    QCOMPARE_GT(relativeError(from(states.size(1) - 1, states), golden[name + ".control"]), 1e-2);
    QCOMPARE(warnings_.size(), 0U);
  }

  void aHugePictureIsShrunkAsInComfyUi() {
    const PatchGrid grid(6000, 4000, 14, 4);
    QCOMPARE(grid.rows(), 156);
    QCOMPARE(grid.columns(), 104);
    QCOMPARE(PatchGrid(1, 900, 16, 0).rows(), 1);
  }

  void alphaIsNotRead() {
    const Tensor colours = picture("small");
    const Tensor withAlpha = ops::concat(colours, ops::slice(colours, 3, 1, 1), 3);
    VERIFY_CLOSE(encode(olderVl, pictureMark, lastState(), {.pictures = {withAlpha}}).states,
                 encode(olderVl, pictureMark, lastState(), {.pictures = {colours}}).states, 1e-6);
  }

  void theTowerIsReadOnlyForAPicture() {
    const auto towerWeights = [&] {
      return std::ranges::count_if(read_, [](const auto& name) { return name.starts_with("vis"); });
    };
    encode(olderVl, pictureMark);
    QCOMPARE(towerWeights(), 0);
    encode(olderVl, pictureMark, lastState(), {.pictures = {picture("small")}});
    QCOMPARE_GT(towerWeights(), 100);
  }

  void aPictureThatIsNotSeenIsReported() {
    const TextOptions two{.pictures = {picture("small"), picture("halves")}};
    QCOMPARE(encode(olderVl, pictureMark, lastState(), two).pictures.size(), 1U);
    VERIFY_CONTAINS(warnings_.at(0), "sees only 1 of the 2 pictures");
    QCOMPARE(encode("tiny-qwen3-36.safetensors", pictureMark, lastState(), two).pictures.size(),
             0U);
    VERIFY_CONTAINS(warnings_.at(1), "reads only text");
  }

  void aGgufModelNamesTheTowerThatItLacksAndIsKnownByIt() {
    const ScratchFolder disk;
    const Path model = disk / "text_encoders/Qwen2.5-VL-UD-IQ4_XS.gguf";
    std::filesystem::create_directories(model.parent_path());
    std::filesystem::copy_file(models_.path() / "text_encoders/qwen25-vl-Q8_0.gguf", model);
    const auto errorWithAPicture = [&] {
      return errorOf(
          [&] { encode(model, pictureMark, lastState(), {.pictures = {picture("small")}}); });
    };
    const auto contents = [&] {
      return NamedFiles({"text_encoders", model.filename().string()}, {ModelFolders({disk.path()})})
          .contents();
    };
    VERIFY_CONTAINS(errorWithAPicture(), "beside it, as Qwen2.5-VL-mmproj.gguf");
    const std::string alone = contents();

    const Path tower = disk / "text_encoders/Qwen2.5-VL-mmproj.gguf";
    std::filesystem::copy_file(models_.path() / "text_encoders/qwen25-vl-mmproj-F16.gguf", tower);
    QCOMPARE(errorWithAPicture(), "(no error)");
    QVERIFY(contents() != alone);

    std::filesystem::copy_file(model, tower, std::filesystem::copy_options::overwrite_existing);
    VERIFY_CONTAINS(errorWithAPicture(), "mmproj.gguf: it holds no vision tower");
  }

  void aChatsOpeningIsDropped_data() {
    QTest::addColumn<QByteArray>("text");
    QTest::addColumn<QByteArray>("systemTurn");
    QTest::addColumn<QByteArray>("upToWords");
    const QByteArray system = "<|im_start|>system\nLook.<|im_end|>\n";
    const QByteArray user = "<|im_start|>user\n";
    const QByteArray other = system + "<|im_start|>tool\na fox";
    QTest::newRow("two turns") << QByteArray(system + user + "a fox<|im_start|>") << system
                               << QByteArray(system + user);
    QTest::newRow("one turn") << QByteArray(user + "a fox") << QByteArray() << user;
    QTest::newRow("another role") << other << system << system;
    QTest::newRow("no words") << QByteArray(system + user) << system << system;
    QTest::newRow("no turns") << QByteArray("a fox") << QByteArray() << QByteArray();
  }

  void aChatsOpeningIsDropped() {
    QFETCH(const QByteArray, text);
    QFETCH(const QByteArray, systemTurn);
    QFETCH(const QByteArray, upToWords);
    const auto states = [&](DroppedOpening dropped) {
      return encode(olderVl, text.toStdString(), lastState({.dropped = dropped})).states;
    };
    const Tensor whole = states(DroppedOpening::None);
    VERIFY_CLOSE(states(DroppedOpening::SystemTurn),
                 from(tokensIn(systemTurn.toStdString()), whole), 1e-6);
    VERIFY_CLOSE(states(DroppedOpening::UpToUsersWords),
                 from(tokensIn(upToWords.toStdString()), whole), 1e-6);
  }

  void spansSayWhereThePicturesWent() {
    const LanguageOutput output = encode(olderVl, formatted("a{0}b{0}", pictureMark),
                                         lastState({.before = "<|im_start|>user\n",
                                                    .leastTokens = 40,
                                                    .dropped = DroppedOpening::UpToUsersWords}),
                                         {.pictures = {picture("halves"), picture("small")}});
    QCOMPARE(output.pictures.size(), 2U);
    QCOMPARE(output.pictures[0].start, 2);
    QCOMPARE(output.pictures[0].rows, 2);
    QCOMPARE(output.pictures[0].columns, 3);
    QCOMPARE(output.pictures[1].start, 2 + 6 + 3);

    const LanguageOutput text = output.withoutPictures();
    QCOMPARE(text.pictures[1].start, 2 + 3);
    QCOMPARE(std::ssize(text.tokenMask), text.states.size(1));
    QCOMPARE(std::ranges::count(text.tokenMask, true), 6);
    VERIFY_CLOSE(from(5, text.states), from(11 + output.pictures[1].length(), output.states), 1e-6);
  }

  void aNodesFrameReplacesTheFamilysAndAWholeChatHasNeither() {
    const LanguageReading reading =
        lastState({.before = "a ", .after = "!", .takesWholeChats = true});
    const TextOptions framed{.frame = PromptFrame{"the ", "?"}};
    VERIFY_CLOSE(encode(olderVl, "fox", reading).states, encode(olderVl, "a fox!").states, 1e-6);
    VERIFY_CLOSE(encode(olderVl, "fox", reading, framed).states, encode(olderVl, "the fox?").states,
                 1e-6);
    VERIFY_CLOSE(encode(olderVl, "<|im_start|>fox", reading, framed).states,
                 encode(olderVl, "<|im_start|>fox").states, 1e-6);
  }

  void aPromptIsPaddedToAMultipleOrCutWithAWarning() {
    const LanguageReading reading = lastState({.tokenMultiple = 8, .mostTokens = 20});
    const LanguageOutput padded = encode(olderVl, "123456789", reading);
    QCOMPARE(padded.states.size(1), 16);
    QCOMPARE(std::ranges::count(padded.tokenMask, true), 9);
    QCOMPARE(warnings_.size(), 0U);
    QCOMPARE(encode(olderVl, std::string(30, '7'), reading).states.size(1), 20);
    VERIFY_CONTAINS(warnings_.at(0), "has 30 tokens");
  }

  void aModelOfNoFamilyLoadsButEncodesNoPrompt() {
    const TextModel model =
        loadTextModel({models_.file("text_encoders/tiny-qwen35")}, "qwen_image");
    QCOMPARE(model.encoder->languageEncoder()->kind(), EncoderKind::Qwen35);
    WatchedRun watched;
    RunContext run = watched.context();
    VERIFY_CONTAINS(errorOf([&] { model.encoder->encode(run, *tokenizers_, "a fox"); }),
                    "as the text encoder of \"qwen_image\"");
  }

  void aPublishedModelOverrulesTheTypeAsInComfyUi() {
    const ScratchFolder disk;
    const auto typeFor = [&](const char* sign, std::int64_t width, const char* chosen) {
      writeSparseModel(disk / "m.safetensors", layoutOf(sign, width));
      return typeInEffect(readTensorFileHeader(disk / "m.safetensors"), chosen);
    };
    QCOMPARE(typeFor("q_norm.weight", 1024, "qwen_image"), "stable_diffusion");
    QCOMPARE(typeFor("q_norm.weight", 2560, "stable_diffusion"), "lumina2");
    QCOMPARE(typeFor("q_norm.weight", 2560, "flux2"), "flux2");
    QCOMPARE(typeFor("q_norm.weight", 4096, "lumina2"), "flux2");
    QCOMPARE(typeFor("q_norm.weight", 4096, "ideogram4"), "ideogram4");
    QCOMPARE(typeFor("k_proj.bias", 3584, "stable_diffusion"), "qwen_image");
    QCOMPARE(typeFor("k_proj.bias", 3584, "longcat_image"), "longcat_image");
    QCOMPARE(typeFor("k_proj.bias", 2048, "omnigen2"), "omnigen2");
    QCOMPARE(typeFor("k_proj.weight", 5120, "sd3"), "flux2");
  }

  void aForeignTypeIsRefusedOnlyWhereItCounts() {
    const ScratchFolder disk;
    const ModelFolders folders({disk.path()});
    const NodeCatalogue nodes = builtinNodeCatalogue();
    Graph graph{
        .nodes = {{"1",
                   {.type = "CLIPLoader",
                    .inputs = {{"clip_name", Value("m.safetensors")}, {"type", Value("mochi")}}}},
                  {"2", {.type = "TextGenerate", .inputs = {{"clip", Link{"1"}}}}}}};
    const auto isRefused = [&] {
      return foreignEncoderType(graph, "1", nodes, &folders).has_value();
    };
    QVERIFY(!isRefused());
    graph.nodes["3"] = {.type = "CLIPTextEncode", .inputs = {{"clip", Link{"1"}}}};
    QVERIFY(isRefused());
    writeSparseModel(disk / "text_encoders/m.safetensors", layoutOf("q_norm.weight", 2560));
    QVERIFY(!isRefused());
  }
};

const Suite<LanguageEncoderTest> languageEncoderSuite;

}  // namespace gesso::test

#include "language_encoder_test.moc"
