#include "engine/families/anima/lllite.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "engine/core/text.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/host_loops.h"
#include "engine/recognition/model_config.h"

namespace gesso::anima {
namespace {

using Layer = LayerInput::Layer;

constexpr std::string_view modulePrefix = "lllite_dit_blocks_";

// Its metadata, after checking that the file is of the one version that names its modules.
ModelConfig settingsOf(const WeightSource& source) {
  ModelConfig settings = ModelConfig::fromMetadata(source.file().header());
  settings.oneOf("lllite.version", {"2"});
  return settings;
}

std::vector<std::int64_t> dilationsOf(const WeightSource& source) {
  constexpr const char* key = "lllite.aspp_dilations";
  constexpr std::int64_t widest = 256;
  const ModelConfig settings = settingsOf(source);
  if (!settings.has(key) || !source.has("lllite_conditioning1.aspp")) return {1, 2, 4, 8};
  const std::string list = settings.items(key).front();
  std::vector<std::int64_t> dilations;
  for (const auto piece : std::views::split(list, ',')) {
    const std::string_view item = trimmed(std::string_view(piece.begin(), piece.end()));
    if (item.empty()) continue;
    std::int64_t& dilation = dilations.emplace_back(0);
    const char* end = std::to_address(item.end());
    if (std::from_chars(std::to_address(item.begin()), end, dilation).ptr != end || dilation < 1 ||
        dilation > widest)
      throw settings.unusable(key, formatted("whole numbers from 1 to {}", widest));
  }
  return dilations;
}

// From a name such as lllite_dit_blocks_3_self_attn_q_proj.
std::optional<std::pair<std::size_t, Layer>> placeOfModule(const std::string& name) {
  std::uint16_t block = 0;
  std::from_chars(name.data() + modulePrefix.size(), name.data() + name.size(), block);
  for (const auto& [ending, layer] : {std::pair{"self_attn_q_proj", Layer::Query},
                                      {"self_attn_k_proj", Layer::Key},
                                      {"self_attn_v_proj", Layer::Value},
                                      {"cross_attn_q_proj", Layer::CrossQuery},
                                      {"mlp_layer1", Layer::FeedForward}}) {
    if (name == formatted("{}{}_{}", modulePrefix, block, ending)) return {{block, layer}};
  }
  return std::nullopt;
}

}  // namespace

Lllite::Module::Module(const WeightSource& source, std::int64_t width, std::int64_t features)
    : down(source / "down", width, source.size("down.weight", 0)),
      middle(source / "mid", features + down.outputs(), down.outputs()),
      film(source / "cond_to_film", features, 2 * down.outputs()),
      up(source / "up", down.outputs(), width),
      depth(source.require("depth_embed", {features})),
      weights(source.group()) {}

Lllite::Lllite(const WeightSource& source)
    : blanksMasked_(settingsOf(source).oneOf("lllite.inpaint_masked_input", {"false", "true"}) ==
                    "true"),
      encoder_(source / "lllite_conditioning1", dilationsOf(source)) {
  if (const std::int64_t channels = encoder_.layer().inputs(); channels != 3 && channels != 4)
    throw source.error(
        formatted("it reads {} channels, and a picture has 3, or 4 with its mask", channels));
  for (const auto& [tensor, entry] : source.file().header().tensors) {
    if (!tensor.starts_with(modulePrefix)) continue;
    const std::string name = tensor.substr(0, tensor.find('.'));
    const auto place = placeOfModule(name);
    if (!place)
      throw source.error(formatted("{} is for no layer that an LLLite may change", inQuotes(name)));
    if (width_ == 0) width_ = source.size(name + ".down.weight", 1);
    modules_.try_emplace(*place, source / name, width_, features());
  }
  if (modules_.empty()) throw source.error("it has no module for any of the denoiser's layers");
  weights_ = source.group();
}

std::string Lllite::fileName() const {
  return weights_.front()->file->header().path.filename().string();
}

Tensor Lllite::encode(RunContext& run, const Tensor& picture, const Tensor& mask) const {
  Tensor planes = picture * 2.0 + -1.0;
  if (readsMask()) {
    const Tensor repainted =
        ops::mapped(mask, [](float value) { return value >= 0.5F ? 1.0F : 0.0F; });
    if (blanksMasked_) planes = planes * ops::complement(repainted);
    planes = ops::concat(planes, repainted * 2.0 + -1.0, 1);
  }
  return encoder_.forward(run, run.place(ops::toChannelsLast(planes), weights_.front()->precision));
}

Tensor Lllite::changeOf(const Lease& block, const LayerInput& layer, const Tensor& features) const {
  const Module& own = modules_.at({layer.site.index, layer.layer});
  const Lease lease(block, own.weights);
  const Tensor local = features + lease[own.depth];
  Tensor h = ops::activate(own.down.forward(lease, layer.tokens), Activation::Silu);
  h = own.middle.forward(lease, ops::concat(ops::cycle(local, 0, h.size(0)), h, 2));
  // FiLM (Perez et al., 2018): the features scale and shift the tokens' own.
  const Tensor film = own.film.forward(lease, local);
  const std::int64_t inner = h.size(2);
  h = ops::addProduct(ops::slice(film, 2, inner, inner), h, ops::slice(film, 2, 0, inner) + 1.0);
  return own.up.forward(lease, ops::activate(h, Activation::Silu));
}

}  // namespace gesso::anima
