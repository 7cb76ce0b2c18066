#include "engine/families/flux2/reference_keys.h"

#include <utility>

#include "engine/models/layers/pass_inputs.h"

namespace gesso::flux2 {

ReferenceKeys::ReferenceKeys(RunContext& run, const Network& network, Tensor tokens,
                             std::int64_t entries, Network::Modulations modulations,
                             mmdit::BlockInputs inputs)
    : network_(network),
      tokens_(std::move(tokens)),
      entries_(entries),
      modulations_(std::move(modulations)),
      inputs_(std::move(inputs)),
      // A pass that is replayed can read nothing from the host.
      kept_(run, {KeyKeeping::Place::Device}, tokens_.size(2) / inputs_.heads,
            static_cast<std::int64_t>(network_.blocks())) {
  if (!kept_.keepsAny()) return;
  Tensor x = std::exchange(tokens_, {});
  for (std::size_t block = 0; block < network_.blocks(); ++block) kept_.add(advance(run, x, block));
}

KeysAndValues ReferenceKeys::advance(RunContext& run, Tensor& tokens, std::size_t block) const {
  KeysAndValues own;
  mmdit::BlockInputs inputs = inputs_;
  inputs.beforeAttention = [&](const mmdit::Heads& heads) { own = {heads.keys, heads.values}; };
  tokens = network_
               .forward(run, {{}, std::exchange(tokens, {})}, modulations_, std::move(inputs),
                        block, block + 1, nullptr)
               .image;
  return own;
}

Tensor ReferenceKeys::forPicturesOf(const Tensor& all, const PassInput& input) const {
  if (all.size(0) > entries_) return picturesOf(byEntry(all, entries_), input);
  return input.x.size(0) == 1 ? all : forEachPicture(all, input.x.size(0));
}

Network::BlockSetup ReferenceKeys::reader(RunContext& run, const PassInput& input) const {
  return [this, &run, &input, tokens = tokens_, reached = std::size_t{0}](
             std::size_t block, mmdit::BlockInputs& inputs) mutable {
    inputs.beforeAttention = nullptr;
    KeysAndValues own;
    if (kept_.keepsAny()) {
      own = kept_.at(block);
    } else {
      // A pipeline's stage starts further on, and goes through its blocks once for each patch.
      if (block < reached) {
        tokens = tokens_;
        reached = 0;
      }
      while (reached <= block) own = advance(run, tokens, reached++);
    }
    // They go first, since patches take the last keys for the picture's.
    inputs.beforeAttention = [this, &input, own](mmdit::Heads& heads) {
      heads.keys = ops::concat(forPicturesOf(own.keys, input), heads.keys, 1);
      heads.values = ops::concat(forPicturesOf(own.values, input), heads.values, 1);
    };
  };
}

}  // namespace gesso::flux2
