#include "nodes/sampling/live_preview.h"

#include "engine/library/tiny_autoencoders.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes::sampling {

LivePreview::LivePreview(RunContext& run, NodeCall& call, const LatentFormat& format)
    : run_(run), call_(call) {
  const Job& job = call.context().job;
  if (!job.wantsPixels || format.previewDecoder.empty()) return;
  // It goes at the ladder's first split, so that no work is ever cut up or refused for its sake.
  if (run.parts(Split::Layers, 2) > 1) return;
  const ModelFolders folders({job.modelFolders.begin(), job.modelFolders.end()});
  path_ = findTinyCoder(folders, format.previewDecoder, "decoder").value_or(Path());
  if (path_.empty()) return;
  try {
    if (decoder_.emplace(path_, TinyCoder::Direction::Decode).latentChannels() != format.channels)
      giveUpDecoder("It is for another kind of model. Download it again.");
  } catch (const Error& error) {
    giveUpDecoder(error.what());
  }
}

void LivePreview::show(const SamplingRun& sampling) {
  if (!call_.context().job.wantsPixels) return;
  if (decoder_) {
    const Tensor pixels = decoded(sampling.denoised());
    if (!ops::allFinite(pixels)) {
      giveUpDecoder("It gave NaN or infinite pixels. Download it again.");
    } else if (!DryRun::isActive()) {  // A dry run cannot know, so it takes both ways.
      return call_.showPreview(pixels);
    }
  }
  call_.showPreview(sampling.preview());
}

Tensor LivePreview::decoded(const Tensor& latents) const {
  constexpr double previewSide = 512;
  Tensor x = ops::toChannelsLast(run_.place(ops::slice(latents, 0, 0, 1), TinyCoder::precision));
  x = ops::toHost(decoder_->forward(run_, x));
  const double factor =
      std::min(previewSide / static_cast<double>(std::max(x.size(1), x.size(2))), 1.0);
  const auto side = [&](int dimension) {
    return std::max<std::int64_t>(scaledSide(x.size(dimension), factor), 1);
  };
  return ops::reshape(resizeImage(run_, x, {side(1), side(2), "area"}), {side(1), side(2), 3});
}

void LivePreview::giveUpDecoder(std::string_view reason) {
  decoder_.reset();
  call_.warn("", formatted("Previews are rough, since {} cannot be used. {}",
                           path_.filename().string(), reason));
}

}  // namespace gesso::nodes::sampling
