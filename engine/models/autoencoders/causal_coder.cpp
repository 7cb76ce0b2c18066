#include "engine/models/autoencoders/causal_coder.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/convolutional.h"
#include "engine/ops/reduction.h"

namespace gesso {
namespace {

// Where the levels' parts lie in a file.
struct CausalLayout {
  struct Level {
    std::vector<WeightSource> blocks;
    std::optional<WeightSource> resampler;
  };

  // A level ends with its resampler.
  void add(const WeightSource& part) {
    if (levels.empty() || levels.back().resampler) levels.emplace_back();
    if (part.has("resample")) {
      levels.back().resampler = part;
    } else {
      levels.back().blocks.push_back(part);
    }
  }

  std::vector<Level> levels;
  bool hasShortcuts = false;
};

// The list has the parts themselves, or one entry for each level. `way` is "up" or "down".
CausalLayout causalLayoutOf(const WeightSource& source, const std::string& way,
                            bool originalNames) {
  const std::string list = way + (originalNames ? "samples" : "_blocks");
  const std::string inner = originalNames ? list : "resnets";
  CausalLayout layout;
  for (std::int64_t i = 0; i < source.count(list); ++i) {
    const WeightSource entry = source / list / i;
    if (!entry.has(inner)) layout.add(entry);
    for (std::int64_t j = 0; j < entry.count(inner); ++j) layout.add(entry / inner / j);
    for (const std::string& resampler : {way + "sampler", way + "samplers.0"}) {
      if (entry.has(resampler)) layout.add(entry / resampler);
    }
    if (entry.has(originalNames ? inner : way + "sampler")) layout.hasShortcuts = true;
  }
  return layout;
}

// A cell's numbers, by channel, frame and pixel, averaged in `channels` equal runs. The frames
// before the first are zeros.
FeatureMap averagedShortcut(const FeatureMap& x, std::int64_t side, std::int64_t frames,
                            std::int64_t channels) {
  return (side > 1 ? maps::pixelsToChannels(x, side) : x).mapped([=](const Tensor& rows) {
    Tensor cells = ops::reshape(rows, {-1, rows.size(3) / (side * side), 1, side * side});
    if (frames > 1)
      cells = ops::concat(ops::zeros(cells.shape(), cells.dtype(), cells.device()), cells, 2);
    cells = ops::mean(ops::reshape(cells, {cells.size(0), channels, -1}), {2});
    return ops::reshape(cells, {rows.size(0), rows.size(1), rows.size(2), channels});
  });
}

// The other way: each channel is repeated to fill 2×2 pixels of `frames` frames, and the last frame
// is kept.
FeatureMap repeatedShortcut(const FeatureMap& x, std::int64_t frames, std::int64_t channels) {
  return maps::enlarged(x, 2, [=](const Tensor& rows) {
    Tensor cells = ops::repeat(ops::reshape(rows, {-1, rows.size(3), 1}), 2,
                               channels * frames * 4 / rows.size(3));
    cells = ops::slice(ops::reshape(cells, {-1, channels, frames, 4}), 2, frames - 1, 1);
    return ops::channelsToPixels(
        ops::reshape(cells, {rows.size(0), rows.size(1), rows.size(2), 4 * channels}), 2);
  });
}

}  // namespace

CausalCoder::Norm::Norm(const WeightSource& source, std::int64_t channels, Activation activation)
    : gain_(source.require("gamma", {channels})), activation_(activation) {}

FeatureMap CausalCoder::Norm::forward(const Lease& lease, const FeatureMap& x) const {
  // It was trained with none, and only kept from dividing by zero.
  constexpr double epsilon = 1e-24;
  return x.mapped([gain = lease[gain_], activation = activation_](const Tensor& rows) {
    Tensor y = ops::rmsNorm(ops::reshape(rows, {rows.size(0), -1, rows.size(3)}), gain, epsilon);
    y = ops::activate(y, activation);
    return ops::reshape(y, rows.shape());
  });
}

CausalCoder::Block::Block(const WeightSource& source, std::int64_t in, bool originalNames)
    : firstNorm_(source / (originalNames ? "residual.0" : "norm1"), in, Activation::Silu),
      first_(source / (originalNames ? "residual.2" : "conv1"), in),
      secondNorm_(source / (originalNames ? "residual.3" : "norm2"), outChannels(),
                  Activation::Silu),
      second_(source / (originalNames ? "residual.6" : "conv2"), outChannels()) {
  if (second_.outChannels() != outChannels())
    throw source.error("the two convolutions differ in width");
  if (in != outChannels())
    shortcut_.emplace(source / (originalNames ? "shortcut" : "conv_shortcut"), in, outChannels());
  weights_ = source.group();
}

FeatureMap CausalCoder::Block::forward(RunContext& run, const FeatureMap& x) const {
  const Lease lease = run.lease(weights_);
  FeatureMap h = first_.forward(lease, firstNorm_.forward(lease, x));
  run.throwIfCancelled();
  h = secondNorm_.forward(lease, h);
  return second_.forward(lease, h, shortcut_ ? shortcut_->deferred(lease, x) : x);
}

CausalCoder::Attention::Attention(const WeightSource& source, std::int64_t channels)
    : norm_(source / "norm", channels, Activation::None),
      input_(source / "to_qkv", channels, 3 * channels),
      output_(source / "proj", channels, channels),
      weights_(source.group()) {}

FeatureMap CausalCoder::Attention::forward(RunContext& run, const FeatureMap& x) const {
  const Lease lease = run.lease(weights_);
  const FeatureMap joined = input_.forward(lease, norm_.forward(lease, x));
  return output_.forward(lease, maps::attention(joined), x);
}

CausalCoder::CausalCoder(const WeightSource& source, Direction direction)
    : decodes_(direction == Direction::Decode),
      originalNames_(source.has("middle")),
      input_(source / (originalNames_ ? "conv1" : "conv_in"),
             source.size(originalNames_ ? "conv1.weight" : "conv_in.weight", 1)) {
  std::int64_t channels = input_.layer().outChannels();
  if (decodes_) channels = addMiddle(source, channels);
  channels = addLevels(source, channels);
  if (!decodes_) channels = addMiddle(source, channels);
  outputNorm_.emplace(source / (originalNames_ ? "head.0" : "norm_out"), channels,
                      Activation::Silu);
  output_.emplace(source / (originalNames_ ? "head.2" : "conv_out"), channels);
}

std::int64_t CausalCoder::addMiddle(const WeightSource& source, std::int64_t channels) {
  const auto at = [&](const char* original, const char* other) {
    return originalNames_ ? source / "middle" / original : source / "mid_block" / other;
  };
  const Block first(at("0", "resnets.0"), channels, originalNames_);
  middle_ = {first, Attention(at("1", "attentions.0"), first.outChannels()),
             Block(at("2", "resnets.1"), first.outChannels(), originalNames_)};
  return middle_->second.outChannels();
}

std::int64_t CausalCoder::addLevels(const WeightSource& source, std::int64_t channels) {
  const CausalLayout layout = causalLayoutOf(source, decodes_ ? "up" : "down", originalNames_);
  constexpr std::size_t mostLevels = 8;
  if (layout.levels.size() > mostLevels)
    throw source.error(formatted("it has {} levels", layout.levels.size()));
  for (const auto& [blocks, resampler] : layout.levels) {
    const std::int64_t in = channels;
    Level& level = levels_.emplace_back();
    level.blocks.reserve(blocks.size());
    for (const WeightSource& block : blocks)
      channels = level.blocks.emplace_back(block, channels, originalNames_).outChannels();
    if (resampler) {
      const auto geometry = decodes_ ? ops::ConvolutionGeometry{}
                                     : ops::ConvolutionGeometry{.stride = 2, .padding = 0};
      channels = level.resample.emplace(*resampler / "resample.1", channels, geometry)
                     .layer()
                     .outChannels();
      if (resampler->has("time_conv")) level.timeFactor = 2;
    }
    level.outChannels = channels;
    level.hasShortcut = layout.hasShortcuts && (resampler || !decodes_);
    const std::int64_t cell = level.timeFactor * (resampler ? 4 : 1);
    if (level.hasShortcut && (decodes_ ? channels * cell % in : in * cell % channels) != 0)
      throw source.error(formatted("no shortcut leads from {} channels to {}", in, channels));
  }
  return channels;
}

std::int64_t CausalCoder::pixelsPerCell() const {
  std::int64_t pixels = 1;
  for (const Level& level : levels_) pixels *= level.resample ? 2 : 1;
  return pixels;
}

std::int64_t CausalCoder::framesPerCell() const {
  std::int64_t frames = 1;
  for (const Level& level : levels_) frames *= level.timeFactor;
  return frames;
}

FeatureMap CausalCoder::forwardMiddle(RunContext& run, FeatureMap x) const {
  x = middle_->first.forward(run, x);
  x = middle_->attention.forward(run, x);
  return middle_->second.forward(run, x);
}

FeatureMap CausalCoder::forwardLevel(RunContext& run, const Level& level, FeatureMap x) const {
  // Each shortcut is held in its smaller form while the blocks run.
  FeatureMap shortcut;
  if (level.hasShortcut) {
    shortcut =
        decodes_ ? x
                 : averagedShortcut(x, level.resample ? 2 : 1, level.timeFactor, level.outChannels);
  }
  for (const Block& block : level.blocks) x = block.forward(run, x);
  if (!level.resample) {
    if (!level.hasShortcut) return x;
    return x.mapped(shortcut, [](const Tensor& a, const Tensor& b) { return a + b; }).stored();
  }
  if (level.hasShortcut && decodes_)
    shortcut = repeatedShortcut(shortcut, level.timeFactor, level.outChannels);
  x = decodes_ ? maps::resizeNearest(x, 2) : maps::padBottomRight(x);
  return level.resample->forward(run, x, shortcut);
}

FeatureMap CausalCoder::forward(RunContext& run, const FeatureMap& x) const {
  FeatureMap h = input_.forward(run, x);
  if (decodes_) h = forwardMiddle(run, std::move(h));
  for (const Level& level : levels_) h = forwardLevel(run, level, std::move(h));
  if (!decodes_) h = forwardMiddle(run, std::move(h));
  h = outputNorm_->forward(run, h);
  return output_->forward(run, h);
}

}  // namespace gesso
