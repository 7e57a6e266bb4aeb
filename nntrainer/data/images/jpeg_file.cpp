#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <optional>

#include "base/system/pages.h"
#include "data/images/image_file.h"
#include "data/preprocessing/reader_memory.h"

// These need <cstdio> first, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace nntrainer {
namespace {

constexpr int kScanLimit = 500;
/// For each line of sampling, libjpeg holds a row of blocks, two rows of context and one upsampled.
constexpr int64_t kLibraryRows = DCTSIZE + 3;

std::optional<int> exif_orientation(const unsigned char* segment, int length) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(segment, length), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return std::nullopt;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

unsigned char next_byte(j_decompress_ptr jpeg) {
  if (jpeg->src->bytes_in_buffer == 0) jpeg->src->fill_input_buffer(jpeg);
  --jpeg->src->bytes_in_buffer;
  return *jpeg->src->next_input_byte++;
}

/// libjpeg reports a fault by a call that must not return, which `guarded` turns into an Error.
class JpegFile final : public ImageFile {
 public:
  explicit JpegFile(const InputFile& file) : bytes_(file) {
    source_.init_source = source_.term_source = [](j_decompress_ptr /*jpeg*/) {};
    source_.fill_input_buffer = fill;
    source_.skip_input_data = skip;
    source_.resync_to_restart = jpeg_resync_to_restart;
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = judge_message;
    // Each scan goes over the whole image, so thousands of empty ones would take hours.
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      if (self(jpeg).jpeg_.input_scan_number > kScanLimit) ERREXIT(jpeg, JERR_BAD_PROGRESSION);
    };
  }
  ~JpegFile() override { jpeg_destroy_decompress(&jpeg_); }

  void read_header(int64_t enough) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_.src = &source_;
      jpeg_set_marker_processor(&jpeg_, JPEG_APP0 + 1, read_exif);
      jpeg_read_header(&jpeg_, TRUE);
    });
    require_image_size(jpeg_.image_height, jpeg_.image_width);
    if (jpeg_.num_components != 1 && jpeg_.num_components != 3)
      throw invalid("the JPEG is neither grey nor RGB; convert it from CMYK");
    const int64_t side = std::min(jpeg_.image_height, jpeg_.image_width);
    while (jpeg_.scale_denom < 8 && side / (2 * jpeg_.scale_denom) >= enough)
      jpeg_.scale_denom *= 2;
    guarded([&] {
      jpeg_calc_output_dimensions(&jpeg_);
      if (jpeg_has_multiple_scans(&jpeg_) != FALSE) count_coefficients();
    });
    layout_ =
        ImageLayout::channels_last(jpeg_.output_components, jpeg_.output_height, jpeg_.output_width)
            .oriented(orientation_.value_or(1));
    decoder_bytes_ = coefficient_bytes() + kLibraryRows * jpeg_.max_v_samp_factor *
                                               jpeg_.num_components * jpeg_.output_width;
  }

  void read_row(void* levels) override {
    if (jpeg_.output_scanline == 0) start();
    auto* row = static_cast<JSAMPROW>(levels);
    guarded([&] { jpeg_read_scanlines(&jpeg_, &row, 1); });
  }

 private:
  template <typename Jpeg>
  static JpegFile& self(Jpeg jpeg) {
    return *static_cast<JpegFile*>(jpeg->client_data);
  }

  [[noreturn]] static void fail(j_common_ptr jpeg) { std::longjmp(self(jpeg).escape_, 1); }

  static boolean fill(j_decompress_ptr jpeg) {
    const std::span<const uint8_t> piece = self(jpeg).bytes_.next();
    if (piece.empty()) ERREXIT(jpeg, JWRN_JPEG_EOF);
    jpeg->src->next_input_byte = piece.data();
    jpeg->src->bytes_in_buffer = piece.size();
    return TRUE;
  }

  static void skip(j_decompress_ptr jpeg, long count) {
    for (; count > 0; --count) next_byte(jpeg);
  }

  /// After a warning, libjpeg would paint what is missing grey and go on. Only harmless oddities
  /// may pass. Bytes that are left over after pixels show that those were misread.
  static void judge_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    bool& in_pixels = self(jpeg).in_pixels_;
    if (level >= 0) {
      in_pixels = code == JTRC_SOS_PARAMS || code == JTRC_RST;
    } else if (code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL &&
               (code != JWRN_EXTRANEOUS_DATA || in_pixels)) {
      fail(jpeg);
    }
  }

  /// `jpeg_save_markers` would hold all such segments at once, and phones store whole maps in them.
  static boolean read_exif(j_decompress_ptr jpeg) {
    JpegFile& file = self(jpeg);
    const int high = next_byte(jpeg);
    const int length = std::max((high << 8 | next_byte(jpeg)) - 2, 0);
    auto* segment = file.segment_.as<unsigned char>();
    for (int k = 0; k < length; ++k) segment[k] = next_byte(jpeg);
    if (!file.orientation_) file.orientation_ = exif_orientation(segment, length);
    return TRUE;
  }

  /// A file of several scans, such as a progressive one, is held whole as blocks of coefficients.
  void count_coefficients() {
    for (int k = 0; k < jpeg_.num_components; ++k) {
      const jpeg_component_info& part = jpeg_.comp_info[k];
      const int64_t rows = round_up(part.height_in_blocks, part.v_samp_factor);
      block_rows_ += rows;
      blocks_ += rows * round_up(part.width_in_blocks, part.h_samp_factor);
    }
  }

  int64_t coefficient_bytes() const {
    return blocks_ * int64_t{sizeof(JBLOCK)} + block_rows_ * int64_t{sizeof(JBLOCKROW)};
  }

  /// Stands in for libjpeg's own arrays, whose memory `free` would keep. The handle is the rows.
  static jvirt_barray_ptr lend_blocks(j_common_ptr jpeg, int /*pool*/, boolean /*zeroed*/,
                                      JDIMENSION width, JDIMENSION height, JDIMENSION /*reach*/) {
    JpegFile& file = self(jpeg);
    if (int64_t{width} * height > file.blocks_ || height > file.block_rows_)
      ERREXIT(jpeg, JERR_BAD_VIRTUAL_ACCESS);
    file.blocks_ -= int64_t{width} * height;
    file.block_rows_ -= height;
    JBLOCKROW first = file.coefficients_->as<JBLOCK>() + file.blocks_;
    JBLOCKARRAY rows = file.row_starts_.data() + file.block_rows_;
    for (size_t row = 0; row < height; ++row) rows[row] = first + row * width;
    return reinterpret_cast<jvirt_barray_ptr>(rows);
  }

  void start() {
    if (blocks_ > 0) {
      coefficients_.emplace(blocks_ * int64_t{sizeof(JBLOCK)});
      row_starts_.resize(block_rows_);
      jpeg_.mem->request_virt_barray = lend_blocks;
      jpeg_.mem->access_virt_barray =
          [](j_common_ptr /*jpeg*/, jvirt_barray_ptr rows, JDIMENSION first, JDIMENSION /*count*/,
             boolean /*writable*/) { return reinterpret_cast<JBLOCKARRAY>(rows) + first; };
    }
    guarded([&] { jpeg_start_decompress(&jpeg_); });
  }

  /// `calls` must make nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) == 0) return calls();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    throw invalid("the JPEG is cut short or damaged: ", message.data());
  }

  ImageBytes bytes_;
  jpeg_source_mgr source_{};
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  bool in_pixels_ = false;
  Pages segment_{1 << 16};
  std::optional<int> orientation_;
  int64_t blocks_ = 0;  // that have not been lent
  int64_t block_rows_ = 0;
  std::optional<Pages> coefficients_;
  std::vector<JBLOCKROW> row_starts_;
};

}  // namespace

std::unique_ptr<ImageFile> open_jpeg(const InputFile& file, int64_t enough) {
  auto image = std::make_unique<JpegFile>(file);
  image->read_header(enough);
  return image;
}

}  // namespace nntrainer
