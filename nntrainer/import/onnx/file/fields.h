#pragma once

#include <cstdint>

// The field numbers of onnx.proto, by message.
namespace nntrainer::onnx::field {

namespace model {
enum : uint32_t { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpset = 8, kMetadata = 14 };
}
namespace opset {
enum : uint32_t { kDomain = 1, kVersion = 2 };
}
namespace entry {
enum : uint32_t { kKey = 1, kValue = 2 };
}
namespace graph {
enum : uint32_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
}
namespace node {
enum : uint32_t {
  kInput = 1,
  kOutput = 2,
  kName = 3,
  kType = 4,
  kAttribute = 5,
  kDomain = 7,
  kMetadata = 9
};
}
namespace attribute {
enum : uint32_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kType = 20
};
/// AttributeProto.AttributeType is one below the number of the field that holds the value.
constexpr int64_t type_of(uint32_t value_field) { return int64_t{value_field} - 1; }
}  // namespace attribute
namespace tensor {
enum : uint32_t {
  kDims = 1,
  kElement = 2,
  kFloats = 4,
  kInt32s = 5,
  kInt64s = 7,
  kName = 8,
  kRaw = 9,
  kDoubles = 10,
  kUint64s = 11,
  kComment = 12,
  kExternal = 13,
  kLocation = 14
};
}
namespace port {
enum : uint32_t { kName = 1, kType = 2 };
}
namespace type {
enum : uint32_t { kTensor = 1 };
}
namespace tensor_type {
enum : uint32_t { kElement = 1, kShape = 2 };
}
namespace shape {
enum : uint32_t { kExtent = 1 };
}
namespace extent {
enum : uint32_t { kNumber = 1, kSymbol = 2 };
}

}  // namespace nntrainer::onnx::field
