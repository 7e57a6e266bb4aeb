// libpng's simplified reader would apply gamma, blend in linear light and cut levels to 8 bits.

#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <limits>
#include <optional>

#include "base/system/pages.h"
#include "data/images/image_file.h"
#include "data/preprocessing/reader_memory.h"

namespace nntrainer {
namespace {

/// Each pixel has `colours` levels, and then its opacity if `alpha`.
template <typename Level>
void lay_on_white(const Level* from, int64_t pixels, int64_t colours, bool alpha, Level* to) {
  if (!alpha) return static_cast<void>(std::copy_n(from, pixels * colours, to));
  constexpr uint32_t kFull = std::numeric_limits<Level>::max();
  for (int64_t pixel = 0; pixel < pixels; ++pixel, from += colours + 1) {
    const uint32_t opacity = from[colours];
    for (int64_t k = 0; k < colours; ++k)
      *to++ = static_cast<Level>(kFull - ((kFull - from[k]) * opacity + kFull / 2) / kFull);
  }
}

class PngFile final : public ImageFile {
 public:
  explicit PngFile(const InputFile& file) : bytes_(file) {}
  ~PngFile() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  void read_header() {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                  [](png_structp /*png*/, png_const_charp /*warning*/) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      png_set_read_fn(png_, this, read_bytes);
      // Text and colour profiles are passed over unread, so they may be of any length.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_chunk_malloc_max(png_, 0);
      png_read_info(png_, info_);
    });
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t width = png_get_image_width(png_, info_);
    require_image_size(height, width);
    const int type = png_get_color_type(png_, info_);
    const int64_t colours = (type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
    alpha_ = (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    layout_ = ImageLayout::channels_last(colours, height, width);
    level_bytes_ = png_get_bit_depth(png_, info_) == 16 ? 2 : 1;
    row_bytes_ = width * (colours + (alpha_ ? 1 : 0)) * level_bytes_;
    // No row of an interlaced image is whole before the last passes.
    held_rows_ = png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE ? 1 : height;
    decoder_bytes_ = (held_rows_ + kLibraryRows) * row_bytes_;
  }

  void read_row(void* levels) override {
    if (!rows_) start();
    if (next_row_ % held_rows_ == 0) decode_rows();
    const void* row = rows_->as<png_byte>() + next_row_++ % held_rows_ * row_bytes_;
    if (level_bytes_ == 1) {
      lay_on_white(static_cast<const uint8_t*>(row), layout_.shape[2], layout_.shape[0], alpha_,
                   static_cast<uint8_t*>(levels));
    } else {
      lay_on_white(static_cast<const uint16_t*>(row), layout_.shape[2], layout_.shape[0], alpha_,
                   static_cast<uint16_t*>(levels));
    }
  }

 private:
  // libpng keeps the current row and the one before, with pixels of up to 4/3 of our size.
  static constexpr int64_t kLibraryRows = 3;

  void start() {
    guarded([&] {
      png_set_expand(png_);
      png_set_swap(png_);
      passes_ = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    if (static_cast<int64_t>(png_get_rowbytes(png_, info_)) != row_bytes_)
      throw invalid("the PNG is damaged: its transparency does not suit its colours");
    rows_.emplace(held_rows_ * row_bytes_);
  }

  void decode_rows() {
    guarded([&] {
      for (int64_t step = 0; step < passes_ * held_rows_; ++step)
        png_read_row(png_, rows_->as<png_byte>() + step % held_rows_ * row_bytes_, nullptr);
    });
  }

  static void read_bytes(png_structp png, png_bytep to, size_t count) {
    auto& self = *static_cast<PngFile*>(png_get_io_ptr(png));
    while (count > 0) {
      if (self.unread_.empty()) self.unread_ = self.bytes_.next();
      if (self.unread_.empty()) png_error(png, "Read Error");
      const size_t taken = std::min(count, self.unread_.size());
      to = std::copy_n(self.unread_.data(), taken, to);
      self.unread_ = self.unread_.subspan(taken);
      count -= taken;
    }
  }

  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    auto& fault = static_cast<PngFile*>(png_get_error_ptr(png))->fault_;
    std::snprintf(fault.data(), fault.size(), "%s", message);
    png_longjmp(png, 1);
  }

  /// `calls` must make nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) == 0) return calls();
    throw invalid("the PNG is cut short or damaged: ", fault_.data());
  }

  ImageBytes bytes_;
  std::span<const uint8_t> unread_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::array<char, 256> fault_{};
  bool alpha_ = false;
  int64_t row_bytes_ = 0;
  int64_t held_rows_ = 1;
  int passes_ = 1;
  std::optional<Pages> rows_;
  int64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<ImageFile> open_png(const InputFile& file) {
  auto image = std::make_unique<PngFile>(file);
  image->read_header();
  return image;
}

}  // namespace nntrainer
