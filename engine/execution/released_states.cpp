#include "engine/execution/released_states.h"

#include "engine/execution/result_cache.h"
#include "engine/formats/graph/legacy_nodes.h"
#include "engine/graph/coerce.h"
#include "engine/graph/template_syntax.h"
#include "engine/graph/traversal.h"
#include "engine/library/input_folder.h"
#include "engine/library/model_folders.h"
#include "engine/recognition/model_files.h"

namespace gesso {

std::string releasedStateKey(const Job& job, const NodeId& node, const NodeCatalogue& catalogue,
                             int deviceKind) {
  const ModelFolders folders({job.modelFolders.begin(), job.modelFolders.end()});
  std::map<NodeId, ResultKey> keys;
  for (const NodeId& id : traverse(job.graph, std::span(&node, 1)).order) {
    const Node& upstream = job.graph.nodes.at(id);
    // Only a branch that is not chosen can have one.
    if (catalogue.find(upstream.type) == nullptr) throw badInput("{} is unknown.", upstream.type);
    ResultKeyBuilder key;
    key.add(upstream.type);
    for (const InputSpec& input : catalogue.find(upstream.type)->inputs) {
      // The release had neither switch.
      if (input.name == asWordsInputName || input.name == legacyInputName) continue;
      // Nor could it limit this node to a range of noise.
      if (upstream.type == "LatentApplyOperationCFG" && input.kind == InputKind::Real) continue;
      if (input.kind == InputKind::Text && !input.modelFolder.empty()) {
        for (const Path& file : folders.list(input.modelFolder).paths) key.add(fileStamp(file));
      }
      if (const Link* link = upstream.link(input.name)) {
        key.add(input.name);
        key.add(keys.at(link->node), link->output);
        continue;
      }
      if (input.kind == InputKind::Socket) continue;
      const Value value = coerce(input, upstream.value(input));
      key.add(value.toString());
      if (input.kind == InputKind::ModelName) {
        const Path model = folders.require(input.modelFolder, value.asText());
        for (const Path& file : filesOfModel(model, /*withConfigs=*/true)) key.add(fileStamp(file));
      } else if (input.kind == InputKind::ImageName) {
        key.add(fileStamp(requireImage(job.inputFolder, value.asText())));
      }
    }
    keys[id] = key.key();
  }
  return formatted("{:x}.{:x}.{}", keys.at(node)[0], keys.at(node)[1], deviceKind);
}

}  // namespace gesso
