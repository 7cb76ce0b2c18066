#include "engine/text/byte_pair_tokenizer.h"

#include "engine/core/text.h"
#include "tests/engine/support/edited_graphs.h"
#include "tests/engine/support/language_files.h"

namespace gesso::test {

class BytePairTokenizerTest : public QObject {
  Q_OBJECT
  ModelsFolder models_{"tiny-language"};
  ModelsFolder encoders_{"tiny-language-encoders"};

  Path tiny(const std::string& name) const {
    return models_.path() / "tokenizers" / name / "tokenizer.json";
  }

  // One line for each text whose ids, or the text that they give back, differ from the reference's.
  static std::vector<std::string> faultsOf(const Path& file, const std::string& key,
                                           const OrderedJson& cases) {
    using enum BytePairTokenizer::Specials;
    const BytePairTokenizer tokenizer(readTokenizer(file));
    std::vector<std::string> faults;
    for (const OrderedJson& sample : cases) {
      const std::string text = sample.at("text");
      const OrderedJson& expected = sample.at(key);
      const std::vector<std::int64_t> ids = tokenizer.framed(tokenizer.encode(text));
      const std::string whole = expected.value("whole", text);
      // Half of the ids may end inside a character.
      const auto half = std::span(ids).first(ids.size() / 2);
      if (OrderedJson(ids) != expected.at("ids") || tokenizer.decode(ids, Kept) != whole ||
          tokenizer.decode(half, Skipped) != expected.at("half").get<std::string>()) {
        faults.push_back(formatted("{} gave {} and {}, not {}", sample["text"].dump(-1, ' ', true),
                                   Json(ids).dump(), inQuotes(tokenizer.decode(ids, Kept)),
                                   expected.dump(-1, ' ', true)));
      }
    }
    return faults;
  }

  static void compare(const Path& file, const std::string& key,
                      const OrderedJson& cases = goldenCases("byte_pair_tokens")) {
    QVERIFY(cases.size() > 300);
    const std::vector<std::string> faults = faultsOf(file, key, cases);
    QVERIFY2(faults.empty(),
             formatted("{}: {} differ.\n{}", key, faults.size(), join(faults, "\n")).c_str());
  }

  // The error for the tiny Qwen vocabulary with one place in it changed.
  std::string errorWith(const char* place, const Json& value) const {
    Json changed = Json::parse(readFile(tiny("qwen"), 1 << 20));
    changed[Json::json_pointer(place)] = value;
    const ScratchFolder folder;
    writeFileAtomically(folder / "tokenizer.json", changed.dump());
    return errorOf(
        [&] { BytePairTokenizer(readTokenizer(folder / "tokenizer.json")).encode("a fox"); });
  }

 private slots:
  void tinyVocabulariesMatchTheTokenizersLibrary() {
    for (const char* name : {"qwen", "mistral", "gemma", "llama2", "unusual"})
      compare(tiny(name), name);
  }

  void anotherVocabularyDoesNotMatch() {
    QVERIFY(faultsOf(tiny("gemma"), "mistral", goldenCases("byte_pair_tokens")).size() > 100);
  }

  void theVocabularyInAGgufFileMatches() {
    compare(referenceFolder() / "golden/tiny-qwen3.gguf", "qwen");
  }

  void aVocabJsonWithItsMergesMatches() {
    const Json whole = Json::parse(readFile(tiny("qwen"), 1 << 20));
    Json config{{"tokenizer_class", "Qwen2Tokenizer"}};
    for (const Json& token : whole["added_tokens"])
      config["added_tokens_decoder"][token["id"].dump()] = token;
    std::string merges = "#version: 0.2\r\n";
    for (const Json& pair : whole["model"]["merges"])
      merges += pair[0].get<std::string>() + " " + pair[1].get<std::string>() + "\r\n";
    const ScratchFolder folder;
    writeFileAtomically(folder / "vocab.json", whole["model"]["vocab"].dump());
    writeFileAtomically(folder / "merges.txt", merges);
    writeFileAtomically(folder / "tokenizer_config.json", config.dump());
    compare(folder / "vocab.json", "qwen");
  }

  void smolLm2AndGpt2MatchTransformers() {
    for (const std::string name : {"smollm2", "gpt2"}) {
      const Path file = downloadedTestFile(name + "/tokenizer.json");
      if (file.empty()) QSKIP("No SmolLM2 or GPT-2, which .ci/run downloads.");
      compare(file, name);
    }
  }

  void comfyUisCopyOfQwensMatchesTransformers() {
    const std::optional<std::string> comfy = environmentValue("GESSO_COMFYUI");
    if (!comfy) QSKIP("GESSO_COMFYUI does not name a ComfyUI folder.");
    compare(Path(*comfy) / "comfy/text_encoders/qwen25_tokenizer/vocab.json", "comfy_qwen");
  }

  void aTekkenVocabularyMatchesInAModelAndAlone() {
    const Path model = encoders_.file("text_encoders/tiny-mistral-small");
    compare(model, "tekken", goldenCases("encoder_tokens"));
    const TensorEntry entry = *readTensorFileHeader(model).find("tekken_model");
    const Path alone = encoders_.path() / "tekken.json";
    writeFileAtomically(alone, readFile(model, 64 << 20).substr(entry.offset, entry.bytes));
    compare(alone, "tekken", goldenCases("encoder_tokens"));

    writeFileAtomically(alone, R"({"config": {}})");
    VERIFY_CONTAINS(errorOf([&] { readTokenizer(alone); }), "tekken.json");
    VERIFY_CONTAINS(errorOf([&] { readTokenizer(encoders_.file("text_encoders/tiny-qwen35")); }),
                    "no usable `tekken_model`");
  }

  void publishedVocabulariesMatchTheTokenizersLibrary() {
    const std::optional<std::string> folder = environmentValue("GESSO_LANGUAGE_CASES");
    if (!folder) QSKIP("GESSO_LANGUAGE_CASES does not name what published_language.py wrote.");
    const OrderedJson cases = casesIn(Path(*folder) / "tokens.json");
    for (const auto& [name, expected] : cases.at(0).items()) {
      if (name != "text") compare(Path(*folder) / name, name, cases);
    }
  }

  void whatGessoLacksIsRefusedByName() {
    VERIFY_CONTAINS(errorWith("/model/type", "WordPiece"), "the model \"WordPiece\"");
    VERIFY_CONTAINS(errorWith("/model/end_of_word_suffix", "</w>"), "end_of_word_suffix");
    VERIFY_CONTAINS(errorWith("/model/dropout", 0.1), "dropout");
    VERIFY_CONTAINS(errorWith("/normalizer/type", "Precompiled"), "normalizer \"Precompiled\"");
    VERIFY_CONTAINS(errorWith("/pre_tokenizer/type", "Whitespace"), "pre-tokenizer \"Whitespace\"");
    VERIFY_CONTAINS(errorWith("/decoder/type", "CTC"), "decoder \"CTC\"");
    VERIFY_CONTAINS(errorWith("/post_processor", {{"type", "BertProcessing"}}), "BertProcessing");
    VERIFY_CONTAINS(errorWith("/pre_tokenizer/pretokenizers/0/pattern/Regex", "(a"),
                    "pattern \"(a\"");
  }

  void aDamagedFileIsNamed() {
    for (const char* place :
         {"", "/model", "/model/vocab", "/model/merges", "/model/merges/0", "/model/vocab/a",
          "/added_tokens", "/added_tokens/0/id", "/normalizer"}) {
      for (const Json& value : {Json(-1), Json("none such"), Json(1LL << 40)})
        VERIFY_CONTAINS(errorWith(place, value), "tokenizer.json is not a usable tokenizer");
    }
  }

  void stepsCannotGrowATextWithoutEnd() {
    const Json doubling{
        {"type", "Replace"}, {"pattern", {{"String", "a"}}}, {"content", std::string(999, 'a')}};
    const Json steps{{"type", "Sequence"}, {"normalizers", std::vector<Json>(50, doubling)}};
    VERIFY_CONTAINS(errorWith("/normalizer", steps), "longer than the limit");
  }

  void aVeryLongWordIsEncoded() {
    const BytePairTokenizer tokenizer(readTokenizer(tiny("mistral")));
    const std::string word(100'000, 'z');
    QCOMPARE(tokenizer.decode(tokenizer.encode(word), BytePairTokenizer::Specials::Kept), word);
  }
};

const Suite<BytePairTokenizerTest> suite;

}  // namespace gesso::test

#include "byte_pair_tokenizer_test.moc"
