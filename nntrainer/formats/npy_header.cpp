#include "formats/npy_header.h"

#include "data/recognition/file_kinds.h"

namespace nntrainer {

std::string npy_header(DType dtype, const Shape& shape) {
  const NumberFormat format = NumberFormat::of(dtype);
  if (format.family == NumberFormat::Family::kBFloat)
    throw invalid("a .npy file cannot hold ", dtype);
  const char family = std::string_view("f?iub")[static_cast<size_t>(format.family)];
  std::string dict =
      cat("{'descr': '<", family, format.bytes, "', 'fortran_order': False, 'shape': (",
          join(shape, ", "), shape.rank() == 1 ? "," : "", "), }");
  constexpr int64_t kLead = 10;
  dict.resize(round_up(kLead + static_cast<int64_t>(dict.size()) + 1, 64) - kLead, ' ');
  dict.back() = '\n';
  return cat(kNpyMagic, '\1', '\0', static_cast<char>(dict.size() & 255),
             static_cast<char>(dict.size() >> 8), dict);
}

}  // namespace nntrainer
