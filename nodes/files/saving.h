#pragma once

#include "engine/execution/node_type.h"
#include "engine/formats/model_records.h"
#include "engine/imageio/image_writer.h"
#include "engine/imageio/output_names.h"

// What the nodes that save files share.
namespace gesso::nodes {

inline constexpr Input<Text> filenamePrefix{
    .name = "filename_prefix",
    .tooltip =
        "The start of the file's name, under the output folder. It may hold folders, and "
        "%date:yyyy-MM-dd%, %width%, %height% and %batch_num%.",
    .initial = "gesso",
    .outputName = true};

inline constexpr Input<bool> keepsMetadata{
    .name = "metadata",
    .tooltip =
        "Whether the file carries its graph, prompts and models' hashes, for anyone to read.",
    .initial = true};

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

// What a file says of how it was made. Nothing if the node's `metadata` is off.
class Provenance {
 public:
  Provenance(const RunContext& run, NodeCall& call);

  ImageTexts textsOf(const Raster& picture, int batchIndex) const;
  // Without A1111's parameters.
  const ImageTexts& graphTexts() const { return texts_; }

 private:
  const JobContext& job_;
  bool isOnGpu_;
  Graph chosen_;  // Flat, with its prompts' choices made.
  ModelRecords records_;
  ImageTexts texts_;
};

}  // namespace gesso::nodes
