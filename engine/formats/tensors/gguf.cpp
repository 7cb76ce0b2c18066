#include "engine/formats/tensors/gguf.h"

#include <algorithm>
#include <bit>
#include <fstream>

#include "engine/core/text.h"
#include "engine/formats/tensors/gguf_names.h"
#include "engine/formats/tensors/quantisation.h"

namespace gesso {
namespace {

constexpr std::string_view shapeKey = "comfy.gguf.orig_shape.";

class GgufReader {
 public:
  explicit GgufReader(ModelBytes& file, bool wantsTokens = false)
      : file_(file), wantsTokens_(wantsTokens) {
    file_.seek(4);
    if (const std::uint64_t version = file_.readNumber(4); version != 2 && version != 3) {
      throw badInput("{} is GGUF version {}, and Gesso reads 2 and 3. Use another of its files.",
                     file_.path().string(), version);
    }
    tensorCount_ = readCount();
    for (std::uint64_t left = readCount(); left > 0; --left) readSetting();
  }

  GgufVocabulary takeVocabulary() {
    vocabulary_.metadata = std::move(metadata_);
    return std::move(vocabulary_);
  }

  TensorFileHeader takeHeader() {
    TensorFileHeader header{.path = file_.path(), .fileBytes = file_.size()};
    for (std::uint64_t i = 0; i < tensorCount_; ++i) {
      const std::string name = readText();
      header.tensors[usualNameInGguf(name, metadata_)] = readTensor(name);
    }
    if (alignment_ == 0 || alignment_ % 8 != 0 || alignment_ > file_.size())
      throw file_.damaged("its alignment is unusable");
    const std::uint64_t start = (file_.position() + alignment_ - 1) / alignment_ * alignment_;
    for (auto& [name, entry] : header.tensors) {
      file_.require(start, entry.offset);
      file_.require(entry.offset += start, entry.bytes);
    }
    header.metadata = std::move(metadata_);
    return header;
  }

 private:
  enum ValueType : std::uint8_t { Real32 = 6, Text = 8, List = 9, Real64 = 12 };

  // Reads a number of items. Each takes at least a byte, so the file's size bounds it.
  std::uint64_t readCount() {
    const std::uint64_t count = file_.readNumber(8);
    file_.require(file_.position(), count);
    if (count > largestHeaderBytes || file_.position() > largestHeaderBytes - count)
      throw file_.overLimit("100 MB for a header");
    return count;
  }

  std::string readText() { return file_.read(readCount()); }

  std::uint64_t readValue(std::uint64_t type) {
    constexpr std::array bytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    if (type >= bytes.size() || bytes.at(type) == 0)
      throw file_.damaged("a setting is of no known type");
    return file_.readNumber(bytes.at(type));
  }

  void readSetting() {
    const std::string key = readText();
    const std::uint64_t type = file_.readNumber(4);
    if (type == List) return readList(key);
    if (type == Text) {
      metadata_[key] = readText();
      return;
    }
    const std::uint64_t value = readValue(type);
    if (type == Real32) {
      metadata_[key] = formatted("{}", std::bit_cast<float>(static_cast<std::uint32_t>(value)));
    } else if (type == Real64) {
      metadata_[key] = formatted("{}", std::bit_cast<double>(value));
    } else {
      metadata_[key] = std::to_string(value);
    }
    if (key == "general.alignment") alignment_ = value;
  }

  void readList(const std::string& key) {
    const std::uint64_t type = file_.readNumber(4);
    const bool isTokens = wantsTokens_ && key == "tokenizer.ggml.tokens";
    const bool isMerges = wantsTokens_ && key == "tokenizer.ggml.merges";
    const bool isTypes = wantsTokens_ && key == "tokenizer.ggml.token_type";
    for (std::uint64_t left = readCount(); left > 0; --left) {
      if (type == Text) {
        std::string text = readText();
        if (isTokens || isMerges)
          (isTokens ? vocabulary_.tokens : vocabulary_.merges).push_back(std::move(text));
      } else if (const std::uint64_t value = readValue(type); key.starts_with(shapeKey)) {
        shapes_[key.substr(shapeKey.size())].push_back(static_cast<std::int64_t>(value));
      } else if (isTypes) {
        vocabulary_.tokenTypes.push_back(value);
      }
    }
  }

  TensorEntry readTensor(const std::string& name) {
    const auto malformed = [&] {
      return file_.damaged(formatted("the entry of {} is malformed", inQuotes(name)));
    };
    const auto elementsOf = [&](const std::vector<std::int64_t>& shape) {
      std::int64_t count = 1;
      for (const std::int64_t size : shape) {
        if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > 1LL << 50)
          throw malformed();
      }
      return count;
    };
    const std::uint64_t dimensions = file_.readNumber(4);
    if (dimensions > 8) throw malformed();
    TensorEntry entry{.shape = std::vector<std::int64_t>(dimensions)};
    for (std::size_t i = dimensions; i-- > 0;)
      entry.shape[i] = static_cast<std::int64_t>(file_.readNumber(8));
    const std::int64_t elements = elementsOf(entry.shape);
    // ComfyUI-GGUF reshapes a tensor whose rows are no multiple of a block.
    if (const auto original = shapes_.find(name); original != shapes_.end())
      entry.shape = original->second;
    const std::uint64_t type = file_.readNumber(4);
    entry.offset = file_.readNumber(8);
    if (elementsOf(entry.shape) != elements || entry.offset % 8 != 0) throw malformed();

    static const std::map<std::uint64_t, std::pair<const char*, int>> plainTypes{
        {0, {"F32", 4}},  {1, {"F16", 2}},  {26, {"I32", 4}},
        {27, {"I64", 8}}, {28, {"F64", 8}}, {30, {"BF16", 2}}};
    const auto* blocks = std::ranges::find(quantisations, type, &Quantisation::ggmlType);
    if (blocks != quantisations.end()) {
      if (elements % blocks->blockElements != 0) throw malformed();
      entry.dtype = blocks->name;
      entry.bytes = elements / blocks->blockElements * blocks->blockBytes;
    } else if (const auto plain = plainTypes.find(type); plain != plainTypes.end()) {
      entry.dtype = plain->second.first;
      entry.bytes = elements * plain->second.second;
    } else {
      static const std::map<std::uint64_t, const char*> otherTypes{
          {9, "Q8_1"},     {15, "Q8_K"},   {16, "IQ2_XXS"}, {17, "IQ2_XS"},
          {18, "IQ3_XXS"}, {19, "IQ1_S"},  {20, "IQ4_NL"},  {21, "IQ3_S"},
          {22, "IQ2_S"},   {23, "IQ4_XS"}, {24, "I8"},      {25, "I16"},
          {29, "IQ1_M"},   {34, "TQ1_0"},  {35, "TQ2_0"},   {39, "MXFP4"}};
      throw badInput(
          "{} stores {} in ggml's type {}, which Gesso does not read. Use the "
          "model's Q8_0, Q5, Q4 or K file.",
          file_.path().string(), inQuotes(name),
          otherTypes.contains(type) ? otherTypes.at(type) : std::to_string(type));
    }
    return entry;
  }

  ModelBytes& file_;
  bool wantsTokens_;
  std::uint64_t tensorCount_ = 0;
  std::uint64_t alignment_ = 32;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, std::vector<std::int64_t>> shapes_;
  GgufVocabulary vocabulary_;
};

}  // namespace

TensorFileHeader readGgufHeader(ModelBytes& file) { return GgufReader(file).takeHeader(); }

std::optional<GgufVocabulary> readGgufVocabulary(const Path& path) {
  std::ifstream stream(path, std::ios::binary);
  ModelBytes file(stream, path);
  if (file.size() < 4 || file.read(4) != "GGUF") return std::nullopt;
  return GgufReader(file, /*wantsTokens=*/true).takeVocabulary();
}

}  // namespace gesso
