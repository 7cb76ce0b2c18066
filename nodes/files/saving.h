#pragma once

#include "engine/imaging/image_writer.h"
#include "engine/imaging/output_names.h"
#include "engine/node_api/node_type.h"
#include "engine/node_api/output_slot.h"
#include "nodes/files/provenance.h"

// What the nodes that save files share.
namespace gesso::nodes {

inline constexpr Input<Text> filenamePrefix{
    .name = "filename_prefix",
    .tooltip =
        "The start of the file's name, under the output folder. It may hold folders, and "
        "%date:yyyy-MM-dd%, %width%, %height% and %batch_num%.",
    .initial = "gesso",
    .outputName = true};

// One picture of the batch, for an encoder. A cancel takes effect between its rows.
Raster rasterOf(const RunContext& run, const Image& batch, int index);

// One picture's sizes, with no rows.
Raster sizeOf(const Image& batch);

// For NodeType::cost: to encode `frames` of these pictures as one file, and then show one.
std::uint64_t savingBytes(const Image& batch, std::int64_t frames, const Encoding& encoding);

// For NodeType::cost: announces the files that `batch` will be saved as, to be checked early.
void planFiles(NodeCall& call, const Image& batch, const std::string& extension, int bits = 8);

// Writes the file that `encode` gives, unless an earlier run of the job did.
Path saveOnce(const OutputSlot& slot, const Path& stem, const std::string& extension,
              const std::function<std::string()>& encode);

// Calls saveOnce, and then shows `picture`, once the encoder's memory is free again.
void saveAndShow(NodeCall& call, const Tensor& picture, int index, const Path& stem,
                 const std::string& extension, const std::function<std::string()>& encode);

// Calls `save` for each of a node's files that its client has not heard of. One that fails does not
// stop the others, so that each gets its chance to be saved or kept.
void saveEach(NodeCall& call, int count, const std::function<void(int index)>& save);

// A file for each picture of the batch, with `channels` unless that is 0: 1 keeps the brightness, 3
// drops any alpha, and 4 adds an opaque one. A size that the format cannot hold is laid on
// `format`.
NodeCost stillsCost(NodeCall& call, const Image& batch, const Encoding& encoding,
                    const Input<Choice>& format, int channels = 0);
void saveStills(const RunContext& run, NodeCall& call, const Image& batch, const Encoding& encoding,
                int channels = 0);

using AnimationEncoder =
    std::function<std::string(std::span<const Raster> frames, const ImageTexts& texts)>;

// A file for each video of the batch.
NodeCost animationCost(NodeCall& call, const Image& batch, const Encoding& encoding);
void saveAnimations(const RunContext& run, NodeCall& call, const Image& batch,
                    const char* extension, const AnimationEncoder& encode);

// Where a file goes, but for its number and extension.
Path outputStem(const NodeCall& call, const OutputFacts& facts);

}  // namespace gesso::nodes
