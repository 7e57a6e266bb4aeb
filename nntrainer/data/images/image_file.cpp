#include "data/images/image_file.h"

#include <libexif/exif-data.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <memory>

// These need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace nntrainer {
namespace {

constexpr int kScanLimit = 500;

void require_size(int64_t height, int64_t width) {
  if (height * width > kMaxImagePixels) {
    throw invalid("the image has ", width, " by ", height, " pixels, past the limit of ",
                  kMaxImagePixels);
  }
}

DecodedImage decode_png(std::string_view bytes) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_imagep)> owner(&png, png_image_free);
  const auto damaged = [&] { return invalid("the PNG is cut short or damaged: ", png.message); };
  if (png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()) == 0) throw damaged();
  require_size(png.height, png.width);
  const int64_t channels = (png.format & PNG_FORMAT_FLAG_COLOR) != 0 ? 3 : 1;
  png.format = channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // or 16 bits would be taken as linear light
  DecodedImage image{std::vector<uint8_t>(channels * png.height * png.width),
                     ImageLayout::channels_last(channels, png.height, png.width)};
  const png_color white = {255, 255, 255};
  if (png_image_finish_read(&png, &white, image.pixels.data(), 0, nullptr) == 0) throw damaged();
  return image;
}

int exif_orientation(const jpeg_decompress_struct& jpeg) {
  for (auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
        exif_data_new_from_data(marker->data, marker->data_length), exif_data_unref);
    const ExifEntry* entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
      return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  }
  return 1;
}

/// libjpeg reports a fault by a call that must not return, which `guarded` turns into an Error.
class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = &escape_;
    errors_.error_exit = fail;
    // It would paint what is missing grey and go on. Only harmless oddities may pass.
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      const int code = jpeg->err->msg_code;
      if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL) fail(jpeg);
    };
    // Each scan goes over the whole image, so thousands of empty ones would take hours.
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number <= kScanLimit) return;
      jpeg->err->msg_code = JERR_BAD_PROGRESSION;
      fail(jpeg);
    };
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  DecodedImage decode(std::string_view bytes, int64_t enough) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&jpeg_, TRUE);
    });
    require_size(jpeg_.image_height, jpeg_.image_width);
    if (jpeg_.num_components != 1 && jpeg_.num_components != 3)
      throw invalid("the JPEG is neither grey nor RGB; convert it from CMYK");
    const int orientation = exif_orientation(jpeg_);
    const int64_t side = std::min(jpeg_.image_height, jpeg_.image_width);
    while (jpeg_.scale_denom < 8 && side / (2 * jpeg_.scale_denom) >= enough)
      jpeg_.scale_denom *= 2;
    guarded([&] { jpeg_start_decompress(&jpeg_); });

    const auto layout = ImageLayout::channels_last(jpeg_.output_components, jpeg_.output_height,
                                                   jpeg_.output_width);
    DecodedImage image{std::vector<uint8_t>(layout.shape.count()), layout.oriented(orientation)};
    guarded([&] {
      while (jpeg_.output_scanline < jpeg_.output_height) {
        JSAMPROW row = image.pixels.data() + jpeg_.output_scanline * layout.strides[1];
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
    });
    return image;
  }

 private:
  [[noreturn]] static void fail(j_common_ptr jpeg) {
    std::longjmp(*static_cast<std::jmp_buf*>(jpeg->client_data), 1);
  }

  /// `calls` must make nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) == 0) return calls();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    throw invalid("the JPEG is cut short or damaged: ", message.data());
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
};

}  // namespace

DecodedImage decode_image(std::string_view bytes, int64_t enough) {
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("\xff\xd8")) return JpegDecoder().decode(bytes, enough);
  throw invalid("this is not a PNG or JPEG image");
}

}  // namespace nntrainer
