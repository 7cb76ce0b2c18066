#include "engine/core/json.h"
#include "engine/formats/graph_file.h"
#include "engine/hashing/file_hash.h"
#include "engine/imageio/output_names.h"
#include "engine/imageio/png_writer.h"
#include "engine/library/wildcards.h"
#include "engine/models/model_files.h"
#include "nodes/files/file_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to save."};
constexpr Input<Text> prefix{
    .name = "filename_prefix",
    .tooltip =
        "The start of the file's name, under the output folder. It may hold folders, and "
        "%date:yyyy-MM-dd%, %width%, %height% and %batch_num%.",
    .initial = "gesso",
    .outputName = true};

// {file: SHA-256}, each file named as the graph names its model.
std::string modelHashes(const RunContext& run, NodeCall& call) {
  Json hashes = Json::object();
  for (const auto& [name, path] : call.context().models) {
    try {
      for (const Path& file : filesOfModel(path, /*withConfigs=*/false)) {
        const std::string label =
            file == path ? name : name + "/" + file.lexically_relative(path).string();
        hashes[label] = cachedSha256OfFile(file, [&](std::uint64_t) { run.throwIfCancelled(); });
      }
    } catch (const Error& error) {
      call.warn("", formatted("The picture is saved without its model's hash: {}", error.what()));
    }
  }
  return hashes.dump(-1, ' ', /*ensure_ascii=*/true);
}

void execute(RunContext& run, NodeCall& call) {
  const Job& job = call.context().job;
  const ModelFolders folders({job.modelFolders.begin(), job.modelFolders.end()});
  auto texts = graphAsPngText(*call.context().source, job.graph,
                              [&](const std::string& name) { return readWildcard(folders, name); });
  texts["gesso_models"] = modelHashes(run, call);

  const Image& batch = call.get(images);
  const auto width = static_cast<int>(batch.pixels.size(2));
  const auto height = static_cast<int>(batch.pixels.size(1));
  const std::time_t now = std::time(nullptr);
  for (int i = 0; i < batch.pixels.size(0); ++i) {
    if (call.wasDelivered(i)) continue;
    const Path stem = blaming(
        prefix, [&] { return expandOutputName(call.get(prefix), {width, height, i, now}); });
    const std::string png = encodePng(ops::toBytes(batch.picture(i)), width, height, texts);
    call.showResult(batch.picture(i), i, writeNumberedFile(job.outputFolder / stem, ".png", png));
  }
}

}  // namespace

NodeType saveImage() {
  return {{.id = "SaveImage",
           .title = "Save Image",
           .summary = "Saves pictures as PNG files that carry their graph.",
           .inputs = {images, prefix},
           .isOutput = true},
          execute};
}

}  // namespace gesso::nodes
