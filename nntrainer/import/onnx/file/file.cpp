#include "import/onnx/file/file.h"

#include <algorithm>
#include <array>

namespace nntrainer::onnx {
namespace {

using enum StoredType;

constexpr std::array kTypesByNumber = {
    kUnknown,    kF32,    kU8,         kI8,  kU16, kI16, kI32,   kI64,  kString,
    kBool,       kF16,    kF64,        kU32, kU64, kC64, kC128,  kBF16, kF8E4M3,
    kF8E4M3Fnuz, kF8E5M2, kF8E5M2Fnuz, kU4,  kI4,  kF4,  kF8E8M0};

}  // namespace

StoredType type_numbered(int64_t number) {
  return number >= 0 && number < std::ssize(kTypesByNumber) ? kTypesByNumber[number] : kUnknown;
}

int64_t number_of(StoredType type) {
  return std::ranges::find(kTypesByNumber, type) - kTypesByNumber.begin();
}

NodeKind kind_of(const FileNode& node) {
  if (node.type == "Identity") return NodeKind::kCopy;
  if (is_among(" Gemm MatMul ", node)) return NodeKind::kProduct;
  return is_among(" BatchNormalization Split ", node) ? NodeKind::kCountsResults : NodeKind::kOther;
}

bool is_among(std::string_view types, const FileNode& node) {
  return types.find(cat(" ", node.type, " ")) != std::string_view::npos;
}

}  // namespace nntrainer::onnx
