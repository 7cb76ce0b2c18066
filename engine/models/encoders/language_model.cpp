#include "engine/models/encoders/language_model.h"

#include <algorithm>
#include <stdexcept>

#include "engine/models/encoders/language_block.h"
#include "engine/models/encoders/token_vectors.h"
#include "engine/ops/in_place.h"

namespace gesso {
namespace {

constexpr std::string_view languageTable = "embed_tokens.weight";

// Files have it beside the layers, or at any level above them.
WeightGroup languageHeadOf(const WeightSource& source, const Weight& table, bool isTied) {
  const std::string& name = table->parts.front();
  std::string prefix = name.substr(0, name.size() - languageTable.size());
  for (;; prefix.resize(prefix.rfind('.', prefix.size() - 2) + 1)) {
    if (const WeightSource place = source.at(prefix); place.has("lm_head.weight"))
      return {place.require("lm_head.weight", table->shape, WeightForm::Linear)};
    if (prefix.size() < 2) break;
  }
  return isTied ? WeightGroup{table} : WeightGroup();
}

// In place, where `x` is [rows, tokens, width] and `change` gets one row's tokens under a picture.
template <typename Change>
void changeUnder(const SplicedVectors& picture, const Tensor& x, const Change& change) {
  for (std::int64_t row = 0; row < x.size(0); ++row) {
    const Tensor place = ops::slice(ops::slice(x, 0, row, 1), 1, picture.start, picture.length());
    ops::overwrite(place, ops::reshape(change(place), place.shape()));
  }
}

void addDeepStack(const RunContext& run, const Tensor& x, const LanguageInput& input,
                  std::int64_t layer) {
  for (const SplicedVectors& picture : input.pictures) {
    if (layer >= std::ssize(picture.deepStack)) continue;
    const Tensor added = run.place(picture.deepStack[layer], LanguageModel::precision);
    changeUnder(picture, x, [&](const Tensor& place) { return place + added; });
  }
}

}  // namespace

LanguageModel::LanguageModel(const WeightSource& source)
    : file_(source.file().header().path),
      config_(LanguageConfig::of(source)),
      width_(source.size(languageTable, 1)),
      tokens_{source.requireMatrix(languageTable, width_, WeightForm::Table)} {
  const std::int64_t layers = source.count("layers");
  blocks_.reserve(layers);
  for (std::int64_t i = 0; i < layers; ++i)
    blocks_.push_back(std::make_shared<LanguageBlock>(source / "layers" / i, width_, config_));
  if (source.has("norm"))
    finalNorm_ = std::make_shared<Standalone<LanguageNorm>>(source / "norm", width_, config_);
  head_ = languageHeadOf(source, tokens_.front(), config_.tiesHead);
}

// How many layers come before each state.
std::vector<std::int64_t> LanguageModel::layerCounts(std::span<const std::int64_t> states) const {
  std::vector<std::int64_t> counts;
  for (const std::int64_t state : states) {
    const std::int64_t count = counts.emplace_back(state < 0 ? depth() + 1 + state : state);
    if (count >= 0 && count <= depth()) continue;
    throw badInput("{} has {} layers, and so no hidden state {}. Choose the model's own encoder.",
                   file_.string(), depth(), state);
  }
  return counts;
}

Tensor LanguageModel::vectorsOf(RunContext& run, const LanguageInput& input) const {
  Tensor x = tokenVectors(run, tokens_, input.rows.ids, input.rows.length(), input.embeddings,
                          TableAccess::ByRowFromFile);
  for (const SplicedVectors& picture : input.pictures) {
    const Tensor vectors = run.place(picture.vectors, precision);
    changeUnder(picture, x, [&](const Tensor& /*place*/) -> const Tensor& { return vectors; });
  }
  return x;
}

ops::Rotation LanguageModel::rotationFor(RunContext& run, const LanguageInput& input,
                                         std::int64_t firstPosition) const {
  const std::vector<TokenPosition>& positions = input.positions;
  ops::Rotation rotation =
      rotationOf(run, input.rows.length(), std::ssize(config_.frequencies),
                 [&](std::int64_t token, std::int64_t pair) {
                   const std::int64_t position =
                       positions.empty() ? token : positions.at(token).at(config_.axes[pair]);
                   return static_cast<double>(firstPosition + position) * config_.frequencies[pair];
                 });
  rotation.pairsNeighbours = config_.pairsNeighbours;
  return rotation;
}

Tensor LanguageModel::normed(RunContext& run, const Tensor& x) const {
  if (finalNorm_) return finalNorm_->forward(run, x);
  throw badInput("{} lacks its last norm, which this model needs. Choose a whole text encoder.",
                 file_.string());
}

Tensor LanguageModel::encode(RunContext& run, const LanguageInput& input,
                             std::span<const std::int64_t> states, FinalNorm norm) const {
  const TokenRows& rows = input.rows;
  const std::vector<std::int64_t> counts = layerCounts(states);
  const ops::Rotation rotation = rotationFor(run, input, 0);
  const Tensor paddingBias = run.place(rows.paddingBias(), precision);
  Tensor x = vectorsOf(run, input);
  ops::Assembly results({rows.count(), std::ssize(counts), rows.length(), width_});
  const std::int64_t mostLayers = std::ranges::max(counts);
  for (std::int64_t done = 0; done <= mostLayers; ++done) {
    if (done > 0) {
      x = blocks_[done - 1]->forward(run, std::move(x), rotation, paddingBias);
      addDeepStack(run, x, input, done - 1);
    }
    const bool isNormed = norm == FinalNorm::All || (norm == FinalNorm::Last && done == depth());
    for (std::int64_t i = 0; i < std::ssize(counts); ++i) {
      if (counts[i] != done) continue;
      const Tensor state = ops::toHost(isNormed ? normed(run, x) : x);
      results.add(ops::reshape(state, {rows.count(), 1, rows.length(), width_}), {0, i});
    }
  }
  return results.whole();
}

LanguageCache LanguageModel::newCache(RunContext& run, std::int64_t capacity) const {
  if (!finalNorm_ || head_.empty()) {
    throw badInput("{} cannot write text, since it lacks `{}.weight`. Choose a whole model.",
                   file_.string(), finalNorm_ ? "lm_head" : "norm");
  }
  LanguageCache cache{.capacity = capacity};
  cache.layers.reserve(blocks_.size());
  // Empty keys and values tell their width and place. They all then get one allocation, since many
  // small ones would strand the ends of a GPU's pages.
  std::vector<Tensor*> rooms;
  for (const auto& block : blocks_) {
    LayerCache& layer = cache.layers.emplace_back(block->newCache(run, 0));
    if (layer.keys.defined()) rooms.insert(rooms.end(), {&layer.keys, &layer.values});
  }
  if (rooms.empty()) return cache;
  std::int64_t numbers = 0;
  for (const Tensor* room : rooms) numbers += capacity * room->size(2);
  const Tensor all = ops::unfilled({numbers}, rooms.front()->dtype(), rooms.front()->device());
  for (std::int64_t start = 0; Tensor* room : rooms) {
    const std::int64_t width = room->size(2);
    *room = ops::reshape(ops::slice(all, 0, start, capacity * width), {1, capacity, width});
    start += capacity * width;
  }
  return cache;
}

// A layer reads all the tokens before the next begins, so weights that stream come only once.
Tensor LanguageModel::nextLogits(RunContext& run, const LanguageInput& input,
                                 LanguageCache& cache) const {
  const std::int64_t length = input.rows.length();
  if (input.rows.count() != 1 || cache.length + length > cache.capacity)
    throw std::logic_error("The tokens do not fit the language model's cache.");
  const ops::Rotation rotation = rotationFor(run, input, cache.nextPosition);
  const Tensor x = vectorsOf(run, input);
  for (std::int64_t layer = 0; layer < depth(); ++layer) {
    blocks_[layer]->extend(run, x, rotation, cache.layers[layer], cache.length);
    addDeepStack(run, x, input, layer);
  }
  std::int64_t span = input.positions.empty() ? length : 0;
  for (const TokenPosition& position : input.positions)
    span = std::max(span, std::ranges::max(position) + 1);
  cache.length += length;
  cache.nextPosition += span;

  const Tensor last = normed(run, ops::slice(x, 1, length - 1, 1));
  const Tensor logits = Linear(head_.front(), nullptr).forward(run.lease(head_), last);
  return ops::reshape(ops::toHost(logits), {-1});
}

}  // namespace gesso
