#pragma once

#include "engine/families/flux2/flux2_network.h"
#include "engine/models/layers/kept_keys.h"

namespace gesso::flux2 {

// The keys and values of references that attend only to each other, and so are the same at every
// step. Where the plan has no room to keep them, each step takes the references through every block
// just before the picture.
class ReferenceKeys {
 public:
  // `tokens` are the embedded references, under each entry in turn. An entry has one row of them
  // for its whole batch, or one for each picture. `inputs` has their rotation.
  ReferenceKeys(RunContext& run, const Network& network, Tensor tokens, std::int64_t entries,
                Network::Modulations modulations, mmdit::BlockInputs inputs);

  // For one way through the blocks, in which it lets the picture attend to the references too. The
  // arguments must outlive it.
  Network::BlockSetup reader(RunContext& run, const PassInput& input) const;

 private:
  // Takes the references through one block.
  KeysAndValues advance(RunContext& run, Tensor& tokens, std::size_t block) const;
  Tensor forPicturesOf(const Tensor& all, const PassInput& input) const;

  const Network& network_;
  Tensor tokens_;  // Undefined if the keys are kept.
  std::int64_t entries_;
  Network::Modulations modulations_;
  mmdit::BlockInputs inputs_;
  KeptKeys kept_;
};

}  // namespace gesso::flux2
