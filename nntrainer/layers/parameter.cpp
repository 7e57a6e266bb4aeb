#include "layers/parameter.h"

#include <algorithm>
#include <cmath>

namespace nntrainer {

Initializer named_initializer(std::string_view name, const Shape& bin_shape) {
  if (name == "zeros" || name == "ones") {
    return [number = name == "ones" ? 1.0F : 0.0F](const Tensor& tensor, const Random& /*random*/) {
      std::fill_n(tensor.data(), tensor.count(), number);
    };
  }
  Shape s = Shape::filled(4, 1);
  for (int axis = -std::min(4, bin_shape.rank()); axis < 0; ++axis) s[axis] = bin_shape[axis];
  auto fan_in = static_cast<double>(s.count(1, 4));
  auto fan_out = static_cast<double>(s[0] * s.count(2, 4));
  if (s[0] == 1 && s[1] == 1) {
    fan_in = static_cast<double>(s[2] == 1 ? s[3] : s[2]);
    fan_out = static_cast<double>(s[3]);
  }
  const bool lecun = name.starts_with("lecun");
  const double variance =
      lecun ? 1 / fan_in : 2 / (name.starts_with("he") ? fan_in : fan_in + fan_out);
  if (name.ends_with("normal")) {
    return [deviation = static_cast<float>(std::sqrt(variance))](const Tensor& tensor,
                                                                 const Random& random) {
      float* data = tensor.data();
      for (int64_t i = 0, count = tensor.count(); i < count; ++i)
        data[i] = deviation * random.normal(i);
    };
  }
  // NNTrainer's lecun_uniform lacks the factor 3 that would give it that variance.
  return [bound = static_cast<float>(std::sqrt(lecun ? variance : 3 * variance))](
             const Tensor& tensor, const Random& random) {
    float* data = tensor.data();
    for (int64_t i = 0, count = tensor.count(); i < count; ++i)
      data[i] = bound * (2 * random.uniform(i) - 1);
  };
}

}  // namespace nntrainer
