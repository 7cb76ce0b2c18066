#include "engine/text/tokenizer_description.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "engine/core/text.h"
#include "engine/formats/tensors/gguf.h"
#include "engine/formats/tensors/tensor_file_header.h"
#include "engine/text/byte_pairs.h"
#include "engine/text/tokenizer_steps.h"

namespace gesso {
namespace {

constexpr std::uint64_t largestVocabularyBytes = 64 << 20;

// How each maker cuts text into words, for the formats that give only the maker's name.
constexpr const char* llama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr const char* qwenWords = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                  R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr const char* qwen35Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N})"
    R"(| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

Json byteLevelSettings(std::string_view words) {
  const Json split{{"type", "Split"}, {"pattern", {{"Regex", words}}}, {"behavior", "Isolated"}};
  const Json bytes{{"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", false}};
  return {{"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", Json::array({split, bytes})}}},
          {"decoder", bytes},
          {"model", Json::object()},
          {"added_tokens", Json::array()}};
}

Json qwenSettings(std::string_view words) {
  Json settings = byteLevelSettings(words);
  settings["normalizer"] = {{"type", "NFC"}};
  return settings;
}

Json llama3Settings() {
  Json settings = byteLevelSettings(llama3Words);
  settings["model"]["ignore_merges"] = true;
  return settings;
}

// Mistral's tekken has a pattern of its own, but ComfyUI cuts its words as Llama 3's.
Json tekkenSettings() { return llama3Settings(); }

Json settingsOfMaker(const std::string& maker, const Path& file) {
  if (maker == "qwen2") return qwenSettings(qwenWords);
  if (maker == "qwen35") return qwenSettings(qwen35Words);
  if (maker == "llama-bpe") return llama3Settings();
  if (maker == "tekken") return tekkenSettings();
  throw unsupportedStep(file, "pre-tokenizer", maker);
}

Json addedToken(std::string_view content, std::int64_t id, bool isSpecial = true) {
  return {{"content", content}, {"id", id}, {"special", isSpecial}, {"normalized", false}};
}

void startTextsWith(std::int64_t id, Json& settings) {
  Json processor = Json::parse(R"({"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "start"}}, {"Sequence": {"id": "A"}}]})");
  processor["special_tokens"]["start"]["ids"] = Json::array({id});
  settings["post_processor"] = std::move(processor);
}

Json readVocabularyJson(const Path& file) {
  return parseJson(readFile(file, largestVocabularyBytes), file.string());
}

TokenIds idsIn(const Json& vocabulary, const Path& file) {
  if (!vocabulary.is_object()) throw malformedTokenizer(file, "it has no table of tokens");
  TokenIds ids;
  ids.reserve(vocabulary.size());
  for (const auto& [token, id] : vocabulary.items()) ids.emplace(token, tokenIdIn(id, file));
  return ids;
}

std::pair<std::string, std::string> mergeIn(std::string_view line, const Path& file) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos)
    throw malformedTokenizer(file, formatted("the merge {} is not two tokens", inQuotes(line)));
  return {std::string(line.substr(0, space)), std::string(line.substr(space + 1))};
}

TokenizerDescription fromTokenizerJson(const Path& file) {
  TokenizerDescription result{.file = file, .settings = readVocabularyJson(file)};
  if (!result.settings.contains("model")) throw malformedTokenizer(file, "it has no `model`");
  Json& model = result.settings["model"];
  // The oldest files name no type.
  const std::string type = model.value("type", model.contains("merges") ? "BPE" : "unnamed");
  if (type != "BPE") throw unsupportedStep(file, "model", type);
  result.vocabulary = idsIn(model.at("vocab"), file);
  model.erase("vocab");
  for (const Json& merge : model.at("merges")) {
    result.merges.push_back(merge.is_string() ? mergeIn(merge.get<std::string>(), file)
                                              : merge.get<std::pair<std::string, std::string>>());
  }
  model.erase("merges");
  return result;
}

// transformers' older form, which is the one that ComfyUI has of Qwen's.
TokenizerDescription fromVocabJson(const Path& file) {
  const Path configFile = file.parent_path() / "tokenizer_config.json";
  const Json config = readVocabularyJson(configFile);
  const std::string maker = config.value("tokenizer_class", "unnamed");
  if (!maker.starts_with("Qwen2Tokenizer"))
    throw unsupportedStep(configFile, "tokenizer class", maker);
  TokenizerDescription result{
      .file = file,
      .vocabulary = idsIn(readVocabularyJson(file), file),
      .settings = qwenSettings(config.value("pretokenize_regex", qwenWords))};
  for (const auto& [id, token] : config.at("added_tokens_decoder").items()) {
    Json added = token;
    added["id"] = Json::parse(id);
    result.settings["added_tokens"].push_back(std::move(added));
  }
  const Path mergesFile = file.parent_path() / "merges.txt";
  std::istringstream lines(readFile(mergesFile, largestVocabularyBytes));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();  // Git writes these on Windows.
    if (!line.empty() && !line.starts_with("#version"))
      result.merges.push_back(mergeIn(line, mergesFile));
  }
  return result;
}

TokenizerDescription fromGguf(GgufVocabulary stored, const Path& file) {
  const std::string model = stored.metadata["tokenizer.ggml.model"];
  if (model != "gpt2") throw unsupportedStep(file, "tokenizer model", model);
  const std::string maker = stored.metadata["tokenizer.ggml.pre"];
  TokenizerDescription result{.file = file, .settings = settingsOfMaker(maker, file)};
  if (stored.tokenTypes.size() != stored.tokens.size())
    throw malformedTokenizer(file, "it does not give each token's type");
  // llama.cpp's numbers for the types of token.
  constexpr std::uint64_t control = 3;
  constexpr std::uint64_t userDefined = 4;
  constexpr std::uint64_t unused = 5;
  for (std::int64_t id = 0; id < std::ssize(stored.tokens); ++id) {
    const std::uint64_t type = stored.tokenTypes[id];
    if (type == control || type == userDefined) {
      result.settings["added_tokens"].push_back(addedToken(stored.tokens[id], id, type == control));
    } else if (type != unused) {
      result.vocabulary.emplace(std::move(stored.tokens[id]), id);
    }
  }
  for (const std::string& merge : stored.merges) result.merges.push_back(mergeIn(merge, file));
  if (maker == "llama-bpe") {
    startTextsWith(tokenIdIn(Json::parse(stored.metadata["tokenizer.ggml.bos_token_id"]), file),
                   result.settings);
  }
  return result;
}

std::string fromBase64(std::string_view text) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    bits = bits << 6 | (digits.find(digit) & 63);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

// Markers come first, and then as many of the ranked tokens as the model has room for.
TokenizerDescription fromTekken(const Json& tekken, const Path& file) {
  TokenizerDescription result{.file = file, .mergesByIds = true, .settings = tekkenSettings()};
  const Json& config = tekken.at("config");
  const std::int64_t markers = tokenIdIn(config.at("default_num_special_tokens"), file);
  const std::int64_t size = tokenIdIn(config.at("default_vocab_size"), file);
  for (const Json& marker : tekken.at("special_tokens")) {
    result.settings["added_tokens"].push_back(
        addedToken(marker.at("token_str").get<std::string>(), tokenIdIn(marker.at("rank"), file)));
  }
  for (const Json& token : tekken.at("vocab")) {
    const std::int64_t id = markers + tokenIdIn(token.at("rank"), file);
    if (id >= size) continue;
    result.vocabulary.emplace(
        spelledAsBytes(fromBase64(token.at("token_bytes").get<std::string>())), id);
  }
  return result;
}

// ComfyUI's files of Mistral hold its tekken.json as a tensor of bytes.
Json tekkenInModel(const Path& file) {
  const TensorFileHeader header = readTensorFileHeader(file);
  const TensorEntry* entry = header.find("tekken_model");
  if (entry == nullptr || entry->bytes > largestVocabularyBytes || !header.shards.empty())
    throw malformedTokenizer(file, "it has no usable `tekken_model`");
  std::string text(entry->bytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(entry->offset));
  stream.read(text.data(), std::ssize(text));
  return parseJson(text, formatted("`tekken_model` in {}", file.string()));
}

// By id. Empty if the text is not a tokenizer.json whose ids count up from 0.
std::vector<std::string> tokensInJson(const std::string& text, const Path& file) {
  const Json json = parseJson(text, file.string());
  const Json::json_pointer place("/model/vocab");
  if (!json.contains(place) || !json[place].is_object()) return {};
  std::vector<std::string> tokens(json[place].size());
  for (const auto& [token, id] : json[place].items()) {
    if (!id.is_number_unsigned() || id >= tokens.size()) return {};
    tokens[id] = token;
  }
  return tokens;
}

// By id. Empty if the file holds no such list.
std::vector<std::string> listedTokens(const Path& file) {
  if (std::optional<GgufVocabulary> stored = readGgufVocabulary(file))
    return std::move(stored->tokens);
  const std::string text = tryDecodeText(readFile(file, largestVocabularyBytes)).value_or("");
  if (trimmed(text).starts_with('{')) return tokensInJson(text, file);
  std::vector<std::string> tokens;
  std::istringstream lines(text);
  std::string token;
  for (std::string rank; lines >> token >> rank;) {
    if (rank != std::to_string(tokens.size())) return {};
    tokens.push_back(spelledAsBytes(fromBase64(token)));
  }
  return tokens;
}

}  // namespace

TokenizerDescription readTokenizer(const Path& file) {
  try {
    if (std::optional<GgufVocabulary> stored = readGgufVocabulary(file))
      return fromGguf(std::move(*stored), file);
    if (file.extension() == ".safetensors" || file.extension() == ".sft")
      return fromTekken(tekkenInModel(file), file);
    if (file.filename() == "tekken.json") return fromTekken(readVocabularyJson(file), file);
    return file.filename() == "vocab.json" ? fromVocabJson(file) : fromTokenizerJson(file);
  } catch (const Json::exception& error) {
    throw malformedTokenizer(file, error);
  }
}

TokenizerDescription readLlama3Tokenizer(const Path& file) {
  // By their distance from the first, which follows the ordinary tokens.
  constexpr auto markers = std::to_array<std::pair<std::string_view, int>>({
      {"<|begin_of_text|>", 0},
      {"<|end_of_text|>", 1},
      {"<|start_header_id|>", 6},
      {"<|end_header_id|>", 7},
      {"<|eot_id|>", 9},
  });
  std::vector<std::string> tokens = listedTokens(file);
  tokens.erase(std::ranges::find(tokens, markers.front().first), tokens.end());
  TokenizerDescription result{.file = file, .mergesByIds = true, .settings = llama3Settings()};
  const std::int64_t firstMarker = std::ssize(tokens);
  for (std::int64_t id = 0; id < firstMarker; ++id)
    result.vocabulary.emplace(std::move(tokens[id]), id);
  for (const std::string& byte : byteSpellings()) {
    if (result.vocabulary.contains(byte)) continue;
    throw badInput("{} is not Llama 3's vocabulary. Use the tokenizer.json of Llama 3.1.",
                   file.string());
  }
  for (const auto& [marker, distance] : markers)
    result.settings["added_tokens"].push_back(addedToken(marker, firstMarker + distance));
  startTextsWith(firstMarker, result.settings);
  return result;
}

}  // namespace gesso
