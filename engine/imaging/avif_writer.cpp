#include <avif/avif.h>

#include <cmath>
#include <memory>

#include "engine/core/error.h"
#include "engine/formats/metadata/exif.h"
#include "engine/imaging/image_writer.h"
#include "engine/imaging/linear_light.h"

namespace gesso {
namespace {

using AvifImage = std::unique_ptr<avifImage, decltype(&avifImageDestroy)>;

void requireEncoded(avifResult result) {
  if (result == AVIF_RESULT_OK) return;
  throw runFailed("Cannot encode an AVIF file: {}. Choose another format.",
                  avifResultToString(result));
}

AvifImage yuvImageOf(const Raster& frame, const Encoding& encoding) {
  AvifImage image(
      avifImageCreate(frame.width, frame.height, encoding.bits, AVIF_PIXEL_FORMAT_YUV420),
      avifImageDestroy);
  if (!image) throw std::bad_alloc();
  const bool isSrgb = encoding.signal == Signal::Srgb;
  image->colorPrimaries = isSrgb ? AVIF_COLOR_PRIMARIES_BT709 : AVIF_COLOR_PRIMARIES_BT2020;
  image->matrixCoefficients =
      isSrgb ? AVIF_MATRIX_COEFFICIENTS_BT709 : AVIF_MATRIX_COEFFICIENTS_BT2020_NCL;
  image->transferCharacteristics = isSrgb ? AVIF_TRANSFER_CHARACTERISTICS_SRGB
                                   : encoding.signal == Signal::Hlg
                                       ? AVIF_TRANSFER_CHARACTERISTICS_HLG
                                       : AVIF_TRANSFER_CHARACTERISTICS_SMPTE2084;
  std::vector<std::uint16_t> samples;
  samples.reserve(std::uint64_t{1} * frame.width * frame.height * frame.channels);
  for (int y = 0; y < frame.height; ++y) {
    for (const float value : frame.row(y))
      samples.push_back(static_cast<std::uint16_t>(std::lround(withinUnit(value) * UINT16_MAX)));
  }
  avifRGBImage rgb;
  avifRGBImageSetDefaults(&rgb, image.get());
  rgb.depth = 16;
  rgb.format = frame.channels == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.pixels = reinterpret_cast<std::uint8_t*>(samples.data());
  rgb.rowBytes = rgb.width * avifRGBImagePixelSize(&rgb);
  requireEncoded(avifImageRGBToYUV(image.get(), &rgb));
  return image;
}

}  // namespace

std::string encodeAvif(std::span<const Raster> frames, double fps, int loops,
                       const Encoding& encoding, const ImageTexts& texts) {
  requireRoomInFormat(frames.front(), encoding);
  const std::unique_ptr<avifEncoder, decltype(&avifEncoderDestroy)> encoder(avifEncoderCreate(),
                                                                            avifEncoderDestroy);
  if (!encoder) throw std::bad_alloc();
  // mostEncoderBytes() holds for this codec on one thread. At this speed it looks no frame ahead.
  encoder->codecChoice = AVIF_CODEC_CHOICE_AOM;
  encoder->maxThreads = 1;
  encoder->speed = 8;
  encoder->quality = encoder->qualityAlpha = encoding.quality;
  constexpr int ticksPerFrame = 1000;
  encoder->timescale = std::llround(fps * ticksPerFrame);
  encoder->repetitionCount = loops == 0 ? AVIF_REPETITION_COUNT_INFINITE : loops - 1;
  for (const Raster& frame : frames) {
    const AvifImage image = yuvImageOf(frame, encoding);
    if (&frame == &frames.front() && !texts.empty()) {
      const std::string exif = exifWith(texts);
      requireEncoded(avifImageSetMetadataExif(
          image.get(), reinterpret_cast<const std::uint8_t*>(exif.data()), exif.size()));
    }
    requireEncoded(avifEncoderAddImage(
        encoder.get(), image.get(), ticksPerFrame,
        frames.size() == 1 ? AVIF_ADD_IMAGE_FLAG_SINGLE : AVIF_ADD_IMAGE_FLAG_NONE));
  }
  avifRWData file{};
  const std::unique_ptr<avifRWData, decltype(&avifRWDataFree)> owner(&file, avifRWDataFree);
  requireEncoded(avifEncoderFinish(encoder.get(), &file));
  return {reinterpret_cast<const char*>(file.data), file.size};
}

}  // namespace gesso
