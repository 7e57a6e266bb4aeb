#include "formats/tensor_source.h"
#include "base/system/process.h"
#include "ops/read.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace nntrainer {
namespace {

void read_unchanged(const InputFile& file, int64_t offset, void* to, int64_t count) {
  // The first check names the cause if the file has shrunk; the second sees a write meanwhile.
  file.require_unchanged();
  file.read(offset, to, count);
  file.require_unchanged();
}

/// Empty unless the bytes are in a file, many, and aligned for elements of `width` bytes.
Tensor mapped_bytes(const TensorSource& source, int64_t width) {
  const auto* place = std::get_if<TensorSource::Place>(&source.bytes);
  if (place == nullptr || source.byte_count() < TensorSource::kSmallestMapping) return {};
  place->file.require_unchanged();
  const std::shared_ptr<std::byte> first = place->file.map(place->offset, source.byte_count());
  if (reinterpret_cast<uintptr_t>(first.get()) % width != 0) return {};
  return Tensor::borrow(first.get(), {source.byte_count()}, DType::kU8, first);
}

void copy_bytes(const TensorSource& source, std::byte* to) {
  if (const auto* place = std::get_if<TensorSource::Place>(&source.bytes))
    return read_unchanged(place->file, place->offset, to, source.byte_count());
  source.stream([&](const void* bytes, int64_t count) {
    std::memcpy(to, bytes, count);
    to += count;
  });
}

/// Takes the stream in the source's pieces, and fills the view in pieces of its own.
void convert_into(const TensorSource& source, const Tensor& view) {
  const NumberFormat format = *number_format(source.type);
  const bool is_exact = source.type == stored_type(view.dtype());
  const std::vector<Tensor> pieces = pieces_of(view);
  auto piece = pieces.begin();
  Tensor dense;
  int64_t filled = 0;
  source.stream([&](const void* bytes, int64_t byte_count) {
    const auto* from = static_cast<const std::byte*>(bytes);
    for (int64_t left = byte_count / format.bytes; left > 0;) {
      const bool direct = piece->is_contiguous();
      if (filled == 0)
        dense = direct ? *piece : Tensor::uninitialized(piece->shape(), piece->dtype());
      const int64_t count = std::min(left, dense.count() - filled);
      if (is_exact) {
        std::memcpy(dense.raw() + filled * format.bytes, from, count * format.bytes);
      } else {
        decode_numbers(format, from, count, dense.data() + filled);
      }
      from += count * format.bytes;
      left -= count;
      filled = (filled + count) % dense.count();
      if (filled > 0) continue;
      if (!direct) piece->assign(dense);
      dense = {};
      ++piece;
    }
  });
}

}  // namespace

void stream_stretch(const InputFile& file, int64_t offset, int64_t count, const ByteSink& sink) {
  std::vector<std::byte> piece(std::min(count, kStreamBytes));
  for (int64_t done = 0; done < count; done += kStreamBytes) {
    const int64_t bytes = std::min(kStreamBytes, count - done);
    read_unchanged(file, offset + done, piece.data(), bytes);
    sink(piece.data(), bytes);
  }
}

std::shared_ptr<const FileTensor> file_tensor(std::shared_ptr<const TensorSource> source,
                                              const BoundType& type, const Axes& layout) {
  if (type.bytes() < TensorSource::kSmallestMapping || type.shape.rank() == 0) return nullptr;
  const bool is_as_stored =
      layout.rank() == 0 && (type.dtype != DType::kF32 || source->type == StoredType::kF32);
  const auto* place = std::get_if<TensorSource::Place>(&source->bytes);
  FileTensor tensor{
      type, [=, source = std::move(source)](const Tensor& to) {
        if (is_as_stored) return copy_bytes(*source, to.raw());
        source->read_into(layout.rank() > 0 ? to.permuted(inverse_permutation(layout)) : to);
      }};
  if (is_as_stored && place != nullptr) {
    tensor.file = place->file;
    tensor.offset = place->offset;
  }
  return std::make_shared<const FileTensor>(std::move(tensor));
}

void refuse_lfs_pointer(const InputFile& file) {
  constexpr std::string_view kStart = "version https://git-lfs";
  if (file.text(0, std::min(file.size(), int64_t{kStart.size()})) == kStart)
    throw invalid("this is a Git LFS pointer; fetch the model itself with git lfs pull");
}

TensorSource TensorSource::of(std::string name, const Tensor& view) {
  return {std::move(name), stored_type(view.dtype()), view.shape(),
          [view](const ByteSink& sink) { write_elements(view, sink); }};
}

void TensorSource::stream(const ByteSink& sink) const {
  if (const auto* place = std::get_if<Place>(&bytes))
    return stream_stretch(place->file, place->offset, byte_count(), sink);
  std::get<Producer>(bytes)(sink);
}

bool TensorSource::fills(DType dtype, const Shape& extents) const {
  const std::optional<NumberFormat> format = number_format(type);
  return shape == extents &&
         (type == stored_type(dtype) || (format && format->is_float() && dtype == DType::kF32));
}

void TensorSource::read_into(const Tensor& view) const {
  ensure(fills(view.dtype(), view.shape()), "a source suits the tensor that it is read into");
  if (type == stored_type(view.dtype()) && view.is_contiguous())
    return copy_bytes(*this, view.raw());
  convert_into(*this, view);
}

Tensor TensorSource::load_bytes() const {
  if (Tensor mapped = mapped_bytes(*this, 1); !mapped.empty()) return mapped;
  Tensor copied = Tensor::uninitialized({byte_count()}, DType::kU8);
  copy_bytes(*this, copied.raw());
  return copied;
}

Tensor TensorSource::load() const {
  const DType dtype = computed_type(type);
  const bool is_ready = type == stored_type(dtype) && dtype != DType::kBool;
  const Tensor mapped = is_ready ? mapped_bytes(*this, size_of(dtype)) : Tensor();
  return mapped.empty() ? copy() : mapped.view_bytes(0, shape, dtype);
}

Tensor TensorSource::copy(const Axes& layout) const {
  const DType dtype = computed_type(type);
  if (shape.count() == 0) throw invalid("the tensor ", name, " is empty");
  const bool is_moved = layout.rank() > 0;
  Tensor numbers = Tensor::uninitialized(is_moved ? permuted(shape, layout) : shape, dtype);
  read_into(is_moved ? numbers.permuted(inverse_permutation(layout)) : numbers);
  if (dtype == DType::kBool) {
    auto* flags = reinterpret_cast<uint8_t*>(numbers.raw());
    std::replace_if(flags, flags + numbers.count(), [](uint8_t flag) { return flag > 1; }, 1);
  }
  return numbers;
}

Tensor TensorSource::load_constant() const {
  std::unique_lock lock(process_mutex());
  std::shared_ptr<Tensor> numbers = in_use->lock();
  if (!numbers) {
    lock.unlock();
    numbers = std::make_shared<Tensor>(load());
    lock.lock();
    *in_use = numbers;
  }
  return Tensor::borrow(numbers->raw(), shape, numbers->dtype(), numbers);
}

bool TensorSource::is_finite(const ByteSink& also) const {
  const std::optional<NumberFormat> format = number_format(type);
  std::vector<float> numbers;
  bool finite = true;
  stream([&](const void* piece, int64_t count) {
    if (also) also(piece, count);
    if (!format || !format->is_float()) return;
    numbers.resize(count / format->bytes);
    decode_numbers(*format, piece, std::ssize(numbers), numbers.data());
    finite = finite && !find_non_finite(numbers.data(), std::ssize(numbers));
  });
  return finite;
}

}  // namespace nntrainer
