#include "engine/families/anima/text_adapter.h"
#include "engine/families/model.h"
#include "engine/memory/residency.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/noise.h"
#include "engine/sampling/site_hooks.h"
#include "tests/engine/support/edited_graphs.h"

namespace gesso::test {
namespace {

struct TinyNetwork {
  const char* path;
  std::int64_t channels;
  std::int64_t promptWidth;
  std::int64_t poolWidth;
};

constexpr TinyNetwork tinyUNet{"diffusers/tiny-diffusers", 4, 48, 1};
constexpr TinyNetwork tinyFlux{"diffusion_models/tiny-flux.safetensors", 16, 64, 16};
constexpr std::array tinyNetworks{
    tinyUNet,
    tinyFlux,
    TinyNetwork{"diffusion_models/tiny-sd35.safetensors", 16, 64, 48},
    TinyNetwork{"diffusion_models/tiny-qwen-image.safetensors", 16, 64, 1},
    TinyNetwork{"diffusion_models/tiny-krea2.safetensors", 16, 768, 1},
    TinyNetwork{"diffusion_models/tiny-anima.safetensors", 16, 64, 1},
    TinyNetwork{"diffusion_models/tiny-qwen-image-21.safetensors", 64, 64, 1},
    TinyNetwork{"diffusion_models/tiny-hidream.safetensors", 16, 64, 48},
    TinyNetwork{"diffusion_models/tiny-flux2-dev.safetensors", 128, 192, 1},
    TinyNetwork{"diffusion_models/tiny-flux3-base.safetensors", 128, 512, 1},
    TinyNetwork{"diffusion_models/tiny-z-image.safetensors", 16, 64, 1}};

// Changes nothing, and notes each site that it is called at, with the width that it finds there.
AttachedPatch observerOf(std::vector<Site>& visited) {
  const auto note = [&visited](Site site, const Tensor& seen) {
    site.width = seen.size(-1);
    visited.push_back(site);
  };
  using enum Site::Kind;
  return {{{SelfAttention},
           {CrossAttention},
           {JointAttention},
           {SkipConnection},
           {LayerInput},
           {Block},
           {BlockOutput},
           {BlockStack}},
          {[note](const Lease&, const PassInput&, const AttentionCall& call, const Attend& next) {
             note(call.site, call.query);
             return next(call);
           },
           [note](RunContext&, const PassInput&, const SkipJoin& join) {
             note(join.site, join.backbone);
           },
           [note](const Lease&, const PassInput&, const gesso::LayerInput& layer) {
             if (layer.layer == gesso::LayerInput::Layer::Query) note(layer.site, layer.tokens);
             return layer.tokens;
           },
           [note](RunContext&, const PassInput&, const gesso::BlockOutput& output) {
             note(output.site, output.image);
           },
           [note](RunContext&, const PassInput&, Tensor image, const RunBlocks& next) {
             note({BlockStack}, image);
             return next(std::move(image));
           },
           [&visited](const Site& site) {
             visited.push_back(site);
             return false;
           }}};
}

AttachedPatch attentionPatch(Site::Kind kind,
                             const std::function<Tensor(AttentionCall, const Attend&)>& hook) {
  return {{{kind}},
          {[hook](const Lease&, const PassInput&, const AttentionCall& call, const Attend& next) {
            return hook(call, next);
          }}};
}

}  // namespace

// The sites of each family's network.
class SitesTest : public QObject {
  Q_OBJECT
  const ModelsFolder models_{"tiny-diffusers", "tiny-qwen-image", "tiny-qwen-image-21",
                             "tiny-krea2",     "tiny-anima",      "tiny-flux",
                             "tiny-flux2",     "tiny-flux3",      "tiny-sd3",
                             "tiny-hidream",   "tiny-z-image"};

  DiffusionModel modelOf(const TinyNetwork& network) const {
    return *loadModel(models_.path() / network.path).diffusion;
  }

  // One pass, with the first `promptTokens` of one prompt.
  Tensor evaluate(const TinyNetwork& network, const std::vector<const AttachedPatch*>& patches,
                  std::int64_t promptTokens = 7) const {
    const std::unique_ptr<Backend> backend = openCpuBackend();
    Residency weights(*backend);
    RunContext run(weights, {});
    const DiffusionModel model = modelOf(network);
    NoiseGenerator random(1, {});
    Prompt prompt{ops::slice(random.normal({1, 7, network.promptWidth}), 1, 0, promptTokens),
                  random.normal({1, network.poolWidth}), random.normal({3, 7, 96})};
    prompt.attachments.set(anima::T5Tokens{{7, t5EndToken}, {1, 1}});
    PassInput input = PassInput::at(random.normal({2, network.channels, 10, 6}), 0.5, 500);
    input.patches = patches;
    return model.denoiser->prepare(run, {model, {{prompt}}, {0, 0, 10, 6}, input.x})(run, input)
        .at(0);
  }

 private slots:
  void aNetworkVisitsJustTheSitesThatItOffers() {
    for (const TinyNetwork& network : tinyNetworks) {
      std::vector<Site> visited;
      const AttachedPatch observer = observerOf(visited);
      QCOMPARE(relativeError(evaluate(network, {&observer}), evaluate(network, {})), 0.0);
      QCOMPARE_GT(visited.size(), 2U);
      QVERIFY2(visited == modelOf(network).denoiser->sites(), network.path);
    }
  }

  void aLaterPatchWrapsAnEarlierOne() {
    const auto affine = [](double gain, double offset) {
      return attentionPatch(Site::Kind::SelfAttention,
                            [=](const AttentionCall& call, const Attend& next) {
                              return next(call) * gain + offset;
                            });
    };
    const AttachedPatch doubles = affine(2, 0);
    const AttachedPatch addsOne = affine(1, 1);
    const AttachedPatch both = affine(2, 1);
    const Tensor expected = evaluate(tinyUNet, {&both});
    QCOMPARE(relativeError(evaluate(tinyUNet, {&doubles, &addsOne}), expected), 0.0);
    QCOMPARE_GT(relativeError(evaluate(tinyUNet, {&addsOne, &doubles}), expected), 1e-2);
  }

  // As regional prompts will: to hide the prompt's last tokens is to have a shorter prompt.
  void aPatchCanMaskAttention() {
    for (const auto& [network, kind] : {std::pair{tinyUNet, Site::Kind::CrossAttention},
                                        {tinyFlux, Site::Kind::JointAttention}}) {
      const AttachedPatch hides = attentionPatch(kind, [](AttentionCall call, const Attend& next) {
        std::vector<float> allowed(call.key.size(1), 1);
        std::fill_n(allowed.begin() + 3, 4, 0);
        call.mask.allowed = ops::fromValues(allowed, {1, 1, 1, -1});
        return next(call);
      });
      const Tensor shorter = evaluate(network, {}, 3);
      VERIFY_CLOSE(evaluate(network, {&hides}), shorter, 1e-5);
      QCOMPARE_GT(relativeError(evaluate(network, {}), shorter), 1e-3);
    }
  }

  // As a control that is a model patch will.
  void aPatchCanChangeABlocksOutput() {
    for (const TinyNetwork& network : std::span(tinyNetworks).subspan(1)) {
      const AttachedPatch negates{
          {{Site::Kind::BlockOutput}},
          {.blockOutput = [](RunContext&, const PassInput&, const BlockOutput& output) {
            if (output.site.index == 0) output.image = output.image * -1.0;
          }}};
      QCOMPARE_GT(relativeError(evaluate(network, {&negates}), evaluate(network, {})), 1e-2);
    }
  }
};

const Suite<SitesTest> sitesSuite;

}  // namespace gesso::test

#include "sites_test.moc"
