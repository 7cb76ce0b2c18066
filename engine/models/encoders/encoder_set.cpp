#include "engine/models/encoders/encoder_set.h"

#include <algorithm>

#include "engine/models/encoders/embeddings.h"
#include "engine/models/encoders/token_weights.h"
#include "engine/recognition/model_config.h"

namespace gesso {
namespace {

bool isClipKind(EncoderKind kind) {
  return kind == EncoderKind::ClipL || kind == EncoderKind::ClipG;
}

ClipConfig pooledClipConfig(const TensorFileHeader& header, bool isLarger) {
  const ModelConfig file = ModelConfig::ofNetwork(header);
  const bool isQuick = file.has("hidden_act")
                           ? file.oneOf("hidden_act", {"quick_gelu", "gelu"}) == "quick_gelu"
                           : !isLarger;
  return {.blocks = {file.count("num_attention_heads", file.count("clip_heads", 0)),
                     isQuick ? Activation::QuickGelu : Activation::Gelu,
                     file.positiveReal("layer_norm_eps", 1e-5)},
          .padToken = isLarger ? 0 : clipEndToken,
          .lastLayer = -2,
          .normsHidden = false,
          .isPooled = true,
          .name = isLarger ? "CLIP-G" : "CLIP-L",
          .embeddingKey = isLarger ? "clip_g" : "clip_l"};
}

}  // namespace

EncoderSet::EncoderSet(const EncoderPlaces& places, bool projectsClipL)
    : slots_(places.declared()) {
  for (const auto& [name, kind] : slots_) {
    const EncoderPlace* place = places.find(name);
    if (place == nullptr) continue;
    if (!isClipKind(kind) && kind != EncoderKind::T5) {
      LanguageEncoder language(*place, name);
      std::ranges::copy(language.weights(), std::back_inserter(weights_));
      encoders_.emplace(name, std::move(language));
      continue;
    }
    const WeightSource source = WeightSource(std::make_shared<const WeightFile>(place->header),
                                             place->prefix, Precision::Full)
                                    .compact();
    if (isClipKind(kind)) {
      ClipConfig config = pooledClipConfig(*place->header, kind == EncoderKind::ClipG);
      if (kind == EncoderKind::ClipL)
        config.projectsPool = projectsClipL && source.has("text_projection");
      encoders_.emplace(name, ClipTextModel(source, config));
    } else {
      encoders_.emplace(name, T5Encoder(source));
    }
    std::ranges::copy(source.group(), std::back_inserter(weights_));
  }
}

Prompt EncoderSet::encode(RunContext& run, const Tokenizers& tokenizers, std::string_view prompt,
                          const TextOptions& options) const {
  const auto hasOwnText = [&](const EncoderSlot& slot) {
    return options.texts.contains(slot.name);
  };
  if (!options.texts.empty() && std::ranges::none_of(slots_, hasOwnText))
    throw textsForAnotherFamily();
  return combine({run, tokenizers, prompt, options});
}

const LanguageEncoder* EncoderSet::languageEncoder() const {
  for (const auto& [name, encoder] : encoders_) {
    if (const auto* language = std::get_if<LanguageEncoder>(&encoder)) return language;
  }
  return nullptr;
}

std::int64_t EncoderSet::widthOf(const std::string& encoder) const {
  return std::visit([](const auto& model) { return model.width(); }, encoders_.at(encoder));
}

const ClipTextModel* EncoderSet::clipIn(const EncoderSlot& slot) const {
  return has(slot.name) ? &std::get<ClipTextModel>(encoders_.at(slot.name)) : nullptr;
}

std::vector<ClipTextModel::Output> EncoderSet::encodeClips(const Request& request,
                                                           bool wantsHidden) const {
  struct Clip {
    const EncoderSlot& slot;
    const ClipTextModel* model;
    std::vector<TokenChunk> chunks;
    WeightGroup embeddings;
  };
  const TextOptions& options = request.options;
  std::vector<Clip> clips;
  std::size_t mostChunks = 0;
  std::int64_t fewestTokens = INT64_MAX;
  for (const EncoderSlot& slot : slots_) {
    if (!isClipKind(slot.kind)) continue;
    clips.push_back({slot, clipIn(slot)});
    Clip& clip = clips.back();
    if (clip.model == nullptr) continue;
    PromptEmbeddings own(*clip.model, options);
    clip.chunks =
        request.tokenizers.open({Vocabulary::Kind::Clip})
            ->tokenize(request.textFor(slot.name),
                       {.syntax = options.syntax,
                        .embeddingIds = [&](const std::string& name) { return own.idsOf(name); },
                        .chunkLength = clip.model->length(),
                        .padToken = clip.model->padToken()});
    clip.embeddings = own.weights();
    mostChunks = std::max(mostChunks, clip.chunks.size());
    fewestTokens = std::min(fewestTokens, std::ssize(clip.chunks) * clip.model->length());
  }

  const bool areSkipped = request.skips("clip_l") && request.skips("clip_g");
  // Different texts are filled to one length. One text can come to two lengths through an embedding
  // or a long CLIP-L, and what the shorter does not reach is not used.
  const bool textsDiffer = std::ranges::any_of(clips, [&](const Clip& clip) {
    return request.textFor(clip.slot.name) != request.textFor(clips.front().slot.name);
  });
  std::vector<ClipTextModel::Output> outputs;
  for (auto& [slot, model, chunks, embeddings] : clips) {
    if (model == nullptr || areSkipped) {
      const std::int64_t usualWidth = slot.kind == EncoderKind::ClipL ? 768 : 1280;
      outputs.push_back(
          {.pooled = ops::zeros({1, model != nullptr ? model->width() : usualWidth})});
      continue;
    }
    const std::size_t count = textsDiffer ? mostChunks : model->chunksFor(fewestTokens);
    chunks.resize(wantsHidden ? count : 1, model->emptyChunk());
    // Weights do not reach the pool.
    if (!wantsHidden) chunks.front().weights = model->emptyChunk().weights;
    outputs.push_back(model->encode(request.run, std::move(chunks),
                                    {options.syntax, options.lastLayer, embeddings}));
  }
  return outputs;
}

TokenChunk EncoderSet::t5Tokens(const Request& request, const std::string& encoder,
                                std::size_t mostTokens) {
  const PromptReading reading{.syntax = request.options.syntax, .mostTokens = mostTokens};
  TokenChunk chunk = request.tokenizers.open({Vocabulary::Kind::T5})
                         ->tokenize(request.textFor(encoder), reading)
                         .front();
  requireReadableLength(chunk, "T5");
  return chunk;
}

Tensor EncoderSet::encodeT5(const Request& request, const std::string& encoder,
                            const T5Reading& reading) const {
  const PromptSyntax syntax = request.options.syntax;
  TokenChunk chunk = t5Tokens(request, encoder, reading.mostTokens);
  if (!request.skips(encoder)) padChunk(chunk, reading.leastTokens, t5PadToken);

  const std::int64_t length = std::ssize(chunk.ids);
  const std::int64_t toEnd = std::ranges::find(chunk.ids, t5EndToken) - chunk.ids.begin() + 1;
  TokenRows rows{chunk.ids, {reading.masksPadding ? toEnd : length}};
  const bool needsEmpty = isWeighted(chunk) && syntax == PromptSyntax::Comfy;
  if (needsEmpty) {
    rows.ids.push_back(t5EndToken);
    rows.ids.resize(2 * length, t5PadToken);
    rows.seen.push_back(reading.masksPadding ? 1 : length);
  }
  Tensor hidden = std::get<T5Encoder>(encoders_.at(encoder))
                      .encode(request.run, rows, request.options.lastLayer.value_or(-1));
  if (!isWeighted(chunk)) return hidden;
  return (needsEmpty ? movedFromEmpty : scaledToSameMean)(
      hidden, ops::fromValues(chunk.weights, {1, length, 1}));
}

LanguageOutput EncoderSet::encodeLanguage(const Request& request, const std::string& encoder,
                                          const LanguageReading& reading) const {
  return std::get<LanguageEncoder>(encoders_.at(encoder))
      .encode(request.run, request.tokenizers, request.textFor(encoder), request.options, reading);
}

}  // namespace gesso
