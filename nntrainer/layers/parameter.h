#pragma once

#include <functional>
#include <string>

#include "base/random.h"
#include "graph/graph.h"
#include "tensor/tensor.h"

namespace nntrainer {

struct FileTensor;

/// Fills a parameter's contiguous storage.
using Initializer = std::function<void(const Tensor& tensor, const Random& random)>;

inline constexpr std::string_view kInitializerNames =
    "zeros ones lecun_normal lecun_uniform xavier_normal xavier_uniform he_normal he_uniform";

/// One of `kInitializerNames`. The fans come from `bin_shape`, the tensor's shape in NNTrainer.
Initializer named_initializer(std::string_view name, const Shape& bin_shape);

/// It decides which of a layer's keys apply to a tensor.
enum class Role {
  kWeight,     // regularised and decayed
  kScale,      // decayed as a weight, never regularised
  kBias,       // decayed by bias_decay
  kStatistic,  // no gradient: its layer updates it
};

/// A tensor that is stored with the model. It holds no data: a Model keeps that under `name`.
struct Parameter {
  std::string name;  // "<layer>.<PyTorch's name>"
  Role role;
  Shape shape;  // as the kernels want it
  /// `tensor.permuted(axes)` is the layout in that kind of file. Empty if it is the same.
  Axes torch_axes{};
  Axes bin_axes{};
  Initializer initializer{};  // if unset, the layer's key for the role decides
  bool trainable = true;      // the layer's `trainable` key and the role can only turn it off
  DType dtype = DType::kF32;
  /// In place of an initializer: gives filled, contiguous, writable storage, such as a private
  /// mapping of a file, for a model to adopt when it first needs the tensor.
  std::function<Tensor()> stored{};
  /// With `stored`, for one that no step changes: lets it stay in its file.
  std::shared_ptr<const FileTensor> on_file{};

  // Filled in by the Scope.
  std::string layer{};
  Value value{};
  double decay = 0;      // g += decay * w
  double l2 = 0;         // g += l2 * w, and the loss gains l2 / 2 * sum(w^2)
  double clip_norm = 0;  // 0 for no clipping

  /// Whether no step changes it. Statistics that come from a file are never updated.
  bool is_frozen() const { return !trainable && (role != Role::kStatistic || stored); }
  Shape torch_shape() const { return torch_axes.rank() == 0 ? shape : permuted(shape, torch_axes); }
  Tensor torch_view(const Tensor& tensor) const {
    return torch_axes.rank() == 0 ? tensor : tensor.permuted(torch_axes);
  }
  Tensor bin_view(const Tensor& tensor) const {
    return bin_axes.rank() == 0 ? tensor : tensor.permuted(bin_axes);
  }
};

/// One of NNTrainer's tensors in a .bin file: a parameter's `bin_view`, or if there are `ranges`,
/// those slices of the view joined along `axis`.
struct BinTensor {
  struct Range {
    int64_t first;
    int64_t length;
  };

  std::string parameter;
  std::vector<Range> ranges{};
  int axis = -1;
  /// In place of a parameter: the length of a bias that NNTrainer stores although it is disabled.
  int64_t disabled_bias = 0;
};

}  // namespace nntrainer
