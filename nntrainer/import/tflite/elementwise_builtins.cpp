#include "import/tflite/operation.h"

namespace nntrainer::tflite {
namespace {

/// Those that are one ONNX operator with the same operands.
constexpr std::pair<std::string_view, std::string_view> kTwins[] = {
    {"ABS", "Abs"},
    {"ADD_N", "Sum"},
    {"CEIL", "Ceil"},
    {"COS", "Cos"},
    {"ELU", "Elu"},
    {"EQUAL", "Equal"},
    {"EXP", "Exp"},
    {"FLOOR", "Floor"},
    {"GREATER", "Greater"},
    {"GREATER_EQUAL", "GreaterOrEqual"},
    {"HARD_SWISH", "HardSwish"},
    {"LESS", "Less"},
    {"LESS_EQUAL", "LessOrEqual"},
    {"LOG", "Log"},
    {"LOGICAL_AND", "And"},
    {"LOGICAL_NOT", "Not"},
    {"LOGICAL_OR", "Or"},
    {"LOGISTIC", "Sigmoid"},
    {"LOG_SOFTMAX", "LogSoftmax"},
    {"MAXIMUM", "Max"},
    {"MINIMUM", "Min"},
    {"NEG", "Neg"},
    {"POW", "Pow"},
    {"PRELU", "PRelu"},
    {"RELU", "Relu"},
    {"ROUND", "Round"},
    {"SELECT_V2", "Where"},
    {"SIGN", "Sign"},
    {"SIN", "Sin"},
    {"SQRT", "Sqrt"},
    {"TANH", "Tanh"},
    {"FLOOR_MOD", "Mod"},
    {"RANGE", "Range"},
    {"DEQUANTIZE", "Identity"},
    {"QUANTIZE", "Identity"},
};

void twin(Operation& op) {
  for (const auto& [name, type] : kTwins) {
    if (name == op.node().type) op.finish(op.add(type, op.all()));
  }
}

void arithmetic(Operation& op, std::string_view type) {
  op.finish(op.activated(op.add(type, op.all()), 0));
}

void clip(Operation& op, float low, float high) {
  op.finish(op.add("Clip", {op.x()}, {{"min", low}, {"max", high}}));
}

void square(Operation& op, const Name& x) { op.finish(op.add("Mul", {x, x})); }

void floor_divide(Operation& op) {
  const Name a = op.x();
  const Name b = op.x(1);
  const bool is_real = op.tensor().type == StoredType::kF32 || holds_codes(op.tensor());
  op.finish(is_real ? op.add("Floor", {op.add("Div", {a, b})})
                    : op.add("Div", {op.add("Sub", {a, op.add("Mod", {a, b})}), b}));
}

/// A condition of one axis chooses whole samples.
void select(Operation& op) {
  if (op.rank() != op.rank(1) && op.rank() != 0) throw with("a condition of fewer axes");
  op.finish(op.add("Where", op.all()));
}

void cast(Operation& op) {
  for (const TensorEntry* tensor : {&op.tensor(), &op.result()}) {
    if (holds_codes(*tensor) && (tensor->scales[0] != 1 || tensor->zeros[0] != 0))
      throw with("quantised numbers");
  }
  const Name y = op.cast(op.x(), op.result().type);
  op.give(holds_codes(op.result()) ? op.cast(y, StoredType::kF32) : y);
}

void softmax(Operation& op) {
  const float beta = op.real_option(0);
  op.finish(op.add("Softmax", {beta == 1 ? op.x() : op.add("Mul", {op.x(), op.real(beta)})}));
}

void normalize(Operation& op) {
  constexpr float kShortest = 1e-6F;
  const Name x = op.x();
  const Name length =
      op.add("Max", {op.add("ReduceL2", {x, op.integers({-1})}), op.real(kShortest)});
  op.finish(op.activated(op.add("Div", {x, length}), 0));
}

Name reduced(Operation& op, std::string_view type, const Name& x) {
  return op.add(type, {x, op.x(1)},
                {{"keepdims", op.byte_option(0)}, {"noop_with_empty_axes", int64_t{1}}});
}

void reduce(Operation& op, std::string_view type) { op.finish(reduced(op, type, op.x())); }

void reduce_truths(Operation& op, std::string_view type) {
  op.finish(op.cast(reduced(op, type, op.cast(op.x(), StoredType::kI32)), StoredType::kBool));
}

void position(Operation& op, std::string_view type) {
  op.finish(op.cast(op.add(type, {op.x()}, {{"axis", op.axis(1)}, {"keepdims", int64_t{0}}}),
                    op.result().type));
}

}  // namespace

Builtins elementwise_builtins() {
  constexpr int kReducerOptions = 27;
  Builtins all = {
      {"ADD", [](Operation& op) { arithmetic(op, "Add"); }, 11},
      {"SUB", [](Operation& op) { arithmetic(op, "Sub"); }, 28},
      {"MUL", [](Operation& op) { arithmetic(op, "Mul"); }, 21},
      {"DIV", [](Operation& op) { arithmetic(op, "Div"); }, 29},
      {"FLOOR_DIV", floor_divide},
      {"SQUARE", [](Operation& op) { square(op, op.x()); }},
      {"SQUARED_DIFFERENCE", [](Operation& op) { square(op, op.add("Sub", op.all())); }},
      {"RSQRT", [](Operation& op) { op.finish(op.add("Reciprocal", {op.add("Sqrt", {op.x()})})); }},
      {"NOT_EQUAL", [](Operation& op) { op.finish(op.add("Not", {op.add("Equal", op.all())})); }},
      {"SELECT", select},
      {"CAST", cast},
      {"RELU6", [](Operation& op) { clip(op, 0, 6); }},
      {"RELU_N1_TO_1", [](Operation& op) { clip(op, -1, 1); }},
      {"RELU_0_TO_1", [](Operation& op) { clip(op, 0, 1); }},
      {"LEAKY_RELU",
       [](Operation& op) {
         op.finish(op.add("LeakyRelu", {op.x()}, {{"alpha", op.real_option(0)}}));
       },
       75},
      {"GELU",
       [](Operation& op) {
         op.finish(
             op.add("Gelu", {op.x()}, {{"approximate", op.byte_option(0) != 0 ? "tanh" : "none"}}));
       },
       116},
      {"SOFTMAX", softmax, 9},
      {"L2_NORMALIZATION", normalize, 12},
      {"MEAN", [](Operation& op) { reduce(op, "ReduceMean"); }, kReducerOptions},
      {"SUM", [](Operation& op) { reduce(op, "ReduceSum"); }, kReducerOptions},
      {"REDUCE_MAX", [](Operation& op) { reduce(op, "ReduceMax"); }, kReducerOptions},
      {"REDUCE_MIN", [](Operation& op) { reduce(op, "ReduceMin"); }, kReducerOptions},
      {"REDUCE_PROD", [](Operation& op) { reduce(op, "ReduceProd"); }, kReducerOptions},
      {"REDUCE_ANY", [](Operation& op) { reduce_truths(op, "ReduceMax"); }, kReducerOptions},
      {"REDUCE_ALL", [](Operation& op) { reduce_truths(op, "ReduceMin"); }, kReducerOptions},
      {"ARG_MAX", [](Operation& op) { position(op, "ArgMax"); }},
      {"ARG_MIN", [](Operation& op) { position(op, "ArgMin"); }},
      {"CUMSUM",
       [](Operation& op) {
         op.finish(op.add("CumSum", op.all(),
                          {{"exclusive", op.byte_option(0)}, {"reverse", op.byte_option(1)}}));
       },
       102},
  };
  for (const auto& [name, type] : kTwins) all.push_back({name, twin});
  return all;
}

}  // namespace nntrainer::tflite
