#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gesso {

// A place in a network at which a SitePatch can act.
struct Site {
  // Each kind has one type of hook, in site_hooks.h.
  enum class Kind : std::uint8_t {
    SelfAttention,   // Among a picture's tokens.
    CrossAttention,  // From a picture's tokens to the prompt's.
    JointAttention,  // Among the prompt's and the picture's together.
    SkipConnection,  // Where a UNet's way up takes one in.
    LayerInput,      // Before the linear layers that read a transformer block's tokens.
    Block,           // Before one of a transformer's blocks, which may be left out.
    BlockOutput,     // After one of a transformer's blocks.
    BlockStack,      // Around all of a transformer's blocks.
  };
  // The three parts of a UNet, and the main blocks of a transformer. Of those, a Block site tells
  // apart the ones whose weights serve the text and the picture alike.
  enum class Section : std::uint8_t { Down, Middle, Up, Trunk, SingleStream };

  Kind kind = Kind::SelfAttention;
  Section section = Section::Trunk;
  std::size_t index = 0;   // Among the network's sites of this kind, in the order that they run.
  std::int64_t width = 0;  // Of the tokens or the feature map there.

  bool operator==(const Site&) const = default;
};

// The sites of one kind, in one section or in any.
struct SiteChoice {
  Site::Kind kind;
  std::optional<Site::Section> section;

  bool includes(const Site& site) const {
    return site.kind == kind && section.value_or(site.section) == site.section;
  }
  // For messages: "self-attention in the middle of a UNet".
  std::string description() const;
};

}  // namespace gesso
