#include "engine/models/encoders/vision_tower.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/models/layers/rotation.h"
#include "engine/recognition/model_config.h"

namespace gesso {
namespace {

constexpr const char* patchKernel = "patch_embed.proj.weight";
// llama.cpp cuts the kernel into its two frames.
constexpr const char* secondFrameKernel = "patch_embed.second_frame.weight";

// Qwen2.5-VL keeps CLIP's, and its successors read pixels from −1 to 1.
constexpr PatchGrid::Normalisation clipStatistics{{0.48145466F, 0.4578275F, 0.40821073F},
                                                  {0.26862954F, 0.26130258F, 0.27577711F}};
constexpr PatchGrid::Normalisation centredPixels{{0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}};

ModelConfig towerSettings(const TensorFileHeader& header) {
  if (!header.metadata.contains("general.architecture"))
    return ModelConfig::ofNetwork(header).withSection("vision_config");
  return ModelConfig::fromMetadata(header).renamed("clip.vision.",
                                                   {{"attention.head_count", "num_heads"}});
}

std::vector<std::int64_t> listedBlocks(const ModelConfig& settings, const char* key) {
  std::vector<std::int64_t> blocks;
  for (const std::string& item : settings.items(key)) {
    std::int64_t& block = blocks.emplace_back(-1);
    const char* end = item.data() + item.size();
    if (std::from_chars(item.data(), end, block).ptr != end || block < 0)
      throw settings.unusable(key, "whole numbers from 0");
  }
  return blocks;
}

// The blocks after which DeepStack takes features. Without a config, the published towers are told
// by their depth.
std::vector<std::int64_t> deepStackBlocks(const WeightSource& source, const ModelConfig& settings) {
  const std::int64_t mergers = source.count("deepstack_merger_list");
  if (mergers == 0) return {};
  const std::int64_t depth = source.count("blocks");
  std::vector<std::int64_t> blocks;
  if (settings.has("deepstack_visual_indexes")) {
    blocks = listedBlocks(settings, "deepstack_visual_indexes");
  } else if (depth == 24) {
    blocks = {5, 11, 17};
  } else if (depth == 27) {
    blocks = {8, 16, 24};
  }
  if (std::ssize(blocks) != mergers || blocks.back() >= depth ||
      std::ranges::adjacent_find(blocks, std::greater_equal()) != blocks.end()) {
    throw source.error(formatted("nothing tells which of {} blocks feed its {} DeepStack mergers",
                                 depth, mergers));
  }
  return blocks;
}

// The two entries of a table's side between which a patch lies, and the second one's share.
struct Between {
  std::array<std::int64_t, 2> entries;
  float share;
};

std::vector<Between> stretchedOver(std::int64_t entries, std::int64_t patches) {
  std::vector<Between> all;
  all.reserve(patches);
  for (const float at :
       ops::evenSteps(0, static_cast<float>(entries - 1), static_cast<int>(patches))) {
    const auto below = static_cast<std::int64_t>(at);
    all.push_back({{below, std::min(below + 1, entries - 1)}, at - static_cast<float>(below)});
  }
  return all;
}

std::int64_t tableSide(const Weight& table) { return std::lround(std::sqrt(table->shape.front())); }

}  // namespace

VisionTower::VisionTower(const WeightSource& source, std::int64_t tokenWidth)
    : width_(source.size(patchKernel, 0)), merger_(source / "merger", width_, tokenWidth) {
  if (source.has("blocks.0.mlp.fc1")) throw source.error("its vision tower is Qwen2-VL's");
  const ModelConfig settings = towerSettings(source.file().header());
  settings.oneOf("spatial_merge_size", {"2"});

  const WeightSource ends = source.scope();
  const bool isCutInFrames = ends.has(secondFrameKernel);
  patchSide_ = ends.size(patchKernel, 3);
  framesEach_ = isCutInFrames ? 1 : ends.size(patchKernel, 2);
  const auto addPatchLayer = [&](const char* kernel, Weight bias) {
    const std::int64_t inputs = 3 * framesEach_ * patchSide_ * patchSide_;
    patchLayers_.emplace_back(ends.requireMatrix(kernel, inputs, WeightForm::Linear),
                              std::move(bias));
    if (patchLayers_.back().outputs() != width_)
      throw ends.error(formatted("`{}` does not read square patches of three colours", kernel));
  };
  const char* bias = "patch_embed.proj.bias";
  addPatchLayer(patchKernel, ends.has(bias) ? ends.require(bias, {width_}) : nullptr);
  if (isCutInFrames) addPatchLayer(secondFrameKernel, nullptr);
  if (ends.has("pos_embed")) {
    positions_ = ends.requireMatrix("pos_embed.weight", width_, WeightForm::Table);
    if (tableSide(positions_) * tableSide(positions_) != positions_->shape.front())
      throw ends.error("its table of positions is not a square");
  }
  embeddings_ = ends.group();

  // Only the tower of the smallest Qwen3.5 has other than 16 heads.
  heads_ = settings.count("num_heads", width_ == 768 ? 12 : 16);
  if (heads_ == 0 || width_ % (4 * heads_) != 0)
    throw source.error(formatted("a width of {} does not divide into {} heads", width_, heads_));
  const std::int64_t depth = source.count("blocks");
  blocks_.reserve(depth);
  for (std::int64_t i = 0; i < depth; ++i)
    blocks_.emplace_back(source / "blocks" / i, width_, heads_);

  if (!positions_) {
    cellsAcrossWindow_ =
        settings.count("window_size", 112) / (patchSide_ * PatchGrid::patchesAcrossCell);
    if (settings.has("fullatt_block_indexes")) {
      for (const std::int64_t i : listedBlocks(settings, "fullatt_block_indexes"))
        wholeBlocks_.insert(i);
    } else {
      for (std::int64_t i = 7; i < depth; i += 8) wholeBlocks_.insert(i);
    }
  }
  for (std::int64_t i = 0; i < depth; ++i) {
    const std::string numberedByBlock = formatted("merger_after_block.{}", i);
    if (source.has(numberedByBlock))
      deepStack_.try_emplace(i, source / numberedByBlock, width_, tokenWidth);
  }
  for (const std::int64_t block : deepStackBlocks(source, settings)) {
    deepStack_.try_emplace(block, source / "deepstack_merger_list" / std::ssize(deepStack_), width_,
                           tokenWidth);
  }
}

// The table is stretched bilinearly, so that its corners lie on the picture's.
Tensor VisionTower::withPositions(const Lease& lease, Tensor x, const PatchGrid& grid) const {
  const std::int64_t side = tableSide(positions_);
  const auto rows = stretchedOver(side, grid.rows() * PatchGrid::patchesAcrossCell);
  const auto columns = stretchedOver(side, grid.columns() * PatchGrid::patchesAcrossCell);
  std::vector<std::int64_t> entries(grid.patches());
  std::vector<float> shares(grid.patches());
  for (const int corner : {0, 1, 2, 3}) {
    const int down = corner / 2;
    const int across = corner % 2;
    for (std::int64_t patch = 0; patch < grid.patches(); ++patch) {
      const PatchGrid::Place place = grid.placeOf(patch);
      const Between& row = rows[place.row];
      const Between& column = columns[place.column];
      entries[patch] = row.entries.at(down) * side + column.entries.at(across);
      shares[patch] =
          (down == 1 ? row.share : 1 - row.share) * (across == 1 ? column.share : 1 - column.share);
    }
    x = ops::addProduct(x, lease.lookUp(positions_, ops::fromValues(entries, {1, -1})),
                        lease.run().place(ops::fromValues(shares, {1, -1, 1}), precision));
  }
  return x;
}

Tensor VisionTower::embed(RunContext& run, const Tensor& picture, const PatchGrid& grid) const {
  const Tensor patches = run.place(
      grid.cut(picture, positions_ ? centredPixels : clipStatistics, framesEach_), precision);
  const Lease lease = run.lease(embeddings_);
  Tensor x;
  for (const Linear& layer : patchLayers_) x = layer.forward(lease, patches, x);
  return positions_ ? withPositions(lease, std::move(x), grid) : x;
}

PictureTokens VisionTower::encode(RunContext& run, const Tensor& picture) const {
  const PatchGrid grid(picture.size(1), picture.size(2), patchSide_, cellsAcrossWindow_);
  const std::int64_t half = width_ / heads_ / 2;
  ops::Rotation rotation =
      rotationAlong(run, grid.patches(), {half, half, 0}, 1e4, [&](std::int64_t patch) {
        const PatchGrid::Place place = grid.placeOf(patch);
        return TokenPosition{place.row, place.column, 0};
      });
  rotation.pairsNeighbours = false;
  const auto tokensOf = [&](const PatchMerger& merger, const Tensor& patches) {
    return ops::lookUp(ops::toHost(merger.forward(run, patches)),
                       ops::fromValues(grid.placesInOrder(), {-1}), DType::Float32);
  };

  const std::vector<PatchGrid::WindowRun> whole{{1, grid.patches()}};
  PictureTokens tokens{grid.rows(), grid.columns()};
  Tensor x = embed(run, picture, grid);
  for (std::int64_t i = 0; i < std::ssize(blocks_); ++i) {
    x = blocks_[i].forward(run, std::move(x), rotation,
                           wholeBlocks_.contains(i) ? whole : grid.windowRuns());
    if (const auto merger = deepStack_.find(i); merger != deepStack_.end())
      tokens.deepStack.push_back(tokensOf(merger->second, x));
  }
  tokens.vectors = tokensOf(merger_, x);
  return tokens;
}

}  // namespace gesso
