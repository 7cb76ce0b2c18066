#include "engine/models/encoders/language_encoder.h"

#include <algorithm>
#include <numeric>

#include "engine/core/text.h"
#include "engine/models/encoders/embeddings.h"
#include "engine/models/encoders/token_weights.h"
#include "engine/models/encoders/vision_tower.h"
#include "engine/recognition/language_models.h"
#include "engine/recognition/tower_files.h"
#include "engine/recognition/vocabularies.h"

namespace gesso {
namespace {

// Such as (fox:1.3), and not (16:9).
bool seemsWeighted(std::string_view prompt) {
  for (std::size_t colon = prompt.find(':', 1); colon != std::string_view::npos;
       colon = prompt.find(':', colon + 1)) {
    const std::size_t end = prompt.find_first_not_of("0123456789.", colon + 1);
    const bool followsDigit = prompt[colon - 1] >= '0' && prompt[colon - 1] <= '9';
    if (!followsDigit && end != std::string_view::npos && end > colon + 1 && prompt[end] == ')')
      return true;
  }
  return false;
}

// `states` is [2, states, tokens, width]: the prompt's, and then the empty prompt's.
Tensor withTokenWeights(const Tensor& states, std::vector<float> weights) {
  const std::int64_t count = states.size(1);
  if (count == 1) return movedFromEmpty(states, ops::fromValues(weights, {1, 1, -1, 1}));
  // As in ComfyUI, the weight of the nth token then acts on all tokens after the nth layer.
  weights.resize(count + 1, 1);
  return movedFromEmpty(states, ops::fromValues(std::span(weights).subspan(1), {1, count, 1, 1}));
}

// `prefix` is empty or ends with a dot.
WeightSource underPrefix(const WeightSource& file, std::string_view prefix) {
  return prefix.empty() ? file.scope() : file / prefix.substr(0, prefix.size() - 1);
}

WeightSource wholeFile(const HeaderPtr& header) {
  return WeightSource(std::make_shared<const WeightFile>(header), "", LanguageModel::precision)
      .compact();
}

// The tokens from `start` on.
LanguageOutput withoutFirst(LanguageOutput output, std::int64_t start) {
  if (start == 0) return output;
  output.states = ops::copy(ops::slice(output.states, 1, start, output.states.size(1) - start));
  if (!output.tokenMask.empty())
    output.tokenMask.erase(output.tokenMask.begin(), output.tokenMask.begin() + start);
  std::erase_if(output.pictures, [&](const PictureSpan& span) { return span.start < start; });
  for (PictureSpan& span : output.pictures) span.start -= start;
  return output;
}

// Text counts up along all three axes. A picture stays at one time, counts its rows and columns
// from there, and the text goes on after its longer side (Wang et al., 2024).
std::vector<TokenPosition> positionsAround(std::span<const PictureSpan> pictures,
                                           std::int64_t length) {
  std::vector<TokenPosition> positions;
  positions.reserve(length);
  std::int64_t next = 0;
  const auto addTextUpTo = [&](std::int64_t end) {
    for (; std::ssize(positions) < end; ++next) positions.push_back({next, next, next});
  };
  for (const PictureSpan& picture : pictures) {
    addTextUpTo(picture.start);
    for (std::int64_t i = 0; i < picture.length(); ++i)
      positions.push_back({next, next + i / picture.columns, next + i % picture.columns});
    next += std::max(picture.rows, picture.columns);
  }
  addTextUpTo(length);
  return positions;
}

}  // namespace

Tensor LanguageOutput::sideBySide() const {
  return ops::reshape(ops::permute(states, {1, 0, 2}), {1, states.size(1), -1});
}

LanguageOutput LanguageOutput::withoutPictures() const {
  if (pictures.empty()) return *this;
  LanguageOutput text;
  std::vector<Tensor> parts;
  std::int64_t start = 0;
  std::int64_t kept = 0;
  const auto keepUpTo = [&](std::int64_t end) {
    parts.push_back(ops::slice(states, 1, start, end - start));
    for (std::int64_t i = start; i < end && !tokenMask.empty(); ++i)
      text.tokenMask.push_back(tokenMask[i]);
    kept += end - start;
  };
  for (const PictureSpan& picture : pictures) {
    keepUpTo(picture.start);
    text.pictures.push_back({.start = kept});
    start = picture.start + picture.length();
  }
  keepUpTo(states.size(1));
  text.states = ops::concat(parts, 1);
  return text;
}

// One text on its way from words to what the model reads.
class LanguageEncoder::Tokens {
 public:
  Tokens(const LanguageEncoder& encoder, const Tokenizers& tokenizers, const TextOptions& options)
      : encoder_(encoder),
        options_(options),
        need_(*vocabularyNeedOf(encoder.kind())),
        files_(findVocabulary(need_, encoder.header(), ModelFolders(options.modelFolders))) {
    if (files_.empty()) throw missingVocabulary(need_, encoder.header());
    using enum Vocabulary::Kind;
    tokenizer_ = tokenizers.open({hasLlama3Tokens() ? Llama3 : Described, files_});
  }

  const std::shared_ptr<const Tokenizer>& tokenizer() const { return tokenizer_; }

  std::int64_t idOf(const std::string& token) const {
    const std::optional<std::int64_t> id = tokenizer_->idOf(token);
    if (!id) throw mismatch(formatted("lacks the token {}", inQuotes(token)));
    requireKnown(*id);
    return *id;
  }

  void addVerbatim(std::string_view text) {
    chunk.ids = tokenizer_->encode(text);
    chunk.weights.assign(chunk.ids.size(), 1);
  }

  void addPrompt(std::string_view prompt, const LanguageReading& reading) {
    PromptFrame frame = options_.frame.value_or(PromptFrame{reading.before, reading.after});
    if (reading.takesWholeChats && prompt.starts_with(turnStart)) frame = {};
    PromptEmbeddings embeddings({encoder_.title_, encoder_.name_, encoder_.width()}, options_);
    PromptReading syntax{.syntax = options_.syntax, .readsWeights = reading.readsWeights};
    if (reading.readsEmbeddings)
      syntax.embeddingIds = [&](const std::string& name) { return embeddings.idsOf(name); };
    chunk = tokenizer_->tokenize(frame.before + std::string(prompt) + frame.after, syntax).front();
    if (reading.dropsWeights) std::ranges::fill(chunk.weights, 1);
    if (!reading.startToken.empty()) {
      chunk.ids.insert(chunk.ids.begin(), idOf(reading.startToken));
      chunk.weights.insert(chunk.weights.begin(), 1);
    }
    if (!reading.mostTokens) {
      if (chunk.ids.size() > longestPrompt) {
        throw badInput("The prompt has {} tokens for {}, and the limit is {}. Shorten it.",
                       chunk.ids.size(), encoder_.title_, longestPrompt);
      }
    } else if (chunk.ids.size() > *reading.mostTokens) {
      options_.warn(formatted("The prompt has {} tokens, and {} reads only the first {}.",
                              chunk.ids.size(), encoder_.title_, *reading.mostTokens));
      chunk.ids.resize(*reading.mostTokens);
      chunk.weights.resize(*reading.mostTokens);
    }
    // As in ComfyUI, the tokens close up, and padding takes the place of an unusable embedding.
    const std::size_t length = chunk.ids.size();
    std::erase(chunk.ids, unusableVector);
    padChunk(chunk, length, idOf(reading.padToken));
    input.embeddings = embeddings.weights();
  }

  // Runs the vision tower, and makes room for each picture at its mark.
  void addPictures(RunContext& run) {
    if (!chunk.ids.empty()) requireKnown(std::ranges::max(chunk.ids));
    if (options_.pictures.empty() || !canSee()) return;
    const std::int64_t mark = idOf("<|image_pad|>");
    std::int64_t start = 0;
    for (const Tensor& picture : options_.pictures) {
      start = std::find(chunk.ids.begin() + start, chunk.ids.end(), mark) - chunk.ids.begin();
      if (start == std::ssize(chunk.ids)) {
        options_.warn(
            formatted("{} sees only {} of the {} pictures. Write {} in the prompt for each.",
                      encoder_.title_, spans.size(), options_.pictures.size(), pictureMark));
        return;
      }
      PictureTokens seen = encoder_.tower_->encode(run, picture);
      spans.push_back({start, seen.rows, seen.columns});
      const std::int64_t length = spans.back().length();
      chunk.ids.insert(chunk.ids.begin() + start, length - 1, mark);
      chunk.weights.insert(chunk.weights.begin() + start, length - 1, 1);
      input.pictures.push_back({start, std::move(seen.vectors), std::move(seen.deepStack)});
      start += length;
    }
  }

  std::int64_t lengthOf(DroppedOpening opening) const {
    if (opening == DroppedOpening::None) return 0;
    const std::vector<std::int64_t>& ids = chunk.ids;
    const std::int64_t marker = idOf(turnStart);
    const auto first = std::ranges::find(ids, marker);
    if (first == ids.end()) return 0;
    const auto second = std::find(first + 1, ids.end(), marker);
    if (opening == DroppedOpening::SystemTurn)
      return second == ids.end() ? 0 : second - ids.begin();
    const auto turn = second == ids.end() ? first : second;
    const std::vector<std::int64_t> role = tokenizer_->encode("user\n");
    const bool isUsers =
        ids.end() - turn > 1 + std::ssize(role) && std::equal(role.begin(), role.end(), turn + 1);
    return turn - ids.begin() + (isUsers ? 1 + std::ssize(role) : 0);
  }

  TokenChunk chunk;
  std::vector<PictureSpan> spans;
  LanguageInput input;  // All but its rows and positions.

 private:
  static constexpr const char* turnStart = "<|im_start|>";
  // Attention's work grows with the square of the length. This leaves room for a rewritten prompt.
  static constexpr std::size_t longestPrompt = 16384;

  // Many models have Llama's layers and a vocabulary of their own, which then lies beside them.
  bool hasLlama3Tokens() const {
    constexpr std::int64_t llama3Tokens = 128256;
    const Path beside = encoder_.header().path.parent_path() / "tokenizer.json";
    return encoder_.kind() == EncoderKind::Llama &&
           (files_.front() != beside || encoder_.model_.vocabularySize() == llama3Tokens);
  }

  Error mismatch(const std::string& fault) const {
    return badInput("{} {}. Use {}.", files_.front().string(), fault, need_.title);
  }

  void requireKnown(std::int64_t id) const {
    if (id >= encoder_.model_.vocabularySize())
      throw mismatch(formatted("has more tokens than {} knows", encoder_.header().path.string()));
  }

  // A model that never had a vision tower goes on without the pictures, as in ComfyUI, since the
  // node may also give them to the denoiser.
  bool canSee() const {
    if (encoder_.readsPictures()) return true;
    if (comesWithVisionTower(encoder_.kind())) throw missingVisionTower(encoder_.header());
    options_.warn(formatted("{} reads only text, and does not see the pictures.", encoder_.title_));
    return false;
  }

  const LanguageEncoder& encoder_;
  const TextOptions& options_;
  const VocabularyNeed& need_;
  std::vector<Path> files_;
  std::shared_ptr<const Tokenizer> tokenizer_;
};

LanguageEncoder::LanguageEncoder(const EncoderPlace& place, std::string name)
    : LanguageEncoder(wholeFile(place.header), place, std::move(name)) {}

LanguageEncoder::LanguageEncoder(const WeightSource& file, const EncoderPlace& place,
                                 std::string name)
    : model_(underPrefix(file, place.prefix)),
      place_(place),
      name_(std::move(name)),
      title_(titleOf({place.kind, place.prefix}, *place.header)) {
  weights_ = file.group();
  const std::optional<Path> apart = findTowerFile(kind(), header());
  const WeightSource towerFile =
      apart ? wholeFile(std::make_shared<const TensorFileHeader>(readTensorFileHeader(*apart)))
            : file.scope();
  if (const std::optional<std::string> prefix = visionTowerPrefix(towerFile.file().header())) {
    tower_ = std::make_shared<const VisionTower>(underPrefix(towerFile, *prefix), width());
  } else if (apart) {
    throw towerFile.error("it holds no vision tower of Qwen2.5-VL, Qwen3-VL or Qwen3.5");
  }
  std::ranges::copy(towerFile.group(), std::back_inserter(weights_));
}

std::shared_ptr<const Tokenizer> LanguageEncoder::tokenizer(const Tokenizers& tokenizers,
                                                            const TextOptions& options) const {
  return Tokens(*this, tokenizers, options).tokenizer();
}

LanguageInput LanguageEncoder::read(RunContext& run, const Tokenizers& tokenizers,
                                    std::string_view text, const TextOptions& options) const {
  Tokens tokens(*this, tokenizers, options);
  tokens.addVerbatim(text);
  tokens.addPictures(run);
  const std::int64_t length = std::ssize(tokens.chunk.ids);
  tokens.input.rows = {std::move(tokens.chunk.ids), {length}};
  if (!tokens.spans.empty()) tokens.input.positions = positionsAround(tokens.spans, length);
  return std::move(tokens.input);
}

LanguageOutput LanguageEncoder::encode(RunContext& run, const Tokenizers& tokenizers,
                                       std::string_view prompt, const TextOptions& options,
                                       const LanguageReading& reading) const {
  if (!reading.readsWeights && seemsWeighted(prompt)) {
    options.warn(formatted(
        "{} reads a weight such as (word:1.3) as plain text. Say in words what matters most.",
        title_));
  }
  Tokens tokens(*this, tokenizers, options);
  tokens.addPrompt(prompt, reading);
  tokens.addPictures(run);
  TokenChunk& chunk = tokens.chunk;
  const std::int64_t padToken = tokens.idOf(reading.padToken);
  const std::size_t multiple = reading.tokenMultiple;
  const std::size_t rounded = (chunk.ids.size() + multiple - 1) / multiple * multiple;
  padChunk(chunk,
           std::min(std::max(rounded, reading.leastTokens), reading.mostTokens.value_or(SIZE_MAX)),
           padToken);

  const std::int64_t length = std::ssize(chunk.ids);
  const std::int64_t seen = std::ranges::find(chunk.ids, padToken) - chunk.ids.begin();
  LanguageInput& input = tokens.input;
  input.rows = {chunk.ids, {seen}};
  if (isWeighted(chunk)) {
    // The empty prompt: any start token, and padding.
    if (!reading.startToken.empty()) input.rows.ids.push_back(chunk.ids.front());
    input.rows.ids.resize(2 * length, padToken);
    input.rows.seen.push_back(reading.startToken.empty() ? 0 : 1);
  }
  if (!tokens.spans.empty() || reading.paddingPosition)
    input.positions = positionsAround(tokens.spans, length);
  if (const std::optional<std::int64_t> at = reading.paddingPosition)
    std::fill(input.positions.begin() + seen, input.positions.end(), TokenPosition{*at, *at, *at});

  std::vector<std::int64_t> wanted = reading.states;
  FinalNorm norm = reading.norm;
  if (wanted.empty()) {
    wanted.resize(model_.depth());
    std::iota(wanted.begin(), wanted.end(), 1);
  } else if (wanted.size() == 1 && options.lastLayer) {
    // For a layer before the first, ComfyUI gives the model's final output.
    const bool exists = -*options.lastLayer <= model_.depth();
    wanted = {exists ? *options.lastLayer : -1};
    // It leaves a chosen layer's state unnormalised, even the last one's.
    norm = !exists ? FinalNorm::Last : norm == FinalNorm::Last ? FinalNorm::None : norm;
  }
  Tensor states = model_.encode(run, input, wanted, norm);
  if (isWeighted(chunk)) states = withTokenWeights(states, chunk.weights);

  LanguageOutput output{.states = ops::reshape(states, {std::ssize(wanted), length, width()}),
                        .pictures = tokens.spans};
  if (seen < length) {
    output.tokenMask.assign(seen, true);
    output.tokenMask.resize(length, false);
  }
  return withoutFirst(std::move(output), tokens.lengthOf(reading.dropped));
}

}  // namespace gesso
