#include "engine/library/downloads/look_up.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <utility>

#include "engine/core/text.h"
#include "engine/formats/tensors/tensor_file_header.h"
#include "engine/library/downloads/repository.h"

namespace gesso {
namespace {

// Of a config or a vocabulary, whether it is a file or a tensor.
constexpr std::uint64_t largestTextBytes = 64 << 20;

// A file on the hub as a stream, which fetches only what is read of it and keeps that.
class RemoteBytes : public std::streambuf {
 public:
  RemoteBytes(Repository& repository, std::string source, std::uint64_t size)
      : repository_(repository), source_(std::move(source)), size_(size) {}

  // By their offsets.
  const std::map<std::uint64_t, std::string>& pieces() const { return pieces_; }

 private:
  static constexpr std::uint64_t smallestPieceBytes = 32 << 10;
  static constexpr std::uint64_t largestPieceBytes = 8 << 20;
  // A header and a vocabulary at their limits fit, with the scales that lie between tensors.
  static constexpr std::uint64_t mostFetchedBytes = 512 << 20;

  std::uint64_t position() const { return start_ + static_cast<std::uint64_t>(gptr() - eback()); }

  int_type underflow() override {
    const std::uint64_t at = position();
    if (at >= size_) return traits_type::eof();
    const auto next = pieces_.upper_bound(at);
    auto piece = next == pieces_.begin() ? pieces_.end() : std::prev(next);
    const std::uint64_t end = piece == pieces_.end() ? 0 : piece->first + piece->second.size();
    if (end <= at) {
      // Reading straight on doubles the pieces, so that a long header takes few requests.
      const std::uint64_t before = end == at && at > 0 ? piece->second.size() : 0;
      const std::uint64_t count =
          std::min(std::clamp(2 * before, smallestPieceBytes, largestPieceBytes),
                   (next == pieces_.end() ? size_ : next->first) - at);
      fetchedBytes_ += count;
      if (fetchedBytes_ > mostFetchedBytes) {
        throw badInput("{} cannot be described in {}. Download it to learn what it needs.", source_,
                       formatBytes(mostFetchedBytes));
      }
      piece = pieces_.emplace(at, repository_.read(source_, at, count)).first;
    }
    start_ = piece->first;
    char* data = piece->second.data();
    setg(data, data + (at - start_), data + piece->second.size());
    return traits_type::to_int_type(*gptr());
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override {
    const std::uint64_t base = from == std::ios::beg   ? 0
                               : from == std::ios::end ? size_
                                                       : position();
    return seekpos(static_cast<off_type>(base) + offset, mode);
  }

  pos_type seekpos(pos_type place, std::ios::openmode /*mode*/) override {
    start_ = static_cast<std::uint64_t>(static_cast<off_type>(place));
    setg(nullptr, nullptr, nullptr);
    return place;
  }

  Repository& repository_;
  std::string source_;
  std::uint64_t size_;
  std::uint64_t start_ = 0;  // The offset of eback().
  std::uint64_t fetchedBytes_ = 0;
  std::map<std::uint64_t, std::string> pieces_;
};

void readThrough(std::istream& stream, std::uint64_t offset, std::uint64_t count) {
  std::string bytes(count, '\0');
  stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
}

bool holdsWeights(const Path& file) {
  const std::string ending = lowerAscii(file.extension().string());
  return ending != ".json" && ending != ".txt" && ending != ".model" && ending != ".jinja";
}

// Reads all that recognising and loading a model read, and gives the bytes to put in its holes.
std::map<std::uint64_t, std::string> readDescription(std::istream& stream, const Path& name) {
  std::map<std::uint64_t, std::string> fillers;
  for (const auto& [key, entry] : readTensorFileHeader(stream, name).tensors) {
    // A text encoder may carry its vocabulary as a tensor of bytes.
    const bool isText = entry.dtype == "U8" && key.ends_with("_model");
    if (isText && entry.bytes <= largestTextBytes) readThrough(stream, entry.offset, entry.bytes);
    // A LoRA's layer whose alpha is 0 would cost nothing. With this top byte it is positive in any
    // type, and that saves a request for each layer.
    if (key.ends_with("alpha") && entry.elements() == 1)
      fillers[entry.offset + entry.bytes - 1] = "\x3f";
  }
  return fillers;
}

void writeWithHoles(Repository& repository, const CatalogueFile& file, const Path& target) {
  RemoteBytes remote(repository, file.source, file.bytes);
  std::istream stream(&remote);
  stream.exceptions(std::ios::badbit);  // Otherwise it would swallow the hub's errors.
  std::map<std::uint64_t, std::string> fillers;
  if (holdsWeights(target)) {
    fillers = readDescription(stream, file.source);
  } else if (file.bytes <= largestTextBytes) {
    readThrough(stream, 0, file.bytes);
  }
  writeFileAtomically(target, "");
  std::error_code failure;
  std::filesystem::resize_file(target, file.bytes, failure);
  if (failure) throw writeError(target, failure.value());
  std::ofstream output(target, std::ios::binary | std::ios::in);
  for (const auto* pieces : {&std::as_const(fillers), &remote.pieces()}) {
    for (const auto& [offset, bytes] : *pieces)
      output.seekp(static_cast<std::streamoff>(offset)).write(bytes.data(), std::ssize(bytes));
  }
  if (!output.flush()) throw writeError(target, errno);
}

Repository repositoryOf(const CatalogueModel& model, const std::stop_token& stop) {
  return {HubSettings::fromEnvironment(), model, stop, [](std::chrono::seconds /*wait*/) {}};
}

}  // namespace

CatalogueModel lookUp(const CatalogueModel& model, const std::stop_token& stop) {
  Repository repository = repositoryOf(model, stop);
  CatalogueModel known = model;
  try {
    for (CatalogueFile& file : known.files) {
      if (file.bytes == 0) file.bytes = repository.describe(file.source).bytes.value_or(0);
    }
  } catch (const HubUnavailable&) {
    // The download says why, unless the hub's cache serves it.
  }
  if (known.licence.empty()) known.licence = repository.licence();
  return known;
}

CatalogueModel fetchHeaders(const CatalogueModel& model, const Path& modelsFolder,
                            const std::stop_token& stop) {
  Repository repository = repositoryOf(model, stop);
  CatalogueModel known = model;
  for (CatalogueFile& file : known.files) {
    const std::optional<std::uint64_t> bytes = repository.describe(file.source).bytes;
    if (!bytes) {
      throw HubUnavailable(
          formatted("Cannot look at {} of {}: the server gives no size for it. Check that "
                    "HF_ENDPOINT is a Hugging Face hub or a mirror of one.",
                    file.source, model.label()));
    }
    file.bytes = *bytes;
    writeWithHoles(repository, file, modelsFolder / confinedPath(file.target).value());
  }
  if (known.licence.empty()) known.licence = repository.licence();
  return known;
}

}  // namespace gesso
