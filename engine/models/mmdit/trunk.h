#pragma once

#include "engine/models/mmdit/stream.h"

namespace gesso::mmdit {

// The text is undefined where there is none, and in each patch but the first.
struct Streams {
  Tensor text;
  Tensor image;
};

// Gives `blocks` the text and the picture one after the other, and parts its result again.
Streams asOneStream(Streams streams, const std::function<Tensor(Tensor all)>& blocks);

// Some of a network's blocks, from `first` up to `end`.
using BlockRange =
    std::function<Streams(RunContext& run, Streams streams, const BlockInputs& inputs,
                          std::size_t first, std::size_t end)>;

// The sites that Trunk gives a network. With `doubleBlocks`, also those of isSkipped().
std::vector<Site> trunkSites(std::size_t blocks, std::int64_t width,
                             std::optional<std::size_t> doubleBlocks = {});

// Whether a patch leaves out the block that is about to read these tokens.
inline bool isSkipped(const BlockInputs& inputs, std::size_t index, const Tensor& tokens,
                      Site::Section section = Site::Section::Trunk) {
  return inputs.sites.skipsBlock({Site::Kind::Block, section, index, tokens.size(2)});
}

// One pass's way through the blocks, and what it keeps between steps. As one stage of several it is
// PipeFusion (Fang et al., 2024): patches of the picture follow each other through the stages.
class Trunk {
 public:
  // All of the blocks, with nothing kept.
  explicit Trunk(std::size_t blocks) : blocks_(blocks) {}
  Trunk(std::size_t blocks, const PassSetup& setup) : blocks_(blocks), stage_(setup.stage) {}

  // The picture's tokens after the last block. Undefined in an earlier stage.
  Tensor forward(RunContext& run, const PassInput& input, Streams streams, BlockInputs inputs,
                 const BlockRange& range);

 private:
  Tensor compute(RunContext& run, bool inPatches, Streams streams, BlockInputs inputs,
                 const BlockRange& range);
  Streams throughStage(RunContext& run, Streams streams, const BlockInputs& inputs,
                       const BlockRange& range);

  std::size_t blocks_;
  Stage stage_;
  KeyStore keys_;
};

}  // namespace gesso::mmdit
