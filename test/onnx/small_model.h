#pragma once

#include "import/onnx/file/file.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {

inline TensorSource weights(std::string name, const Shape& shape) {
  const uint64_t seed = name.front() + 256 * name.back();
  return TensorSource::of(std::move(name), random_tensor(shape, seed, -0.2F, 0.2F));
}

/// x [batch, 128] through the linear maps /first, /second and /last, with widths 160, 8 and 4.
inline ModelFile small_model() {
  return {.opset = 18,
          .nodes = {{"MatMul", {"x", "first.weight"}, {"a"}, {}, "/first/MatMul"},
                    {"Add", {"a", "first.bias"}, {"b"}, {}, "/first/Add"},
                    {"Tanh", {"b"}, {"c"}, {}, "/first/Tanh"},
                    {"Gemm",
                     {"c", "second.weight", "second.bias"},
                     {"d"},
                     {{"transB", int64_t{1}}},
                     "/second/Gemm"},
                    {"Transpose", {"last.weight"}, {"e"}, {}, "/prepare"},
                    {"MatMul", {"d", "e"}, {"y"}, {}, "/last/MatMul"}},
          .initializers = {weights("first.weight", {128, 160}), weights("first.bias", {160}),
                           weights("second.weight", {8, 160}), weights("second.bias", {8}),
                           weights("last.weight", {4, 8})},
          .inputs = {{"x", StoredType::kF32, {{"N", int64_t{128}}}}},
          .outputs = {{"y"}},
          .metadata = {}};
}

inline std::string serialized(const ModelFile& file) {
  std::string bytes;
  onnx::write_file(file, [&](const void* piece, int64_t count) {
    bytes.append(static_cast<const char*>(piece), count);
  });
  return bytes;
}

}  // namespace nntrainer::test
