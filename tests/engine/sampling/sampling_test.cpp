#include "engine/devices/sim/sim_backend.h"
#include "engine/models/patches/guidance_corrections.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/sampler_ops.h"
#include "engine/sampling/sampling_run.h"
#include "engine/sampling/schedulers.h"
#include "tests/engine/support/comparison.h"
#include "tests/engine/support/node_cases.h"
#include "tests/parity/toy_model.h"

namespace gesso::test {
namespace {

using Texts = std::vector<std::string>;

// Node 5 samples a toy model, and so does node 8, from parts.
Graph toyGraph() {
  return {
      .nodes = {
          {"1", {.type = "ToyModel"}},
          {"2", {.type = "ToyPrompt", .inputs = {{"name", "fox"}}}},
          {"3", {.type = "ToyPrompt", .inputs = {{"name", "blur"}}}},
          {"4", {.type = "SeededLatent", .inputs = {{"width", 24}, {"height", 16}, {"batch", 2}}}},
          {"5",
           {.type = "KSampler",
            .inputs = {{"model", Link{"1"}},
                       {"positive", Link{"2"}},
                       {"negative", Link{"3"}},
                       {"latent_image", Link{"4"}}}}},
          {"6", {.type = "KSamplerSelect"}},
          {"7", {.type = "KarrasScheduler"}},
          {"8",
           {.type = "SamplerCustom",
            .inputs = {{"model", Link{"1"}},
                       {"positive", Link{"2"}},
                       {"negative", Link{"3"}},
                       {"latent_image", Link{"4"}},
                       {"sampler", Link{"6"}},
                       {"sigmas", Link{"7"}}}}}}};
}

Guider toyGuiderWith(std::shared_ptr<const SitePatch> patch) {
  Guider guider = toyGuider();
  DiffusionModel model = *guider.model;
  model.sitePatches.add(std::move(patch), *model.denoiser);
  guider.model = std::make_shared<const DiffusionModel>(std::move(model));
  return guider;
}

}  // namespace

// What the cases in golden/nodes/sampling.json cannot show.
class SamplingTest : public QObject {
  Q_OBJECT
  ScratchFolder models_;
  const std::unique_ptr<Backend> backend_ = openCpuBackend();
  Graph graph_;

  void set(const NodeId& node, const std::string& input, const Binding& value) {
    graph_.nodes[node].inputs[input] = value;
  }
  Testimony seen(const NodeId& node) {
    return witness(*backend_, models_.path(), graph_, {{node}});
  }
  std::string messages(const NodeId& node) { return seen(node).outcome.messages(); }

  // Each pass as its entries, + or −, each with the strengths of its controls.
  Texts passesOf(const Conditioning& positive, const Conditioning& negative, double scale = 3,
                 Splits splits = {}) {
    Texts passes;
    const auto listener = [&](const PassSetup& setup) {
      std::string& pass = passes.emplace_back();
      for (const PassSetup::Entry& entry : setup.entries) {
        pass += entry.isNegative ? '-' : '+';
        for (const auto& control : entry.prompt.controls)
          pass += formatted("{}", control->strength);
      }
    };
    Residency weights(*backend_);
    RunContext run(weights, {.splits = splits});
    const Guider guider{std::make_shared<const DiffusionModel>(toyModel(listener)),
                        std::make_shared<const Conditioning>(positive),
                        std::make_shared<const Conditioning>(negative), scale};
    const SamplingRun sampling(run, guider, ops::zeros({1, 4, 16, 16}),
                               {findSampler("euler"), {1, 0}});
    return passes;
  }

 private slots:
  void init() { graph_ = toyGraph(); }

  // The last repeats some levels.
  void everySamplerAndSchedulerIsFiniteInFewSteps() {
    Residency weights(*backend_);
    RunContext run(weights, {});
    const Guider guider = toyGuider();
    for (const std::string& name : samplerNames()) {
      const Sampler sampler = findSampler(name);
      for (const std::string& scheduler : schedulerNames()) {
        for (const auto& [steps, denoise] : {std::pair{1, 1.0}, {2, 1.0}, {3, 1.0}, {4, 0.001}}) {
          SamplingRun sampling(
              run, guider, ops::zeros({1, 4, 2, 2}),
              {sampler, scheduleSigmas(guider.model->schedule, scheduler, steps, denoise,
                                       sampler.is(Sampler::SkipsLastLevel))});
          sampling.finish([] {});
          QVERIFY2(sampling.stepsDone() > 0 && ops::allFinite(sampling.result()),
                   formatted("{} {} {}", name, scheduler, steps).c_str());
        }
      }
    }
  }

  // The model has no weights and few activations, so the sampler's own tensors are the peak.
  void everySamplersForecastHolds() {
    graph_.nodes["9"] = {.type = "ConditioningSetTimestepRange",
                         .inputs = {{"conditioning", Link{"3"}}, {"start", 0.5}, {"end", 0.7}}};
    graph_.nodes["10"] = {.type = "ConditioningCombine",
                          .inputs = {{"conditioning_1", Link{"2"}}, {"conditioning_2", Link{"9"}}}};
    set("5", "positive", Link{"10"});
    set("5", "steps", 12);
    const std::unique_ptr<Backend> device = sim::openBackend();
    for (const std::string& name : samplerNames()) {
      set("5", "sampler_name", name);
      for (Backend* backend : {backend_.get(), device.get()}) {
        const Outcome outcome = witness(*backend, models_.path(), graph_, {{"5"}}).outcome;
        QVERIFY2(outcome.report.status == JobStatus::Done, outcome.messages().c_str());
        const std::vector<NodeForecast> nodes = outcome.all<Forecast>().at(0).nodes;
        const std::uint64_t expected =
            std::ranges::find(nodes, "5", &NodeForecast::node)->activationBytes;
        const std::uint64_t measured = outcome.finished("5").activationBytes;
        QVERIFY2(expected >= measured && expected <= measured + measured / 20,
                 formatted("{}: {} for {}", name, expected, measured).c_str());
      }
    }
  }

  void promptsShareAPassWhereTheyCan() {
    const Conditioning plain = toyPrompt("fox");
    Conditioning twice{{plain.prompts[0], plain.prompts[0]}};
    QVERIFY(passesOf(twice, plain) == Texts{"++-"});
    QVERIFY(passesOf(twice, plain, 1) == Texts{"++"});
    QVERIFY(passesOf(plain, toyPrompt("longer", 5)) == (Texts{"+", "-"}));
    Splits splits;
    splits[Split::Guidance] = 2;
    QVERIFY(passesOf(twice, plain, 3, splits) == (Texts{"++", "-"}));
    twice.prompts[1].area = Area{.width = 8, .height = 8};
    QVERIFY(passesOf(twice, plain) == (Texts{"+-", "+-"}));
  }

  void controlsAreLentOnlyToANegativeThatHasNone() {
    Conditioning positive = toyPrompt("fox");
    Conditioning negative = toyPrompt("blur");
    positive.prompts[0].controls = {std::make_shared<const Control>(Control{.strength = 7})};
    QVERIFY(passesOf(positive, negative) == (Texts{"+7", "-"}));
    positive.prompts[0].lendsControls = true;
    QVERIFY(passesOf(positive, negative) == Texts{"+7-7"});
    negative.prompts[0].controls = {std::make_shared<const Control>(Control{.strength = 2})};
    QVERIFY(passesOf(positive, negative) == (Texts{"+7", "-2"}));
  }

  void splittingChangesOnlyRounding() {
    Guider guider = toyGuider();
    Conditioning positive{{toyPrompt("fox").prompts[0], toyPrompt("owl").prompts[0]}};
    positive.prompts[1].mask = ops::clamp(NoiseGenerator(1, {}).normal({3, 5, 5}), 0, 1);
    guider.positive = std::make_shared<const Conditioning>(positive);
    Residency weights(*backend_);
    const auto sampled = [&](std::int64_t parts) {
      Splits splits;
      splits[Split::Batch] = splits[Split::Guidance] = parts;
      RunContext run(weights, {.splits = splits});
      SamplingRun sampling(run, guider, ops::zeros({3, 4, 5, 5}),
                           {findSampler("euler_cfg_pp"), karrasSigmas(3, 10, 1)});
      sampling.finish([] {});
      return sampling.result();
    };
    VERIFY_CLOSE(sampled(2), sampled(1), 1e-6);
  }

  // Their hooks look at the whole batch.
  void splittingDoesNotChangeWhatPicturesShare() {
    Guider guider = toyGuiderWith(std::make_shared<const PositiveBias>());
    Residency weights(*backend_);
    const auto sampled = [&](std::int64_t parts) {
      Splits splits;
      splits[Split::Batch] = parts;
      RunContext run(weights, {.splits = splits});
      SamplingRun sampling(run, guider, ops::zeros({3, 4, 5, 5}),
                           {findSampler("euler"), karrasSigmas(3, 10, 1)});
      sampling.finish([] {});
      return sampling.result();
    };
    VERIFY_CLOSE(sampled(3), sampled(1), 1e-6);
    guider = toyGuider();
    guider.middle = std::make_shared<const Conditioning>(toyPrompt(""));
    guider.isPerpendicular = true;
    VERIFY_CLOSE(sampled(3), sampled(1), 1e-6);
  }

  void aResumedRunKeepsItsGuidancesMomentum() {
    const Guider guider = toyGuiderWith(
        std::make_shared<const ProjectedGuidance>(ProjectedGuidance::Settings{.momentum = -0.7}));
    Residency weights(*backend_);
    RunContext run(weights, {});
    const SamplingSettings settings{findSampler("dpmpp_2m"), karrasSigmas(5, 10, 1)};
    SamplingRun whole(run, guider, ops::zeros({2, 4, 5, 5}), settings);
    std::vector<std::string> states;
    whole.finish([&] { states.push_back(whole.saveState()); });
    for (const std::string& state : states) {
      SamplingRun resumed(run, guider, ops::zeros({2, 4, 5, 5}), settings);
      resumed.restoreState(state);
      resumed.finish([] {});
      VERIFY_CLOSE(resumed.result(), whole.result(), 0);
    }
  }

  void anOverrideOfOneSparesTheNegativePrompt() {
    const Guider guider = toyGuiderWith(
        std::make_shared<const GuidanceOverride>(SamplerHooks::Scale{1, {.highest = 2}}));
    Residency weights(*backend_);
    RunContext run(weights, {});
    const Guidance guidance(
        run, guider, {.model = *guider.model, .start = ops::zeros({1, 4, 2, 2})}, false, nullptr);
    QCOMPARE(guidance.activityAt(3), "W W ");
    QCOMPARE(guidance.activityAt(1), "W -");
  }

  void guidanceThatCannotActSaysSo() {
    graph_.nodes["9"] = {.type = "TCFG", .inputs = {{"model", Link{"1"}}}};
    set("5", "model", Link{"9"});
    set("5", "steps", 1);
    QCOMPARE(messages("5"), "");
    set("5", "cfg", 1.0);
    VERIFY_CONTAINS(messages("5"), "TCFG acts on the negative prompt");
    graph_.nodes["9"] = {
        .type = "CFGOverride",
        .inputs = {{"model", Link{"1"}}, {"start_percent", 0.6}, {"end_percent", 0.4}}};
    VERIFY_CONTAINS(messages("5"), "the node would never act");
    graph_.nodes["9"] = {.type = "SkipLayerGuidanceDiT", .inputs = {{"model", Link{"1"}}}};
    VERIFY_CONTAINS(messages("5"), "SkipLayerGuidanceDiT acts on a transformer's blocks");
    graph_.nodes["9"] = {.type = "DualModelGuider",
                         .inputs = {{"model", Link{"1"}}, {"positive", Link{"2"}}}};
    VERIFY_CONTAINS(messages("9"), "can do without a prompt");
  }

  // The numbers that A1111's rng_philox.py gives as its expected output for seed 0.
  void philoxGivesA1111sNumbers() {
    const std::vector<float> expected{-0.92466259F, -0.42534415F, -2.6438457F,  0.14518388F,
                                      -0.12086647F, -0.57972564F, -0.62285122F, -0.32838709F,
                                      -1.07454231F, -0.36314407F, -1.67105067F, 2.26550497F};
    VERIFY_CLOSE(ops::philoxNormal(0, 0, {3, 4}), ops::fromValues(expected, {3, 4}), 1e-6);
  }

  void aBlankLatentTakesTheModelsChannels() {
    static constexpr Input<double> fill{
        .name = "fill", .tooltip = "", .initial = 0, .range = {0, 1}};
    static constexpr Output<Latent> wide{.name = "LATENT", .tooltip = ""};
    NodeRegistry registry = probedRegistry();
    registry.add("tests", toyNodes());
    registry.add("tests", {{{.id = "Wide", .inputs = {fill}, .outputs = {wide}},
                            [](RunContext&, NodeCall& call) {
                              call.set(wide, Latent{ops::zeros({1, 16, 2, 3}) + call.get(fill)});
                            }}});
    const std::unique_ptr<Tokenizers> tokenizers = builtinTokenizers();
    Workbench bench(*backend_, *tokenizers, models_.path(), registry);
    for (const char* custom : {"6", "7", "8"}) graph_.nodes.erase(custom);
    graph_.nodes["4"] = {.type = "Wide"};
    QVERIFY(bench.run(graph_, {"5"}).tensors.at("5").shape() == (Shape{1, 4, 2, 3}));
    set("4", "fill", 0.5);
    VERIFY_CONTAINS(bench.run(graph_, {"5"}, std::nullopt).messages(),
                    "takes 4 channels, and the latent has 16");
  }

  void anAreaOutsideTheLatentIsLeftOutWithAWarning() {
    const Tensor without = seen("5").real.at(0).tensors.at(0);
    graph_.nodes["9"] = {.type = "ConditioningSetArea",
                         .inputs = {{"conditioning", Link{"3"}}, {"x", 192}}};
    graph_.nodes["10"] = {.type = "ConditioningCombine",
                          .inputs = {{"conditioning_1", Link{"2"}}, {"conditioning_2", Link{"9"}}}};
    set("5", "positive", Link{"10"});
    const Testimony with = seen("5");
    VERIFY_CONTAINS(with.outcome.messages(), "area is outside this latent");
    VERIFY_CLOSE(with.real.at(0).tensors.at(0), without, 1e-6);
  }

  void settingsWithNoMeaningAreRefused() {
    set("7", "sigma_min", 0);
    QCOMPARE(messages("8"), "");
    set("7", "rho", 0);
    VERIFY_CONTAINS(messages("8"), "Use a value above 0, such as 7");
    set("7", "rho", 7);
    graph_.nodes["9"] = {.type = "SetFirstSigma", .inputs = {{"sigmas", Link{"7"}}, {"sigma", 0}}};
    set("8", "sigmas", Link{"9"});
    VERIFY_CONTAINS(messages("8"), "Sigma 1 of 20 is 0");
    set("7", "steps", 101);
    graph_.nodes["9"] = {.type = "ExtendIntermediateSigmas",
                         .inputs = {{"sigmas", Link{"7"}}, {"steps", 100}, {"end_at_sigma", 0}}};
    VERIFY_CONTAINS(messages("9"), "10100 steps, and the limit is 10000");
    graph_.nodes["9"] = {.type = "ModelSamplingContinuousEDM",
                         .inputs = {{"model", Link{"1"}}, {"sigma_min", 0}}};
    VERIFY_CONTAINS(messages("9"), "cannot go from 0 up to 120");
    graph_.nodes["9"] = {.type = "LatentOperationSharpen", .inputs = {{"sharpen_radius", 16}}};
    graph_.nodes["10"] = {.type = "LatentApplyOperation",
                          .inputs = {{"samples", Link{"4"}}, {"operation", Link{"9"}}}};
    VERIFY_CONTAINS(messages("10"), "too large for a latent of 24×16");
    NodeId last = "2";
    for (int i = 0; i < 9; ++i) {
      const Link half{std::exchange(last, formatted("doubled {}", i))};
      graph_.nodes[last] = {.type = "ConditioningCombine",
                            .inputs = {{"conditioning_1", half}, {"conditioning_2", half}}};
    }
    VERIFY_CONTAINS(messages(last), "512 prompts, and the limit is 256");
  }
};

const Suite<SamplingTest> suite;

}  // namespace gesso::test

#include "sampling_test.moc"
