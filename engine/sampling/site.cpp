#include "engine/sampling/site.h"

namespace gesso {
namespace {

const char* wordsFor(Site::Kind kind) {
  switch (kind) {
    case Site::Kind::SelfAttention:
      return "self-attention";
    case Site::Kind::CrossAttention:
      return "cross-attention to the prompt";
    case Site::Kind::JointAttention:
      return "joint attention over the prompt and the picture";
    case Site::Kind::SkipConnection:
      return "a UNet's skip connections";
    case Site::Kind::LayerInput:
      return "the inputs of a transformer's attention and feed-forward layers";
    case Site::Kind::Block:
      return "a transformer's blocks that can be left out";
    case Site::Kind::BlockOutput:
      return "the outputs of a transformer's blocks";
    case Site::Kind::BlockStack:
      break;
  }
  return "a transformer's stack of blocks";
}

const char* wordsFor(Site::Section section) {
  switch (section) {
    case Site::Section::Down:
      return " on a UNet's way down";
    case Site::Section::Middle:
      return " in the middle of a UNet";
    case Site::Section::Up:
      return " on a UNet's way up";
    case Site::Section::SingleStream:
      return " in a transformer's single-stream blocks";
    case Site::Section::Trunk:
      break;
  }
  return " in a transformer's main blocks";
}

}  // namespace

std::string SiteChoice::description() const {
  return std::string(wordsFor(kind)) + (section ? wordsFor(*section) : "");
}

}  // namespace gesso
