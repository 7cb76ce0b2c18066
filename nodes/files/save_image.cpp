#include "engine/node_api/gesso_only.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/saving.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to save."};
constexpr Input<Choice> format{.name = "format",
                               .tooltip =
                                   "ComfyUI opens the graph of a PNG or a WebP. A JPEG has no "
                                   "alpha, and an EXR holds linear light.",
                               .among = "png|jpeg|webp|tiff|exr"};
constexpr Input<Choice> bitDepth{
    .name = "bit_depth",
    .tooltip = "For each channel. A PNG has up to 16, a TIFF up to 32, and an EXR at least 16.",
    .among = "8|16|32"};
constexpr Input<int> quality{.name = "quality",
                             .tooltip = "Of a JPEG or a WebP. At 100 a WebP is lossless.",
                             .initial = 95,
                             .range = {1, 100}};
constexpr Output<Image> sameImages{.name = "images",
                                   .tooltip = "The same pictures, for further nodes."};

Encoding encodingOf(NodeCall& call) {
  const std::string& name = call.get(format);
  const int asked = std::stoi(call.get(bitDepth));
  const Encoding encoding{name, nearestBitDepth(name, asked), call.get(quality),
                          call.get(quality) == 100};
  if (encoding.bits < asked)
    call.warn(bitDepth.name,
              formatted("A {} file has at most {} bits. Choose tiff or exr to keep {}.", name,
                        encoding.bits, asked));
  if (name == "jpeg" && call.get(images).pixels.size(3) == 4)
    call.warn(format.name, "A JPEG has no alpha. Choose another format to keep it.");
  return encoding;
}

NodeCost cost(NodeCall& call) {
  return stillsCost(call, call.get(images), encodingOf(call), format);
}

void execute(RunContext& run, NodeCall& call) {
  saveStills(run, call, call.get(images), encodingOf(call));
}

}  // namespace

NodeType saveImage() {
  return {{.id = "SaveImage",
           .title = "Save Image",
           .summary = "Saves pictures as files that carry their graph.",
           .inputs = {images, filenamePrefix, gessoOnly(format), gessoOnly(bitDepth),
                      gessoOnly(quality), gessoOnly(keepsMetadata), gessoOnly(wholeGraph)},
           .outputs = {sameImages},
           .isOutput = true,
           .traits = {.saves = Saves::Pictures, .passes = images.name}},
          execute,
          cost};
}

}  // namespace gesso::nodes
