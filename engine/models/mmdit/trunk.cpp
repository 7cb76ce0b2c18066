#include "engine/models/mmdit/trunk.h"

#include "engine/parallel/process_group.h"

namespace gesso::mmdit {

Streams asOneStream(Streams streams, const std::function<Tensor(Tensor)>& blocks) {
  if (!streams.text.defined()) return {{}, blocks(std::move(streams.image))};
  const std::int64_t textTokens = streams.text.size(1);
  Tensor all = ops::concat(streams.text, streams.image, 1);
  streams = {};
  all = blocks(std::move(all));
  return {ops::slice(all, 1, 0, textTokens),
          ops::slice(all, 1, textTokens, all.size(1) - textTokens)};
}

std::vector<Site> trunkSites(std::size_t blocks, std::int64_t width,
                             std::optional<std::size_t> doubleBlocks) {
  std::vector<Site> sites{{Site::Kind::BlockStack, Site::Section::Trunk, 0, width}};
  for (std::size_t i = 0; i < blocks; ++i) {
    if (doubleBlocks) {
      const auto section = i < *doubleBlocks ? Site::Section::Trunk : Site::Section::SingleStream;
      sites.push_back({Site::Kind::Block, section, i, width});
    }
    sites.push_back({Site::Kind::JointAttention, Site::Section::Trunk, i, width});
    sites.push_back({Site::Kind::BlockOutput, Site::Section::Trunk, i, width});
  }
  return sites;
}

Tensor Trunk::forward(RunContext& run, const PassInput& input, Streams streams, BlockInputs inputs,
                      const BlockRange& range) {
  const Sites sites(input);
  inputs.sites = sites;
  inputs.imageTokens = streams.image.size(1);
  const auto blocks = [&](Tensor image) {
    return compute(run, input.kind == PassKind::InPatches,
                   {std::move(streams.text), std::move(image)}, std::move(inputs), range);
  };
  // Only the last stage has the stack's output, so the stack's patches run there.
  if (!stage_.isLast())
    return input.kind == PassKind::Recalled ? Tensor() : blocks(std::move(streams.image));
  const Site stack{Site::Kind::BlockStack, Site::Section::Trunk, 0, streams.image.size(2)};
  return sites.throughStack(run, stack, std::move(streams.image), blocks);
}

// The text goes with the first patch, which has that much less of the picture.
Tensor Trunk::compute(RunContext& run, bool inPatches, Streams streams, BlockInputs inputs,
                      const BlockRange& range) {
  if (stage_.patches > 1) inputs.keys = &keys_;
  if (!inPatches) return throughStage(run, std::move(streams), inputs, range).image;

  const std::int64_t textTokens = streams.text.size(1);
  const std::int64_t imageTokens = streams.image.size(1);
  const std::int64_t patches = std::min<std::int64_t>(stage_.patches, imageTokens);
  std::vector<Tensor> results;
  for (std::int64_t done = 0, start = 0; done < patches; ++done) {
    const std::int64_t before = done == 0 ? textTokens : 0;
    const std::int64_t tokens =
        std::max<std::int64_t>((before + imageTokens - start) / (patches - done) - before, 1);
    BlockInputs own = inputs;
    own.firstQuery = textTokens + start - before;
    own.firstImageToken = start;
    own.rotation = inputs.rotationOf(own.firstQuery, before + tokens);
    const Streams patch{done == 0 ? streams.text : Tensor(),
                        ops::slice(streams.image, 1, start, tokens)};
    results.push_back(throughStage(run, patch, own, range).image);
    start += tokens;
  }
  return stage_.isLast() ? ops::concat(results, 1) : Tensor();
}

// Every stage has embedded the input, which tells a later one the shapes that it is sent.
Streams Trunk::throughStage(RunContext& run, Streams streams, const BlockInputs& inputs,
                            const BlockRange& range) {
  ProcessGroup* processGroup = stage_.processGroup;
  for (Tensor* tokens : {&streams.text, &streams.image}) {
    if (stage_.index > 0 && tokens->defined())
      *tokens = processGroup->receive(tokens->shape(), tokens->dtype(), run.device(),
                                      processGroup->rank() - 1);
  }
  keys_.rewind();
  const std::size_t first = blocks_ * stage_.index / stage_.count;
  const std::size_t end = blocks_ * (stage_.index + 1) / stage_.count;
  if (inputs.sites.isPatched(Site::Kind::JointAttention) ||
      inputs.sites.isPatched(Site::Kind::BlockOutput)) {
    // One block at a time, so that a family needs no code for these sites.
    const std::int64_t width = streams.image.size(2);
    BlockInputs own = inputs;
    for (std::size_t i = first; i < end; ++i) {
      own.attentionSite = {Site::Kind::JointAttention, Site::Section::Trunk, i, width};
      streams = range(run, std::move(streams), own, i, i + 1);
      inputs.sites.afterBlock(run, {{Site::Kind::BlockOutput, Site::Section::Trunk, i, width},
                                    streams.text,
                                    streams.image,
                                    inputs.firstImageToken});
    }
  } else {
    streams = range(run, std::move(streams), inputs, first, end);
  }
  if (stage_.isLast()) return streams;
  for (const Tensor& tokens : {streams.text, streams.image}) {
    if (tokens.defined()) processGroup->send(tokens, processGroup->rank() + 1);
  }
  return {};
}

}  // namespace gesso::mmdit
