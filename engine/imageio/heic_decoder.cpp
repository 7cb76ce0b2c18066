#include <libheif/heif.h>

#include <algorithm>

#include "engine/imageio/image_decoder.h"

namespace gesso {
namespace {

template <typename Sample>
void unmultiply(std::span<Sample> rgba, Sample opaque) {
  for (std::size_t i = 0; i < rgba.size(); i += 4) {
    if (rgba[i + 3] == 0) continue;
    for (std::size_t c = i; c < i + 3; ++c)
      rgba[c] = std::min<double>(static_cast<double>(rgba[c]) * opaque / rgba[i + 3], opaque);
  }
}

// The file's primary picture. libheif puts its tiles together, crops it and turns it upright.
class HeicDecoder final : public ImageDecoder {
 public:
  explicit HeicDecoder(const Path& path) : ImageDecoder(path) {
    check(heif_context_read_from_file(file_.get(), path.c_str(), nullptr));
    heif_image_handle* primary = nullptr;
    check(heif_context_get_primary_image_handle(file_.get(), &primary));
    picture_.reset(primary);
    // All that is stored is decoded, so the limit is on that. Only later is it cropped.
    setSize({heif_image_handle_get_ispe_width(primary), heif_image_handle_get_ispe_height(primary)},
            1);
    layout_.hasAlpha = heif_image_handle_has_alpha_channel(primary) != 0;
    layout_.isDeep = heif_image_handle_get_luma_bits_per_pixel(primary) > 8;
    // Four planes: in the codec, as decoded, turned, as RGB, and interleaved.
    constexpr std::uint64_t codecBytes = 8 << 20;
    layout_.decoderBytes =
        codecBytes + 3 * fileBytes() +
        5 * (layout_.isDeep ? 8 : 4) * (layout_.width + 64) * (layout_.height + 64);
    orientation_ = {heif_image_handle_get_width(primary), heif_image_handle_get_height(primary)};
    setSize(orientation_, 1);
  }

  ColourSpace colourSpace(std::int64_t /*frame*/) override {
    ColourSpace space;
    heif_colorspace stored = heif_colorspace_undefined;
    heif_chroma chroma = heif_chroma_undefined;
    heif_image_handle_get_preferred_decoding_colorspace(picture_.get(), &stored, &chroma);
    if (stored == heif_colorspace_monochrome) space.model = ColourModel::Grey;
    if (const std::size_t bytes = heif_image_handle_get_raw_color_profile_size(picture_.get())) {
      check(heif_image_handle_get_raw_color_profile(picture_.get(),
                                                    space.iccProfile.emplace(bytes, '\0').data()));
    }
    heif_color_profile_nclx* codes = nullptr;
    if (heif_image_handle_get_nclx_color_profile(picture_.get(), &codes).code == heif_error_Ok) {
      space.cicp = {codes->color_primaries, codes->transfer_characteristics};
      heif_nclx_color_profile_free(codes);
    }
    return space;
  }

  void readFrame(std::int64_t /*frame*/, const FrameBuffer& into) override {
    heif_image* decoded = nullptr;
    check(heif_decode_image(
        picture_.get(), &decoded, heif_colorspace_RGB,
        layout_.isDeep ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RGBA,
        nullptr));
    const std::unique_ptr<heif_image, decltype(&heif_image_release)> image(decoded,
                                                                           heif_image_release);
    int rowBytes = 0;
    const std::uint8_t* row =
        heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &rowBytes);
    if (row == nullptr ||
        heif_image_get_width(decoded, heif_channel_interleaved) != layout_.width ||
        heif_image_get_height(decoded, heif_channel_interleaved) != layout_.height)
      throw damage("its pixels are not what its header says");
    const int bits = heif_image_get_bits_per_pixel_range(decoded, heif_channel_interleaved);
    for (std::int64_t y = 0; y < layout_.height; ++y, row += rowBytes) {
      layout_.isDeep
          ? into.putRow(orientation_, y, reinterpret_cast<const std::uint16_t*>(row), bits)
          : into.putRow(orientation_, y, row);
    }
    if (heif_image_handle_is_premultiplied_alpha(picture_.get()) == 0) return;
    layout_.isDeep ? unmultiply(into.floats, 1.0F) : unmultiply<std::uint8_t>(into.bytes, 255);
  }

 private:
  void check(const heif_error& error) const {
    if (error.code != heif_error_Ok) throw damage(error.message);
  }

  std::unique_ptr<heif_context, decltype(&heif_context_free)> file_{heif_context_alloc(),
                                                                    heif_context_free};
  std::unique_ptr<heif_image_handle, decltype(&heif_image_handle_release)> picture_{
      nullptr, heif_image_handle_release};
  Orientation orientation_;
};

}  // namespace

std::unique_ptr<ImageDecoder> openHeic(const Path& path) {
  return std::make_unique<HeicDecoder>(path);
}

}  // namespace gesso
