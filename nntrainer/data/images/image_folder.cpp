#include "data/images/image_folder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "base/system/file.h"
#include "base/system/pages.h"
#include "data/images/image_file.h"
#include "data/preprocessing/folder_walk.h"
#include "data/preprocessing/reader_memory.h"
#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

/// Up to this size, the resized images are kept rather than decoded again in each epoch.
constexpr int64_t kSpoolLimit = int64_t{1} << 30;
// A JPEG is shrunk while it is decoded only so far that the filter still has cells to average.
constexpr int64_t kDecodeMargin = 3;

/// To the nearest, and the even one of two: a sum with 2^23 has that in its low bits.
void round_to_bytes(const float* levels, int64_t count, uint8_t* to) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i)
    to[i] = static_cast<uint8_t>(std::bit_cast<uint32_t>(levels[i] + 0x1p23F));
}

/// The samples are bytes, unless some image has 16 bits. Then they are floats from 0 to 1, and an
/// image of 8 bits has the very values that its bytes would have been given.
class Images final : public FileSamples {
 public:
  Images(const std::vector<std::string>& paths, const SampleRequest& request)
      : shape_(request.layout.inputs.front().shape), memory_limit_(request.memory_limit) {
    const bool is_last = is_channels_last(shape_) && request.layout.inputs.front().has_any_layout;
    if (shape_.rank() != 3 || !is_known(shape_) || (shape_[0] != 1 && shape_[0] != 3 && !is_last)) {
      throw invalid("images need an input_shape of 1:H:W or 3:H:W, but ",
                    request.layout.inputs.front().name,
                    is_known(shape_) ? cat(" takes ", shape_) : " has no fixed one");
    }
    layout_.inputs = {{paths.front(), DType::kU8, shape_}};
    list(paths, FileKind::kImage, request.labelled, memory_limit_);
    read_headers();
  }

  bool read(int64_t index, SampleBuffers sample) override {
    const int64_t bytes = layout_.inputs.front().bytes();
    if (!is_spooled()) {
      decode(index, sample[0]);
    } else if (!is_budgeted(memory_limit_)) {
      decode_once(index, sample[0]);
    } else {
      // All at once, while the decoder has the arena's room.
      while (resized_.size() < size_ * bytes) {
        decode(resized_.size() / bytes, sample[0]);
        resized_.append(sample[0], bytes);
      }
      resized_.read(index * bytes, sample[0], bytes);
    }
    return read_label(index, sample);
  }

 private:
  bool is_spooled() const { return layout_.inputs.front().bytes() <= kSpoolLimit / size_; }

  void decode_once(int64_t index, void* sample) {
    const int64_t bytes = layout_.inputs.front().bytes();
    places_.resize(size_, -1);
    if (places_[index] >= 0) return resized_.read(places_[index] * bytes, sample, bytes);
    decode(index, sample);
    resized_.append(sample, bytes);
    places_[index] = static_cast<int32_t>(resized_.size() / bytes - 1);
  }

  /// A refusal names the image that needs most, so that its advice serves for all of them.
  void read_headers() {
    int64_t most = 0;
    int64_t neediest = 0;
    for (int64_t index = 0; index < size_; ++index) {
      with_image(index, [&](ImageFile& image) {
        if (image.level_bytes() > 1) layout_.inputs.front().dtype = DType::kF32;
        if (bytes_needed(image) <= most) return;
        most = bytes_needed(image);
        neediest = index;
      });
    }
    with_image(neediest, [&](ImageFile& image) { require_room(image); });
    if (!is_spooled()) held_bytes_ = most;
  }

  void with_image(int64_t index, const std::function<void(ImageFile&)>& action) const {
    const std::string path = sample_file(index);
    try {
      action(*open_image(
          path, kDecodeMargin * std::max(shape_[1], shape_[is_channels_last(shape_) ? 0 : 2])));
    } catch (const Error& error) {
      throw error.at(path);
    }
  }

  int64_t window_bytes(const ImageFile& image) const {
    return ImageResizer::window_levels(image.layout(), shape_) * image.level_bytes();
  }

  int64_t bytes_needed(const ImageFile& image) const {
    return image.decoder_bytes() + ImageResizer::own_bytes(image.layout(), shape_) +
           window_bytes(image) + shape_.count() * size_of(DType::kF32);
  }

  void require_room(const ImageFile& image) const {
    require_memory(bytes_needed(image), memory_limit_, "decoding the image");
  }

  void decode(int64_t index, void* sample) const {
    with_image(index, [&](ImageFile& image) {
      const bool deep = image.level_bytes() > 1;
      const bool as_bytes = layout_.inputs.front().dtype == DType::kU8;
      if (deep && as_bytes) throw Error(Code::kIo, "the file was replaced while it was in use");
      require_room(image);
      const int64_t count = shape_.count();
      const Pages pages(count * size_of(DType::kF32) + window_bytes(image));
      auto* levels = pages.as<float>();
      const auto next_row = [&](void* row) { image.read_row(row); };
      ImageResizer resizer(image.layout(), shape_);
      if (deep) {
        resizer.resize_rows(next_row, reinterpret_cast<uint16_t*>(levels + count), levels);
      } else {
        resizer.resize_rows(next_row, reinterpret_cast<uint8_t*>(levels + count), levels);
      }
      if (as_bytes) return round_to_bytes(levels, count, static_cast<uint8_t*>(sample));
      for (int64_t i = 0; i < count; ++i)
        static_cast<float*>(sample)[i] =
            deep ? levels[i] / UINT16_MAX : std::rint(levels[i]) / UINT8_MAX;
    });
  }

  Shape shape_;
  int64_t memory_limit_;
  Spool resized_;
  std::vector<int32_t> places_;  // of each image in that, or -1
};

}  // namespace

std::shared_ptr<Dataset> open_images(const std::vector<std::string>& paths,
                                     const SampleRequest& request) {
  return std::make_shared<Images>(paths, request);
}

}  // namespace nntrainer
