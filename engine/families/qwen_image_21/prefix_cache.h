#pragma once

#include "engine/models/layers/kept_keys.h"
#include "engine/sampling/site_patch.h"

namespace gesso::qwen_image_21 {

// A graph's wishes for the keys and values of the text and the references. It acts at no site: the
// denoiser looks for it among the model's patches.
class PrefixCache final : public SitePatch {
 public:
  explicit PrefixCache(const KeyKeeping& keeping)
      : SitePatch("QwenImage21Cache"), keeping_(keeping) {}

  const KeyKeeping& keeping() const { return keeping_; }
  // Throws an Error for another family's network.
  void requireSitesOf(const Denoiser& denoiser) const override;

 private:
  KeyKeeping keeping_;
};

}  // namespace gesso::qwen_image_21
