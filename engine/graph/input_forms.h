#pragma once

#include "engine/graph/node_spec.h"

// Variants of the kinds of input, which follow from how one is declared.
namespace gesso {

// A text whose default is a list or an object. It takes JSON, as such or written out.
inline bool holdsJson(const InputSpec& input) {
  return input.kind == InputKind::Text && input.initial.getIf<RawJson>() != nullptr &&
         input.initial != Value();
}

// An optional picture, whose name is empty while there is none.
inline bool mayNameNoFile(const InputSpec& input) {
  return input.kind == InputKind::ImageName && input.optional;
}

// ComfyUI's editor puts a control after a seed, unless the seed belongs to a menu's choice.
inline bool hasComfySeedControl(const InputSpec& input) {
  return input.kind == InputKind::Seed && input.shownFor.empty();
}

}  // namespace gesso
