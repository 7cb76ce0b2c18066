#include <algorithm>

#include "engine/memory/residency.h"
#include "engine/models/encoders/language_encoder.h"
#include "engine/models/generation/chat.h"
#include "engine/models/generation/token_sampler.h"
#include "engine/ops/fused_checks.h"
#include "engine/recognition/language_models.h"
#include "tests/engine/support/edited_graphs.h"
#include "tests/engine/support/language_files.h"

namespace gesso::test {
namespace {

// Node "write" answers, and node "show" shows the answer.
Graph writingWith(const std::string& model, const std::map<std::string, Binding>& inputs = {}) {
  Graph graph;
  graph.nodes["load"] = {.type = "CLIPLoader",
                         .inputs = {{"clip_name", Value(model + ".safetensors")}}};
  graph.nodes["write"] = {
      .type = "TextGenerate",
      .inputs = {{"clip", Link{"load"}}, {"prompt", Value("a fox")}, {"max_length", Value(12)}}};
  for (const auto& [name, binding] : inputs) graph.nodes["write"].inputs[name] = binding;
  graph.nodes["show"] = {.type = "PreviewAny", .inputs = {{"source", Link{"write"}}}};
  return graph;
}

// One worker, which keeps its results from job to job.
class WritingWorker {
 public:
  WritingWorker(std::unique_ptr<Backend> backend, Path models)
      : backend_(std::move(backend)), models_(std::move(models)) {}

  Outcome run(Job job, const EventSink& listener = {}, const std::stop_token& stop = {}) {
    job.modelFolders = {models_};
    job.outputFolder = scratch_ / "out";
    Outcome outcome;
    const auto record = [&](const Event& event) {
      outcome.events.push_back(event);
      if (listener) listener(event);
    };
    outcome.report = executor_.run(job, record, stop);
    return outcome;
  }

 private:
  ScratchFolder scratch_;
  std::unique_ptr<Backend> backend_;
  Path models_;
  NodeRegistry registry_ = witnessedRegistry();
  std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  Executor executor_{registry_, *tokenizers_, *backend_, scratch_ / "timings"};
};

std::string answerIn(const Outcome& outcome) {
  if (outcome.report.status != JobStatus::Done) throw runFailed("{}", outcome.messages());
  return outcome.all<TextShown>().at(0).text;
}

NodeForecast writerIn(const Outcome& outcome) {
  for (const Forecast& forecast : outcome.all<Forecast>()) {
    const auto found = std::ranges::find(forecast.nodes, "write", &NodeForecast::node);
    if (found != forecast.nodes.end()) return *found;
  }
  throw runFailed("There is no forecast. {}", outcome.messages());
}

}  // namespace

class TextGenerationTest : public QObject {
  Q_OBJECT
  ModelsFolder models_{"tiny-language-encoders", "tiny-language-encoders-quantised",
                       "tiny-language"};
  const std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();

  LanguageEncoder encoderOf(const std::string& name) const {
    const auto header = std::make_shared<const TensorFileHeader>(
        readTensorFileHeader(models_.file("text_encoders/" + name)));
    const StoredLanguageModel stored = findLanguageModel(*header).value();
    return {{.kind = stored.kind, .header = header, .prefix = stored.prefix}, name};
  }

  Outcome onCpu(const Job& job) const {
    return WritingWorker(openCpuBackend(), models_.path()).run(job);
  }
  Outcome onSim(const Job& job) const {
    return WritingWorker(sim::openBackend(), models_.path()).run(job);
  }

 private slots:
  // The tiny Mistral with a sliding window has no head of its own.
  void initTestCase() {
    const Path file = models_.path() / "text_encoders/mistral/config.json";
    Json config = parseJson(readFile(file, 1 << 20), file.string());
    config["tie_word_embeddings"] = true;
    writeFileAtomically(file, config.dump());
  }

  void logitsMatchTransformers_data() {
    QTest::addColumn<int>("index");
    for (int i = 0; const OrderedJson& each : goldenCases("next_logits"))
      QTest::newRow(each.at("name").get<std::string>().c_str()) << i++;
  }

  // transformers has read the whole text at once, with no cache.
  void logitsMatchTransformers() {
    QFETCH(const int, index);
    const OrderedJson sample = goldenCases("next_logits").at(index);
    const std::string text = sample.at("text");
    const std::int64_t width = sample.at("width");
    const std::int64_t height = sample.at("height");
    TextOptions options{.modelFolders = {models_.path()}};
    if (text.find(pictureMark) != std::string::npos) {
      const std::vector<float> values = seededValues("seen", 3 * width * height);
      options.pictures = {ops::fromValues(values, {1, height, width, 3}) * 0.5 + 0.5};
    }
    const std::unique_ptr<Backend> backend = openCpuBackend();
    Residency weights(*backend);
    RunContext run(weights, {backend->compute()});
    const LanguageEncoder encoder = encoderOf(sample.at("model"));
    const LanguageInput prompt = encoder.read(run, *tokenizers_, text, options);
    QCOMPARE(prompt.rows.length(), sample.at("tokens").get<std::int64_t>());

    LanguageCache cache = encoder.model().newCache(run, prompt.rows.length() + 3);
    std::vector<Tensor> steps{encoder.model().nextLogits(run, prompt, cache)};
    steps.reserve(4);
    for (const std::int64_t token : sample.at("more"))
      steps.push_back(encoder.model().nextLogits(run, {.rows = {{token}, {1}}}, cache));
    const Tensor logits = ops::reshape(ops::concat(steps, 0), {4, -1});
    const GoldenTensors golden("next_logits");
    const std::string name = QTest::currentDataTag();
    qInfo("error %.2g", relativeError(logits, golden[name]));
    VERIFY_CLOSE(logits, golden[name], 1e-4);
    QVERIFY(relativeError(logits, golden[name + ".control"]) > 1e-2);
  }

  void aCacheGivesWhatReadingAllAtOnceGives_data() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"tiny-qwen35", "tiny-qwen35-w4a8", "tiny-qwen35-int8",
                             "tiny-qwen25-vl-scaled", "tiny-qwen3", "mistral/model"})
      QTest::newRow(name) << name;
  }

  // Mistral's window is shorter than the text.
  void aCacheGivesWhatReadingAllAtOnceGives() {
    QFETCH(const QString, name);
    const std::unique_ptr<Backend> backend = openCpuBackend();
    Residency weights(*backend);
    RunContext run(weights, {backend->compute()});
    const LanguageEncoder encoder = encoderOf(name.toStdString());
    const auto logitsAfter = [&](std::initializer_list<std::int64_t> pieces) {
      LanguageCache cache = encoder.model().newCache(run, 80);
      Tensor logits;
      for (const std::int64_t length : pieces) {
        std::vector<std::int64_t> ids(length);
        for (std::int64_t i = 0; i < length; ++i) ids[i] = (cache.length + i) * 7 % 50;
        logits = encoder.model().nextLogits(run, {.rows = {ids, {length}}}, cache);
      }
      return logits;
    };
    const Tensor whole = logitsAfter({80});
    VERIFY_CLOSE(logitsAfter({1, 2, 70, 4, 1, 1, 1}), whole, 2e-5);
    QVERIFY(relativeError(logitsAfter({79}), whole) > 1e-2);
  }

  // Its own check compares it with the plain operator, for each stored type.
  void theKernelForOneTokenIsUsed() {
    QVERIFY(fused::isTrusted(fused::Operator::OneRowProduct, {}, DType::Float32));
  }

  void smolLm2WritesWhatTransformersWrites() {
    const Path file = downloadedTestFile("smollm2/model.safetensors");
    if (file.empty()) QSKIP("No SmolLM2, which .ci/run downloads.");
    const ScratchFolder models;
    std::filesystem::create_directories(models / "text_encoders/smollm2");
    for (const auto& each : std::filesystem::directory_iterator(file.parent_path())) {
      std::filesystem::create_symlink(each.path(),
                                      models / "text_encoders/smollm2" / each.path().filename());
    }
    WritingWorker worker(openCpuBackend(), models.path());
    for (const OrderedJson& sample : goldenCases("smollm2_answers")) {
      const Graph graph =
          writingWith("smollm2/model", {{"prompt", Value(sample.at("prompt").get<std::string>())},
                                        {"max_length", Value(sample.at("max_length").get<int>())},
                                        {"sampling_mode", Value("off")}});
      QCOMPARE(answerIn(worker.run({.graph = graph})), sample.at("text").get<std::string>());
    }
  }

  void noBudgetChangesTheText() {
    // The cache is then most of what the model needs.
    Job job{.graph = writingWith("tiny-qwen3", {{"max_length", Value(100)}})};
    const Outcome roomy = onSim(job);
    QVERIFY(roomy.measures().empty());
    job.caps.vram = 1;
    job.caps.vram = onSim(job).report.neededBytes;
    const Outcome tight = onSim(job);
    QCOMPARE(answerIn(tight), answerIn(roomy));
    QVERIFY(tight.measures().contains("stream"));
    QVERIFY(tight.measures().contains("offload_keys"));
    QVERIFY(tight.report.peakBytes <= job.caps.vram);
  }

  void theForecastIsForEveryTokenThatMayBeWritten() {
    const ModelsFolder large({"qwen35-9b-int8", "tiny-language-encoders"}, Contents::HeadersOnly);
    const auto plannedFor = [&](const char* card) {
      const Outcome outcome =
          WritingWorker(openCpuBackend(), large.path())
              .run({.graph = writingWith("qwen35-9b-int8", {{"max_length", Value(4096)}}),
                    .planOnly = true,
                    .caps = {.ram = 16ULL << 30},
                    .card = card});
      NodeForecast node = writerIn(outcome);
      qInfo("%s: %s and %.0f s, with %s streamed", card, formatBytes(node.peakBytes).c_str(),
            node.seconds, formatBytes(node.streamedBytes).c_str());
      return std::pair(outcome.all<Forecast>().at(0).boundReason, std::move(node));
    };
    const auto [reason, roomy] = plannedFor("RTX 4090");
    VERIFY_CONTAINS(reason, "all of its max_length");
    QVERIFY(roomy.isBound);
    QCOMPARE(roomy.streamedBytes, 0U);
    QVERIFY(roomy.activationBytes > 4096UL * (64 << 10));
    // The table of tokens, a gigabyte of the file's nine, is not loaded.
    QVERIFY(roomy.residentBytes + 1'000'000'000 <
            std::filesystem::file_size(large.file("text_encoders/qwen35-9b-int8")));
    // Each token reads every weight from the card's memory, and some must first cross the bus.
    QVERIFY(roomy.seconds > 4096 * static_cast<double>(roomy.residentBytes) / 1008e9);
    const NodeForecast tight = plannedFor("RTX 3060 Laptop").second;
    QVERIFY(tight.peakBytes <= 6ULL << 30);
    QVERIFY(tight.streamedBytes > 2ULL << 30);
    QVERIFY(tight.seconds > 4096 * static_cast<double>(tight.streamedBytes) / 16e9);
  }

  void whatFollowsIsPlannedForTheLongestText() {
    Graph graph = writingWith("tiny-qwen35", {{"max_length", Value(4096)}});
    graph.nodes["other"] = {
        .type = "CLIPLoader",
        .inputs = {{"clip_name", Value("tiny-qwen3.safetensors")}, {"type", Value("lumina2")}}};
    graph.nodes["read"] = {.type = "CLIPTextEncode",
                           .inputs = {{"clip", Link{"other"}}, {"text", Link{"write"}}}};
    const Outcome outcome = onCpu({.graph = graph, .targets = {"read"}, .planOnly = true});
    const std::vector<NodeForecast> nodes = outcome.all<Forecast>().at(0).nodes;
    const auto reader = std::ranges::find(nodes, "read", &NodeForecast::node);
    QVERIFY2(reader != nodes.end(), outcome.all<Forecast>().at(0).boundReason.c_str());
    QVERIFY(reader->isBound);
    QVERIFY(reader->activationBytes > 4096UL * 64 * 4);
  }

  void aTextIsStreamedSeededAndCached() {
    WritingWorker worker(openCpuBackend(), models_.path());
    const Outcome first = worker.run({.graph = writingWith("tiny-qwen35")});
    const std::vector<TextWritten> texts = first.all<TextWritten>();
    QVERIFY(texts.size() >= 2);
    QVERIFY(texts.front().text.size() < texts.back().text.size());
    QCOMPARE(ChatAnswer::of(texts.back().text, "").text, answerIn(first));
    QCOMPARE(first.all<Progress>().back().step, 12);
    VERIFY_CONTAINS(first.report.problems.at(0).message, "cut off at 12 tokens");

    const Outcome again = worker.run({.graph = writingWith("tiny-qwen35")});
    QVERIFY(again.finished("write").cached);
    QCOMPARE(answerIn(again), answerIn(first));
    const Graph other = writingWith("tiny-qwen35", {{"sampling_mode.seed", Value(1)}});
    QVERIFY(answerIn(worker.run({.graph = other})) != answerIn(first));
  }

  void aCancelStopsItAtOnce() {
    std::stop_source stop;
    const auto stopAtTheThird = [&](const Event& event) {
      if (const auto* progress = std::get_if<Progress>(&event); progress && progress->step == 3)
        stop.request_stop();
    };
    WritingWorker worker(openCpuBackend(), models_.path());
    const Job job{.graph = writingWith("tiny-qwen35")};
    const Outcome stopped = worker.run(job, stopAtTheThird, stop.get_token());
    QCOMPARE(stopped.report.status, JobStatus::Cancelled);
    QCOMPARE(stopped.all<Progress>().back().step, 3);
    QCOMPARE(answerIn(worker.run(job)), answerIn(onCpu(job)));
  }

  void aNewWorkerDoesNotWriteAFinishedTextAgain() {
    Job job{.graph = writingWith("tiny-qwen35")};
    const Outcome first = onCpu(job);
    job.resumePoints = first.all<ResumePoint>();
    const Outcome resumed = onCpu(job);
    QCOMPARE(answerIn(resumed), answerIn(first));
    QVERIFY(resumed.all<Progress>().empty());
  }

  void aVideoIsSeenAtOneFrameASecond() {
    const auto answerTo = [&](const char* input, int frames) {
      Graph graph = writingWith("tiny-qwen35", {{input, Link{"frames"}}});
      graph.nodes["frames"] = {
          .type = "EmptyImage",
          .inputs = {{"width", Value(64)}, {"height", Value(64)}, {"batch_size", Value(frames)}}};
      return answerIn(onCpu({.graph = graph}));
    };
    QCOMPARE(answerTo("video", 25), answerTo("image", 2));
    QVERIFY(answerTo("video", 24) != answerTo("image", 2));
  }

  void whatItCannotDoIsSaid() {
    const auto messagesOf = [&](Graph graph) {
      graph.nodes["picture"] = {.type = "EmptyImage"};
      graph.nodes["words"] = {.type = "PrimitiveString", .inputs = {{"value", Value("Be brief.")}}};
      return onCpu({.graph = graph}).messages();
    };
    VERIFY_CONTAINS(messagesOf(writingWith("tiny-qwen3", {{"image", Link{"picture"}}})),
                    "cannot read pictures");
    VERIFY_CONTAINS(messagesOf(writingWith("llama-scaled/model")), "lacks `lm_head.weight`");
    const std::pair<std::string, Binding> asWritten{"use_default_template", Value(false)};
    VERIFY_CONTAINS(messagesOf(writingWith("tiny-qwen3", {asWritten, {"prompt", Value("")}})),
                    "no text to continue");
    VERIFY_CONTAINS(
        messagesOf(writingWith("tiny-qwen3", {asWritten, {"system_prompt", Link{"words"}}})),
        "It is left out");
    VERIFY_CONTAINS(messagesOf(writingWith("tiny-qwen35", {{"thinking", Value(true)}})),
                    "still reasoning");
    VERIFY_CONTAINS(messagesOf(writingWith("tiny-qwen25-vl", {{"thinking", Value(true)}})),
                    "without reasoning");
    VERIFY_CONTAINS(messagesOf(writingWith("tiny-qwen35", {{"mtp", Value("3")}})), "drafts no");
    Graph clip = writingWith("", {{"clip", Link{"load", 1}}});
    clip.nodes["load"] = loaderOf("gesso-self-test");
    const Outcome refused =
        WritingWorker(openCpuBackend(), resourceFolder() / "models").run({.graph = clip});
    VERIFY_CONTAINS(refused.messages(), "cannot write text");
  }

  void reasoningIsKeptApartFromTheAnswer() {
    const auto parts = [](const char* written, const char* chatText) {
      const ChatAnswer answer = ChatAnswer::of(written, chatText);
      return answer.thought + "|" + answer.text;
    };
    QCOMPARE(parts("\n<think>\nHm.\n</think>\n\nA fox.\n", ""), "Hm.|A fox.");
    QCOMPARE(parts("Hm.</think>A fox.", "<think>\n"), "Hm.|A fox.");
    QCOMPARE(parts("<think>Hm", ""), "Hm|");
    QCOMPARE(parts("Hm", "<think>\n"), "Hm|");
    QCOMPARE(parts(" A <think> tag. ", "<think>\n\n</think>\n\n"), "|A <think> tag.");
  }

  void extremeSettingsStillDrawAToken() {
    const Tensor logits = ops::fromValues(std::array{0.0F, 3.0F, -1.0F}, {3});
    TokenSampler sampler(TokenSampling{.repetitionPenalty = 0, .temperature = 0.01, .topP = 0});
    QCOMPARE(sampler.next(logits), 1);
    QCOMPARE(sampler.next(logits), 1);
    VERIFY_CONTAINS(errorOf([&] { sampler.next(logits / 0.0); }), "NaN");
  }
};

const Suite<TextGenerationTest> suite;

}  // namespace gesso::test

#include "text_generation_test.moc"
