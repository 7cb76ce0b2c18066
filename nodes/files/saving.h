#pragma once

#include "engine/execution/node_type.h"
#include "engine/imageio/image_writer.h"
#include "engine/imageio/output_names.h"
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

// Making a row is where a cancel takes effect.
Raster rasterOf(const RunContext& run, const Image& batch, int index);

// One picture's sizes, with no rows.
Raster sizeOf(const Image& batch);

// For NodeType::encodingBytes: to encode `frames` of these pictures as one file, and then show one.
std::uint64_t savingBytes(const Image& batch, std::int64_t frames, const Encoding& encoding);

// Writes the file that `encode` gives, and shows `picture` once the encoder's memory is free again.
void saveAndShow(NodeCall& call, const Tensor& picture, int index, const Path& stem,
                 std::string_view extension, const std::function<std::string()>& encode);

// Where a file goes, but for its number and extension.
Path outputStem(const NodeCall& call, const OutputFacts& facts);

}  // namespace gesso::nodes
