#pragma once

#include "engine/memory/run_context.h"
#include "nodes/layout/boxes.h"

namespace gesso::nodes::layout {

// An image at most 1,024 pixels across: each box's outline and number in its first colour, on the
// first picture of `background`, dimmed. Without that, the ground is grey and has the canvas's
// shape.
Tensor previewOf(RunContext& run, const std::vector<Box>& boxes, const Canvas& canvas,
                 const Tensor& background);

}  // namespace gesso::nodes::layout
