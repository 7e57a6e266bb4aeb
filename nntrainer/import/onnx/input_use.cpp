#include "import/onnx/input_use.h"

#include <algorithm>

#include "ops/elementwise.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

/// An added score this low leaves a position no weight in float32.
constexpr double kHidingScore = -100;

constexpr std::string_view kMoves =
    " Concat Dropout Expand Flatten Gather GatherElements GatherND Identity Pad Reshape Slice Split"
    " Squeeze Tile Transpose Trilu Unsqueeze nntrainer.KeyMask ";
constexpr std::string_view kComparisons = " Equal Greater GreaterOrEqual Less LessOrEqual ";
constexpr std::string_view kArithmetic =
    " Add Cast CastLike Clip Div Max Min Mul Neg Sub Sum Where ";
/// A mask is also measured, and counted to number or average its tokens.
constexpr std::string_view kSummaries = " CumSum ReduceMax ReduceSum Shape Size ";

/// An element of a tensor where the input is 0, and where it is 1.
struct Trace {
  std::array<double, 2> at;
  bool is_decided = false;  // by a comparison, so that other values make no further difference
};

std::optional<double> result_of(const std::string& type, const std::vector<double>& x) {
  const double a = x.front();
  const double b = x.back();
  if (type == "Where") return a != 0 ? x[1] : b;
  if (type == "Neg") return -a;
  if (type == "Not") return a == 0;
  if (x.size() != 2) return std::nullopt;
  const std::pair<std::string_view, double> results[] = {
      {"Add", a + b},           {"Sum", a + b},
      {"Sub", a - b},           {"Mul", a * b},
      {"Div", a / b},           {"Max", std::max(a, b)},
      {"Min", std::min(a, b)},  {"And", a != 0 && b != 0},
      {"Or", a != 0 || b != 0}, {"Equal", a == b},
      {"Less", a < b},          {"LessOrEqual", a <= b},
      {"Greater", a > b},       {"GreaterOrEqual", a >= b},
  };
  for (const auto& [name, result] : results) {
    if (name == type) return result;
  }
  return std::nullopt;
}

class Tracer {
 public:
  Tracer(const Import& import, const std::string& input)
      : import_(import), use_{input, import.operands.at(input).value} {
    traces_[input] = {{0, 1}, use_.value.dtype() == DType::kBool};
    for (const FilePort& port : import.excerpt.inputs) varying_.insert(port.name);
    const std::vector<FileNode>& nodes = import.excerpt.nodes;
    for (size_t k = nodes.size(); k-- > 0;) note_scores(nodes[k]);
  }

  InputUse run() {
    for (const FileNode& node : import_.excerpt.nodes) {
      const auto reads = [&](const auto& names) {
        return std::any_of(node.inputs.begin(), node.inputs.end(),
                           [&](const std::string& name) { return names.contains(name); });
      };
      if (reads(varying_) && !is_among(" Shape Size ", node))
        varying_.insert(node.outputs.begin(), node.outputs.end());
      if (!reads(traces_) || is_among(kSummaries, node)) continue;
      const std::optional<Trace> result = follow(node);
      for (const std::string& name : node.outputs) {
        if (result) traces_[name] = *result;
      }
    }
    return use_;
  }

 private:
  void note_scores(const FileNode& node) {
    const bool passes_on = (is_among(kMoves, node) || is_among(kArithmetic, node)) &&
                           scores_.contains(node.outputs[0]);
    if (passes_on || is_among(" LogSoftmax Softmax ", node))
      scores_.insert(node.inputs.begin(), node.inputs.end());
    if (node.type == "Attention" && node.inputs.size() > 3) scores_.insert(node.inputs[3]);
  }

  const Trace* trace(const FileNode& node, size_t k) const {
    const auto found = k < node.inputs.size() ? traces_.find(node.inputs[k]) : traces_.end();
    return found != traces_.end() ? &found->second : nullptr;
  }

  bool is_data(const FileNode& node, size_t k) const {
    return varying_.contains(node.inputs[k]) && trace(node, k) == nullptr;
  }

  DType dtype(const std::string& name) const {
    const Operand& operand = import_.operands.at(name);
    return operand.value ? operand.value.dtype() : DType::kI64;
  }

  /// The number that all of a tensor is.
  std::optional<double> number(const std::string& name) const {
    Value x = import_.operands.at(name).value;
    if (!x) return std::nullopt;
    while (is_broadcast(x) || is_reshape(x) || applies(x, kernels::Function::kCast)) {
      x = x.node().inputs[0];
    }
    const Tensor* tensor = constant_of(x);
    if (tensor == nullptr) return std::nullopt;
    const Tensor flat = tensor->reshaped({tensor->count()});
    for (int64_t i = 1; i < flat.count(); ++i) {
      if (flat({i}) != flat({0})) return std::nullopt;
    }
    return flat({0});
  }

  /// What the node's result is, unless the input's values end there.
  std::optional<Trace> follow(const FileNode& node) {
    const Trace* first = trace(node, 0);
    if (node.type.starts_with("Gather") && trace(node, 1) != nullptr) {
      use_.indexes = true;
      return std::nullopt;
    }
    const bool gives_lengths = is_among(" GRU LSTM RNN ", node)
                                   ? trace(node, 4) != nullptr
                                   : node.type == "nntrainer.KeyMask" && first != nullptr &&
                                         import_.operands.at(node.inputs[0]).value.rank() == 1;
    use_.is_compared |= gives_lengths;
    if (gives_lengths || (node.type == "nntrainer.KeyMask" && first == nullptr))
      return std::nullopt;
    if (node.type == "Cast" || node.type == "CastLike") {
      if (first == nullptr) return std::nullopt;
      if (dtype(node.outputs[0]) != DType::kBool) return *first;
      use_.is_compared |= !first->is_decided;
      return Trace{{first->at[0] != 0 ? 1.0 : 0.0, first->at[1] != 0 ? 1.0 : 0.0}, true};
    }
    const Trace* any = nullptr;
    bool meets_data = false;
    for (size_t k = 0; k < node.inputs.size(); ++k) {
      if (any == nullptr) any = trace(node, k);
      meets_data = meets_data || is_data(node, k);
    }
    if (is_among(kMoves, node) && !(node.type == "Concat" && meets_data)) return *any;
    if (is_among(kComparisons, node)) {
      use_.is_compared |=
          !any->is_decided && (node.type == "Equal" || !is_float(use_.value.dtype()));
    }
    // Masks are joined with each other, and chosen between.
    const bool joins = is_among(" And Or ", node) || (node.type == "Where" && first == nullptr &&
                                                      !is_data(node, 1) && !is_data(node, 2));
    if (node.type == "Attention" || (meets_data && !joins)) {
      meet(node, *any);
      return std::nullopt;
    }
    const std::optional<Trace> result = computed(node);
    if (!result) note_quantity(node);
    return result;
  }

  std::optional<Trace> computed(const FileNode& node) const {
    Trace result{{}, true};
    for (size_t value = 0; value < 2; ++value) {
      std::vector<double> operands;
      for (size_t k = 0; k < node.inputs.size(); ++k) {
        std::optional<double> x = node.inputs[k].empty() ? std::nullopt : number(node.inputs[k]);
        if (const Trace* own = trace(node, k)) {
          x = own->at[value];
          result.is_decided = result.is_decided && own->is_decided;
        }
        // Another mask, such as a causal one, counts where it lets a position through.
        if (node.type == "Where" && k == 0 && !x) x = trace(node, 1) != nullptr;
        if (!x && is_among(" And Mul ", node)) x = 1;
        if (!x && is_among(" Add Min Or Where ", node)) x = 0;
        if (!x) return std::nullopt;
        operands.push_back(*x);
      }
      const std::optional<double> y = result_of(node.type, operands);
      if (!y) return std::nullopt;
      result.at[value] = *y;
    }
    result.is_decided = result.is_decided || is_among(kComparisons, node);
    return result;
  }

  void meet(const FileNode& node, const Trace& own) {
    const auto [low, high] = std::minmax(own.at[0], own.at[1]);
    const size_t higher = own.at[1] > own.at[0] ? 1 : 0;
    const bool is_mask_operand = node.type == "Attention" && trace(node, 3) == &own;
    const bool gives_scores = scores_.contains(node.outputs[0]);
    const bool is_added = is_mask_operand || (is_among(" Add Sum ", node) && gives_scores);
    const bool is_subtracted = node.type == "Sub" && gives_scores && trace(node, 1) == &own;
    if ((is_added && low <= kHidingScore && high == 0) ||
        (is_mask_operand && low != high && dtype(node.inputs[3]) == DType::kBool)) {
      use_.attends[higher] = true;
    } else if (is_subtracted && low == 0 && -high <= kHidingScore) {
      use_.attends[1 - higher] = true;
    } else if (is_among(" MatMul Mul ", node) && low == 0 && high > 0) {
      use_.keeps[higher] = true;
    } else if (node.type == "Where" && trace(node, 0) != nullptr && low != high) {
      choose(node, higher);
    } else {
      use_.is_score |= is_mask_operand;
      note_quantity(node);
    }
  }

  /// For a Where whose condition is true where the input is `value_if_true`.
  void choose(const FileNode& node, size_t value_if_true) {
    const bool data_if_true = is_data(node, 1);
    const size_t passing = data_if_true ? value_if_true : 1 - value_if_true;
    const std::optional<double> fill = number(node.inputs[data_if_true ? 2 : 1]);
    if (fill == 0) {
      use_.keeps[passing] = true;
    } else if (fill && *fill <= kHidingScore) {
      (scores_.contains(node.outputs[0]) ? use_.attends : use_.keeps)[passing] = true;
    } else {
      use_.is_quantity = true;
    }
  }

  void note_quantity(const FileNode& node) {
    use_.is_quantity = true;
    use_.is_score |= is_among(" Add Log Sub Sum ", node) && scores_.contains(node.outputs[0]);
  }

  const Import& import_;
  InputUse use_;
  std::map<std::string, Trace> traces_;
  std::set<std::string> varying_;  // with the samples' values
  std::set<std::string> scores_;   // whose elements reach a softmax
};

}  // namespace

InputUse find_use(const Import& import, const std::string& input) {
  return Tracer(import, input).run();
}

}  // namespace nntrainer::onnx
