#include "compat/bin.h"

#include <algorithm>
#include <bit>

#include "base/numbers.h"
#include "compat/bin_layout.h"

namespace nntrainer {
namespace {

static_assert(std::endian::native == std::endian::little, ".bin files are little-endian");

constexpr std::string_view kTag = "adam";
constexpr int64_t kTagBytes = kTag.size();
constexpr int64_t kFloatBytes = sizeof(float);
constexpr int64_t kCounterBytes = sizeof(BinCounters);
constexpr int64_t kBufferFloats = 1 << 16;

/// A run of floats in the file.
struct Block {
  PlacedBinTensor tensor;
  BinPart part;
  int64_t offset;
  int64_t count;
};

int64_t count_of(const PlacedBinTensor& tensor) {
  const Parameter* parameter = tensor.stored;
  if (parameter == nullptr) return tensor.disabled_bias;
  const Axes& order = parameter->bin_axes;
  Shape shape = order.rank() == 0 ? parameter->shape : permuted(parameter->shape, order);
  if (!tensor.ranges.empty()) shape[tensor.axis] = 0;
  for (const BinTensor::Range& range : tensor.ranges) shape[tensor.axis] += range.length;
  return shape.count();
}

/// The weights, and then the moments if asked.
std::vector<Block> list_blocks(const Network& network, bool moments) {
  const std::vector<PlacedBinTensor> layout = bin_layout(network);
  std::vector<Block> blocks;
  int64_t offset = 0;
  const auto add = [&](const PlacedBinTensor& tensor, BinPart part) {
    blocks.push_back({tensor, part, offset, count_of(tensor)});
    offset += blocks.back().count * kFloatBytes;
  };
  for (const PlacedBinTensor& tensor : layout) add(tensor, BinPart::kWeight);
  offset += kTagBytes;
  for (const PlacedBinTensor& tensor : layout) {
    if (!moments || !tensor.has_moments) continue;
    add(tensor, BinPart::kFirstMoment);
    add(tensor, BinPart::kSecondMoment);
  }
  return blocks;
}

/// Views that lie in the file joined along `axis`.
struct Joined {
  std::vector<Tensor> pieces;
  int axis;

  Shape shape() const {
    Shape shape = pieces.front().shape();
    for (size_t k = 1; k < pieces.size(); ++k) shape[axis] += pieces[k].shape()[axis];
    return shape;
  }

  /// Calls `copy(piece, its place in dense)`.
  template <typename Copy>
  void pair_with(const Tensor& dense, const Copy& copy) const {
    int64_t first = 0;
    for (const Tensor& piece : pieces) {
      copy(piece, dense.slice(axis, first, piece.shape()[axis]));
      first += piece.shape()[axis];
    }
  }
};

Joined file_order(const Block& block, const Tensor& storage) {
  const Tensor view =
      storage.shape().rank() == 0 ? storage.reshaped({1}) : block.tensor.stored->bin_view(storage);
  Joined joined{{}, resolve_axis(block.tensor.axis, view.shape().rank())};
  for (const BinTensor::Range& range : block.tensor.ranges)
    joined.pieces.push_back(view.slice(joined.axis, range.first, range.length));
  if (joined.pieces.empty()) joined.pieces = {view};
  return joined;
}

/// Cuts `whole` into consecutive stretches of the file that fit the buffer.
void for_stretches(const Joined& whole, const std::function<void(const Joined&)>& visit) {
  const Shape shape = whole.shape();
  if (shape.count() <= kBufferFloats) {
    visit(whole);
    return;
  }
  int axis = 0;
  while (shape[axis] == 1) ++axis;
  if (axis == whole.axis && whole.pieces.size() > 1) {
    for (const Tensor& piece : whole.pieces) for_stretches({{piece}, axis}, visit);
    return;
  }
  const int64_t rows = std::max<int64_t>(1, kBufferFloats / shape.count(axis + 1, shape.rank()));
  for (int64_t first = 0; first < shape[axis]; first += rows) {
    Joined part = whole;
    for (Tensor& piece : part.pieces)
      piece = piece.slice(axis, first, std::min(rows, shape[axis] - first));
    for_stretches(part, visit);
  }
}

std::string describe(const Block& block) {
  return cat(block.part == BinPart::kWeight ? "" : "a moment of ", block.tensor.parameter);
}

void check_numbers(const Block& block, std::span<const float> numbers) {
  if (block.tensor.stored == nullptr) {
    const auto is_zero = [](float x) { return x == 0; };
    if (block.part != BinPart::kWeight || std::all_of(numbers.begin(), numbers.end(), is_zero))
      return;
    throw invalid("the file holds a trained bias for [", block.tensor.layer,
                  "], because NNTrainer ignores disable_bias there; remove that key");
  }
  if (const auto bad = find_non_finite(numbers.data(), std::ssize(numbers)))
    throw invalid(describe(block), " holds ", numbers[*bad], "; weights must be finite");
  if (block.part == BinPart::kSecondMoment &&
      std::any_of(numbers.begin(), numbers.end(), [](float x) { return x < 0; })) {
    throw invalid("the second moment of ", block.tensor.parameter,
                  " is negative; the file is damaged or from another model");
  }
}

/// Counts of floats.
struct Totals {
  int64_t weights = 0;
  int64_t trained = 0;
  // Files from other runs of the same network have moments for other tensors.
  int64_t trained_unshared = 0;  // NNTrainer leaves the shared ones out
  int64_t unfrozen = 0;

  explicit Totals(const Network& network) {
    for (const Block& block : list_blocks(network, false)) {
      weights += block.count;
      if (block.tensor.has_moments) trained += block.count;
      if (block.tensor.has_moments && !block.tensor.shared) trained_unshared += block.count;
      if (block.tensor.stored == nullptr || block.tensor.stored->role != Role::kStatistic)
        unfrozen += block.count;
    }
  }
};

constexpr int64_t trailer_bytes(int64_t floats_with_moments) {
  return kTagBytes + 2 * floats_with_moments * kFloatBytes + kCounterBytes;
}

BinTrailer read_trailer(const Network& network, const InputFile& file) {
  const Totals totals(network);
  const int64_t end = totals.weights * kFloatBytes;
  const int64_t rest = file.size() - end;
  const bool tagged = rest >= kTagBytes && file.text(end, kTagBytes) == kTag;
  if (rest == (tagged ? kTagBytes : 0)) return {};
  const auto has_moments_for = [&](int64_t floats) {
    return tagged && rest == trailer_bytes(floats);
  };
  const bool fits = (rest == kCounterBytes && !tagged) || has_moments_for(0) ||
                    has_moments_for(totals.trained) || has_moments_for(totals.trained_unshared) ||
                    has_moments_for(totals.unfrozen);
  if (!fits) {
    throw invalid("the file has ", file.size(), " bytes, but this model's ", totals.weights,
                  " weights take ", end, ", or ", end + kCounterBytes, " with counters, or ",
                  end + trailer_bytes(totals.trained),
                  " with the tag adam and moments too; use the model that the file was saved from");
  }
  BinCounters counters{};
  file.read(file.size() - kCounterBytes, &counters, kCounterBytes);
  return {has_moments_for(totals.trained), counters};
}

Tensor storage_of(const Block& block, const BinStorage& storage) {
  return block.tensor.stored != nullptr ? storage(*block.tensor.stored, block.part) : Tensor();
}

void write_block(const Block& block, const Tensor& tensor, std::vector<float>& buffer,
                 OutputFile& file) {
  if (tensor.empty()) {
    std::fill(buffer.begin(), buffer.end(), 0.0F);
    for (int64_t left = block.count; left > 0; left -= kBufferFloats)
      file.write(buffer.data(), std::min(left, kBufferFloats) * kFloatBytes);
    return;
  }
  for_stretches(file_order(block, tensor), [&](const Joined& stretch) {
    const Tensor dense = Tensor::borrow(buffer.data(), stretch.shape());
    stretch.pair_with(dense, [](const Tensor& piece, const Tensor& place) { place.assign(piece); });
    check_numbers(block, std::span(buffer).first(dense.count()));
    file.write(buffer.data(), dense.count() * kFloatBytes);
  });
}

}  // namespace

void require_bin_support(const Network& network) {
  if (!network.bin_refusal.empty())
    throw invalid("this model cannot use .bin files: ", network.bin_refusal);
  for (const Parameter& parameter : network.parameters) {
    if (parameter.dtype == DType::kF32 || parameter.stored) continue;
    throw invalid("a .bin file holds only f32, but ", parameter.name, " is ", parameter.dtype,
                  "; use .safetensors");
  }
}

BinTrailer check_bin(const Network& network, const InputFile& file) {
  try {
    require_bin_support(network);
    const BinTrailer trailer = read_trailer(network, file);
    std::vector<float> buffer(kBufferFloats);
    for (const Block& block : list_blocks(network, trailer.moments)) {
      for (int64_t done = 0; done < block.count; done += kBufferFloats) {
        const int64_t count = std::min(kBufferFloats, block.count - done);
        file.read(block.offset + done * kFloatBytes, buffer.data(), count * kFloatBytes);
        check_numbers(block, std::span(buffer).first(count));
      }
    }
    return trailer;
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

void read_bin(const Network& network, const InputFile& file, bool moments,
              const BinStorage& storage) {
  std::vector<float> buffer(kBufferFloats);
  for (const Block& block : list_blocks(network, moments)) {
    const Tensor tensor = storage_of(block, storage);
    if (tensor.empty()) continue;
    int64_t offset = block.offset;
    for_stretches(file_order(block, tensor), [&](const Joined& stretch) {
      const Tensor dense = Tensor::borrow(buffer.data(), stretch.shape());
      file.read(offset, buffer.data(), dense.count() * kFloatBytes);
      offset += dense.count() * kFloatBytes;
      stretch.pair_with(dense,
                        [](const Tensor& piece, const Tensor& place) { piece.assign(place); });
    });
  }
}

void write_bin(const Network& network, OutputFile& file, const BinTrailer& trailer,
               const BinStorage& storage) {
  require_bin_support(network);
  std::vector<float> buffer(kBufferFloats);
  const std::vector<Block> blocks = list_blocks(network, trailer.moments);
  const auto write_all = [&](std::span<const Block> some) {
    for (const Block& block : some) write_block(block, storage_of(block, storage), buffer, file);
  };
  const auto weights = std::ranges::count(blocks, BinPart::kWeight, &Block::part);
  write_all(std::span(blocks).first(weights));
  if (trailer.moments) file.write(kTag);
  write_all(std::span(blocks).subspan(weights));
  if (trailer.counters) file.write(&*trailer.counters, kCounterBytes);
}

}  // namespace nntrainer
