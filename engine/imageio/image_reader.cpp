#include "engine/imageio/image_reader.h"

#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/imageio.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "engine/core/text.h"
#include "engine/formats/image_file.h"
#include "engine/imageio/heap_waste.h"
#include "engine/imageio/linear_light.h"

namespace gesso {
namespace {

constexpr int deepStripRows = 256;

struct Frame {
  int subimage = 0;
  std::int64_t storedWidth = 0;
  std::int64_t storedHeight = 0;
  int channels = 0;
  int alphaChannel = -1;
  bool isPremultiplied = false;
  int orientation = 1;
  bool hasEightBits = false;

  bool isOnItsSide() const { return orientation >= 5; }
  std::int64_t width() const { return isOnItsSide() ? storedHeight : storedWidth; }
  std::int64_t height() const { return isOnItsSide() ? storedWidth : storedHeight; }

  // Where a stored pixel lies in the upright picture.
  std::int64_t placeOf(std::int64_t x, std::int64_t y) const {
    if (isOnItsSide()) std::swap(x, y);
    if (orientation % 4 >= 2) x = width() - 1 - x;
    if (orientation % 4 == 3 || orientation % 4 == 0) y = height() - 1 - y;
    return y * width() + x;
  }
};

class ImageFile {
 public:
  explicit ImageFile(const Path& path)
      : path_(path), format_(imageFormatOf(path)), input_(OIIO::ImageInput::create(format_)) {
    if (!input_) {
      throw runFailed("Cannot read {}: {}. Save it as a PNG.", path.string(),
                      trimmed(OIIO::geterror()));
    }
    OIIO::ImageSpec wishes;
    wishes["oiio:UnassociatedAlpha"] = 1;
    OIIO::ImageSpec first;
    if (!input_->open(path.string(), first, wishes)) throw damage(input_->geterror());
    // ComfyUI keeps 8 bits of a colour PNG, and so do we unless the file asks for all.
    layout_.isDeep = first.format.size() > 1 &&
                     (format_ != "png" || first.nchannels == 1 || declaresSixteenBits(path));
    const std::optional<int> orientation = chunkOrientation(path);
    // An EXR's further parts are layers.
    for (int i = 0; i == 0 || (format_ != "exr" && input_->seek_subimage(i, 0)); ++i)
      addFrame(i, orientation);
    input_->geterror();  // Of the seek past the last frame.
  }

  const ImageLayout& layout() const { return layout_; }

  void read(std::span<std::uint8_t> rgba) {
    const std::int64_t frameBytes = 4 * layout_.width * layout_.height;
    for (std::size_t i = 0; i < frames_.size(); ++i) {
      const std::span place = rgba.subspan(i * frameBytes, frameBytes);
      frames_[i].hasEightBits ? readFrame<std::uint8_t>(frames_[i], place)
                              : readFrame<std::uint16_t>(frames_[i], place);
    }
    if (format_ == "webp" && frames_.size() == 1 && frames_.front().isPremultiplied) {
      readStraightColours(frames_.front(), rgba);
    }
  }

  void read(std::span<float> rgba) {
    const std::int64_t frameValues = 4 * layout_.width * layout_.height;
    for (std::size_t i = 0; i < frames_.size(); ++i)
      readDeepFrame(frames_[i], rgba.subspan(i * frameValues, frameValues));
  }

 private:
  // What the libraries hold for the worst file of this format, and our own copy of its samples.
  std::uint64_t mostDecoderBytes(const OIIO::ImageSpec& spec) const {
    const std::uint64_t width = spec.width;
    const std::uint64_t height = spec.height;
    const std::uint64_t channels = std::min(spec.nchannels, 4);
    const std::uint64_t stripRows = std::min<std::uint64_t>(
        height,
        std::max({deepStripRows, spec.tile_height, spec.get_int_attribute("tiff:RowsPerStrip"),
                  64 * static_cast<int>(std::thread::hardware_concurrency())}));
    const bool isConverted =
        spec.format != OIIO::TypeDesc::UINT8 && spec.format != OIIO::TypeDesc::UINT16;
    const std::uint64_t own =
        layout_.isDeep ? 8 * channels * width * stripRows
                       : (isConverted ? 10 : spec.format.size()) * channels * width * height;
    const std::uint64_t strips = 3 * spec.pixel_bytes(/*native=*/true) * width * stripRows;
    const std::uint64_t wholeBytes = spec.image_bytes(/*native=*/true);
    // An interlaced PNG is decoded whole. A progressive JPEG keeps every coefficient, of up to four
    // inks.
    if (format_ == "png") return own + strips + 2 * wholeBytes;
    if (format_ == "jpeg") return own + strips + 8 * width * height;
    std::error_code unknown;
    const std::uint64_t fileBytes = std::filesystem::file_size(path_, unknown);
    // A WebP is read whole, twice if it has alpha, and decoded whole.
    if (format_ == "webp") return own + 2 * fileBytes + 12 * width * height;
    // Only deep files are read in strips. All of another may be held compressed, and unpacked.
    return own + strips + (layout_.isDeep ? 0 : 2 * wholeBytes);
  }

  void addFrame(int subimage, std::optional<int> orientation) {
    const OIIO::ImageSpec& spec = input_->spec();
    const int turn = orientation.value_or(spec.get_int_attribute("Orientation", 1));
    const bool isExr = format_ == "exr";
    const bool isGreyWithAlpha = spec.nchannels == 2 && (!isExr || spec.alpha_channel == 1);
    const int alpha = isGreyWithAlpha ? 1 : spec.alpha_channel == 3 ? 3 : -1;
    const Frame frame{
        .subimage = subimage,
        .storedWidth = isExr ? spec.full_width : spec.width,
        .storedHeight = isExr ? spec.full_height : spec.height,
        .channels = std::min(spec.nchannels, 4),
        .alphaChannel = alpha,
        .isPremultiplied =
            isExr || (alpha == 3 && spec.get_int_attribute("oiio:UnassociatedAlpha") == 0),
        .orientation = turn >= 1 && turn <= 8 ? turn : 1,
        .hasEightBits = spec.format == OIIO::TypeDesc::UINT8};
    if (spec.width < 1 || spec.height < 1 || spec.nchannels < 1 || spec.depth != 1 || spec.deep ||
        frame.width() < 1 || frame.height() < 1)
      throw damage("it is not a flat picture");
    if (isExr && std::int64_t{spec.width} * spec.height >
                     std::max(mostImagePixels, frame.width() * frame.height()))
      throw damage("its data reaches far outside its picture");
    if (frames_.empty()) {
      layout_.height = frame.height();
      layout_.width = frame.width();
    }
    if (frame.width() != layout_.width || frame.height() != layout_.height) return;
    frames_.push_back(frame);
    ++layout_.frames;
    layout_.decoderBytes = std::max(layout_.decoderBytes, withHeapWaste(mostDecoderBytes(spec)));
    layout_.hasAlpha = layout_.hasAlpha || alpha >= 0;
    if (layout_.pixels() <= mostImagePixels) return;
    throw badInput("{} is {}×{}{}, and the limit is {} million pixels. Scale it down.",
                   path_.string(), layout_.width, layout_.height,
                   layout_.frames > 1 ? formatted(" in {} frames or more", layout_.frames) : "",
                   mostImagePixels / 1'000'000);
  }

  // In the file's own type, since OpenImageIO converts through a copy in fp32.
  template <typename Sample>
  void readFrame(const Frame& frame, std::span<std::uint8_t> rgba) {
    constexpr int lowBits = 8 * (sizeof(Sample) - 1);
    std::vector<Sample> stored(frame.storedWidth * frame.storedHeight * frame.channels);
    const bool whole = input_->read_image(
        frame.subimage, 0, 0, frame.channels,
        lowBits == 0 ? OIIO::TypeDesc::UINT8 : OIIO::TypeDesc::UINT16, stored.data());
    // libjpeg only warns of a file that is cut short, as it does of harmless stray bytes.
    const std::string complaint = input_->geterror();
    if (!whole || complaint.find("Premature end") != std::string::npos) throw damage(complaint);
    const Sample* from = stored.data();
    for (std::int64_t y = 0; y < frame.storedHeight; ++y) {
      for (std::int64_t x = 0; x < frame.storedWidth; ++x, from += frame.channels) {
        std::uint8_t* to = &rgba[4 * frame.placeOf(x, y)];
        // Pillow, and so ComfyUI, keeps the high byte of 16.
        const int alpha = frame.alphaChannel < 0 ? 255 : from[frame.alphaChannel] >> lowBits;
        for (int c = 0; c < 3; ++c) {
          const int value = from[frame.channels < 3 ? 0 : c] >> lowBits;
          to[c] = frame.isPremultiplied && alpha > 0 ? std::min(value * 255 / alpha, 255) : value;
        }
        to[3] = alpha;
      }
    }
  }

  // In strips, since the whole would be as large again as the result. An EXR may have data for only
  // a part of its picture, or for more.
  void readDeepFrame(const Frame& frame, std::span<float> rgba) {
    const OIIO::ImageSpec spec = input_->spec_dimensions(frame.subimage);
    const bool isExr = format_ == "exr";
    const std::int64_t left = isExr ? std::int64_t{spec.x} - spec.full_x : 0;
    const std::int64_t top = isExr ? std::int64_t{spec.y} - spec.full_y : 0;
    const int stripRows =
        std::min(spec.tile_height > 0 ? spec.tile_height : deepStripRows, spec.height);
    std::vector<float> strip(std::int64_t{spec.width} * stripRows * frame.channels);
    std::ranges::fill(rgba, 0.0F);
    for (int first = 0; first < spec.height; first += stripRows) {
      const int end = std::min(first + stripRows, spec.height);
      const bool whole =
          spec.tile_height > 0
              ? input_->read_tiles(frame.subimage, 0, spec.x, spec.x + spec.width, spec.y + first,
                                   spec.y + end, 0, 1, 0, frame.channels, OIIO::TypeDesc::FLOAT,
                                   strip.data())
              : input_->read_scanlines(frame.subimage, 0, spec.y + first, spec.y + end, 0, 0,
                                       frame.channels, OIIO::TypeDesc::FLOAT, strip.data());
      if (!whole) throw damage(input_->geterror());
      const float* from = strip.data();
      for (std::int64_t y = top + first; y < top + end; ++y) {
        for (std::int64_t x = left; x < left + spec.width; ++x, from += frame.channels) {
          if (x < 0 || y < 0 || x >= frame.storedWidth || y >= frame.storedHeight) continue;
          float* to = &rgba[4 * frame.placeOf(x, y)];
          to[3] = frame.alphaChannel < 0 ? 1 : withinUnit(from[frame.alphaChannel]);
          for (int c = 0; c < 3; ++c) {
            const float value =
                from[frame.channels < 3 ? 0 : c] / (frame.isPremultiplied && to[3] > 0 ? to[3] : 1);
            to[c] = withinUnit(isExr ? srgbFromLinear(value) : value);
          }
        }
      }
    }
  }

  // OpenImageIO 2 always multiplies a WebP by its alpha, which loses the colours under a mask. They
  // are read from a copy whose header denies having alpha.
  void readStraightColours(const Frame& frame, std::span<std::uint8_t> rgba) {
    constexpr char alphaFlag = 0x10;
    input_->close();
    std::string bytes = readFile(path_, 4 * mostImagePixels);
    bytes.at(bytes.compare(12, 4, "VP8X") == 0 ? 20 : 24) &= ~alphaFlag;
    OIIO::Filesystem::IOMemReader memory(bytes.data(), bytes.size());
    const auto opaque = OIIO::ImageInput::open("opaque.webp", nullptr, &memory);
    std::vector<std::uint8_t> stored(3 * frame.storedWidth * frame.storedHeight);
    if (!opaque || opaque->spec().width != frame.storedWidth ||
        opaque->spec().height != frame.storedHeight ||
        !opaque->read_image(0, 0, 0, 3, OIIO::TypeDesc::UINT8, stored.data())) {
      throw damage(opaque ? opaque->geterror() : OIIO::geterror());
    }
    for (std::int64_t i = 0; 3 * i < std::ssize(stored); ++i) {
      std::copy_n(&stored[3 * i], 3,
                  &rgba[4 * frame.placeOf(i % frame.storedWidth, i / frame.storedWidth)]);
    }
  }

  Error damage(const std::string& cause) const {
    const std::string_view line = trimmed(std::string_view(cause).substr(0, cause.find('\n')));
    return badInput("{} is damaged or cut short ({}). Copy or save it again.", path_.string(),
                    line.empty() ? "it cannot be decoded" : line);
  }

  Path path_;
  std::string format_;
  std::unique_ptr<OIIO::ImageInput> input_;
  std::vector<Frame> frames_;
  ImageLayout layout_;
};

template <typename Sample>
void readInto(const Path& path, const ImageLayout& layout, std::span<Sample> rgba) {
  ImageFile file(path);
  if (file.layout() != layout)
    throw runFailed("{} changed while it was being read. Run the graph again.", path.string());
  file.read(rgba);
}

}  // namespace

ImageLayout readImageLayout(const Path& path) { return ImageFile(path).layout(); }

void readImage(const Path& path, const ImageLayout& layout, std::span<std::uint8_t> rgba) {
  readInto(path, layout, rgba);
}

void readImage(const Path& path, const ImageLayout& layout, std::span<float> rgba) {
  readInto(path, layout, rgba);
}

}  // namespace gesso
