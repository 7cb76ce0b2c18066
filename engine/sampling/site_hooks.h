#pragma once

#include <functional>
#include <vector>

#include "engine/ops/attention.h"
#include "engine/sampling/denoiser.h"

// What a network hands to the patches at each kind of site. Its batch is the pass's pictures under
// the first entry, then under the next.
namespace gesso {

// The arguments of ops::attention. At cross-attention, each row of the batch is one entry, with its
// pictures' tokens one picture after another.
struct AttentionCall {
  Site site;
  Tensor query;
  Tensor key;
  Tensor value;
  std::int64_t heads = 1;
  AttentionMask mask;
  std::int64_t pictureTokens = 0;  // Of one picture. In joint attention they are the last keys.
  std::int64_t firstQuery = 0;     // Above 0 where the plan gives only some of them at a time.
};
using Attend = std::function<Tensor(const AttentionCall& call)>;

// The two feature maps that a UNet is about to join.
struct SkipJoin {
  Site site;
  Tensor& backbone;
  Tensor& skip;
  std::int64_t baseWidth;  // Of the UNet's first level.
};

// The picture's tokens as one of a block's linear layers is about to read them. A block has one
// site.
struct LayerInput {
  enum class Layer : std::uint8_t { Query, Key, Value, CrossQuery, FeedForward };

  Site site;
  Layer layer = Layer::Query;
  Tensor tokens;
  std::int64_t firstToken = 0;  // Above 0 where the plan gives only some of them at a time.
};

// The tokens that a block gave. A pipeline's stage may have only some of the picture's, and then
// has the text only with the first of them.
struct BlockOutput {
  Site site;
  Tensor& text;
  Tensor& image;
  std::int64_t firstImageToken;
};

// From the picture's tokens before the first block to those after the last. Call it at most once.
using RunBlocks = std::function<Tensor(Tensor image)>;

// One patch's code for one pass. It sets the hook for each kind of site that it asks for. `next` is
// what would have happened without the patch: the earlier patches, and then the network's own code.
struct SiteHooks {
  // `Lease(block, weights)` adds the patch's weights to those of the block that it is in.
  std::function<Tensor(const Lease& block, const PassInput& input, const AttentionCall& call,
                       const Attend& next)>
      attention;
  std::function<void(RunContext& run, const PassInput& input, const SkipJoin& join)> skipConnection;
  std::function<Tensor(const Lease& block, const PassInput& input, const LayerInput& layer)>
      layerInput;
  std::function<void(RunContext& run, const PassInput& input, const BlockOutput& output)>
      blockOutput;
  std::function<Tensor(RunContext& run, const PassInput& input, Tensor image,
                       const RunBlocks& next)>
      blockStack;
  std::function<bool(const Site& site)> skipsBlock;
};

// A patch that is prepared for a pass.
struct AttachedPatch {
  std::vector<SiteChoice> sites;
  SiteHooks hooks;
};

// A network's way to the patches of one evaluation. Without any, each call does the plain thing.
class Sites {
 public:
  Sites() = default;
  // If `input` has patches, it must outlive this.
  explicit Sites(const PassInput& input) : input_(input.patches.empty() ? nullptr : &input) {}

  bool isPatched(Site::Kind kind) const;

  Tensor attend(const Lease& block, const AttentionCall& call) const;
  void joinSkip(RunContext& run, const SkipJoin& join) const;
  Tensor beforeLayer(const Lease& block, LayerInput layer) const;
  bool skipsBlock(const Site& site) const;
  void afterBlock(RunContext& run, const BlockOutput& output) const;
  Tensor throughStack(RunContext& run, const Site& site, Tensor image, RunBlocks blocks) const;

 private:
  // In the order of the graph.
  std::vector<const SiteHooks*> hooksAt(const Site& site) const;

  const PassInput* input_ = nullptr;
};

}  // namespace gesso
