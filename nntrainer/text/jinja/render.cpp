#include "text/jinja/render.h"

#include <map>
#include <span>
#include <utility>

#include "text/datum_json.h"
#include "text/jinja/builtins.h"
#include "text/jinja/lexer.h"
#include "text/jinja/operators.h"

namespace nntrainer::jinja {
namespace {

using enum Node::Kind;

// A step is one node, or about so many bytes that it reads or writes.
constexpr int64_t kBytesPerStep = 16;
constexpr int64_t kFreeSteps = 3'000'000;
constexpr int64_t kStepsPerGivenByte = 4;
constexpr int kMostDepth = 300;

class Renderer {
 public:
  Renderer(const Datum& variables, std::time_t now)
      : now_(now), steps_left_(kFreeSteps + kStepsPerGivenByte * variables.weight()) {
    for (const auto& [name, value] : variables.members()) frames_[0][name.text()] = value;
  }

  /// Runs a block in the innermost frame, and gives its output.
  MarkedText capture(const Node& block) {
    MarkedText outer = std::exchange(output_, {});
    if (execute(block) != Flow::kNext) throw invalid("break or continue is outside a loop");
    return std::exchange(output_, std::move(outer));
  }

 private:
  enum class Flow { kNext, kBreak, kContinue };

  void spend(int64_t bytes) {
    steps_left_ -= 1 + bytes / kBytesPerStep;
    if (steps_left_ < 0) throw invalid("it takes too many steps");
  }

  /// Applies `run` to a node, within the limits and with its line in errors.
  template <typename Result>
  Result visit(const Node& node, Result (Renderer::*run)(const Node&)) {
    try {
      spend(0);
      if (++depth_ > kMostDepth) throw invalid("it recurses too deeply");
      Result result = (this->*run)(node);
      --depth_;
      return result;
    } catch (const Error& error) {
      throw at_line(error, node.line);
    }
  }
  Flow execute(const Node& node) { return visit(node, &Renderer::run_statement); }
  Datum evaluate(const Node& node) { return visit(node, &Renderer::run_expression); }

  Flow run_statement(const Node& node) {
    switch (node.kind) {
      case kBlock:
        for (const Node& part : node.parts) {
          if (const Flow flow = execute(part); flow != Flow::kNext) return flow;
        }
        break;
      case kIf:
        for (size_t k = 0; k < node.parts.size(); k += 2) {
          if (k + 1 == node.parts.size()) return execute(node.parts[k]);
          if (evaluate(node.parts[k]).is_true()) return execute(node.parts[k + 1]);
        }
        break;
      case kFor:
        return loop(node);
      case kSet:
        assign(node.parts[0], evaluate(node.parts[1]));
        break;
      case kMacro:
        macros_[node.name] = &node;
        break;
      case kBreak:
        return Flow::kBreak;
      case kContinue:
        return Flow::kContinue;
      default:
        write(evaluate(node));
    }
    return Flow::kNext;
  }

  void write(const Datum& value) {
    spend(value.weight());
    value.is_text() ? output_.append(value.marked()) : output_.append(python_text(value));
    if (std::ssize(output_.bytes) > Datum::kMaxWeight) throw invalid("its output is too long");
  }

  void assign(const Node& target, const Datum& value) {
    if (target.kind == kAttribute) return evaluate(target.parts[0]).assign(target.name, value);
    if (target.kind == kName) return static_cast<void>(frames_.back()[target.name] = value);
    const Datum::List items = listed(value);
    if (items.size() != target.parts.size())
      throw invalid(items.size(), " values are assigned to ", target.parts.size(), " names");
    for (size_t k = 0; k < items.size(); ++k) assign(target.parts[k], items[k]);
  }

  Datum::List listed(const Datum& value) {
    Datum::List items = elements_of(value);
    spend(std::ssize(items) * kBytesPerStep * (value.is_text() ? 4 : 1));
    return items;
  }

  static Datum loop_state(const Datum::List& items, int64_t index) {
    static const Datum::List kNames = {"index",    "index0",    "first",    "last",    "length",
                                       "revindex", "revindex0", "previtem", "nextitem"};
    const int64_t left = std::ssize(items) - index;
    const Datum::List values = {index + 1,
                                index,
                                index == 0,
                                left == 1,
                                std::ssize(items),
                                left,
                                left - 1,
                                index > 0 ? items[index - 1] : Datum(),
                                left > 1 ? items[index + 1] : Datum()};
    Datum::Members members;
    for (size_t k = 0; k < values.size(); ++k) members.emplace_back(kNames[k], values[k]);
    return members;
  }

  Flow loop(const Node& node) {
    Datum::List items = listed(evaluate(node.parts[1]));
    frames_.emplace_back();
    if (node.parts[2]) {
      std::erase_if(items, [&](const Datum& item) {
        assign(node.parts[0], item);
        return !evaluate(node.parts[2]).is_true();
      });
    }
    for (int64_t index = 0; index < std::ssize(items); ++index) {
      spend(4 * kBytesPerStep);
      frames_.back() = {{"loop", loop_state(items, index)}};
      assign(node.parts[0], items[index]);
      if (execute(node.parts[3]) == Flow::kBreak) break;
    }
    const Flow flow = items.empty() ? execute(node.parts[4]) : Flow::kNext;
    frames_.pop_back();
    return flow;
  }

  Datum look_up(const std::string& name) const {
    for (size_t frame = frames_.size(); frame-- > 0;) {
      if (frame < first_visible_) frame = 0;
      if (const auto found = frames_[frame].find(name); found != frames_[frame].end())
        return found->second;
    }
    // Templates ask whether a function is defined.
    return is_function(name) || macros_.contains(name) ? Datum(true) : Datum::undefined(name);
  }

  Arguments arguments_of(std::span<const Node> nodes) {
    Arguments arguments;
    for (const Node& node : nodes) {
      if (node.kind == kKeyword) {
        arguments.named.emplace_back(node.name, evaluate(node.parts[0]));
      } else {
        arguments.positional.push_back(evaluate(node));
      }
    }
    return arguments;
  }

  Datum call_macro(const Node& macro, const Arguments& arguments) {
    const size_t callers = std::exchange(first_visible_, frames_.size());
    frames_.emplace_back();
    for (size_t k = 1; k < macro.parts.size(); ++k) {
      const Node& parameter = macro.parts[k];
      Datum value = arguments.get(k - 1, parameter.name);
      if (value.is(Datum::Kind::kUndefined) && parameter.parts[0])
        value = evaluate(parameter.parts[0]);
      frames_.back()[parameter.name] = value;
    }
    MarkedText text = capture(macro.parts[0]);
    frames_.pop_back();
    first_visible_ = callers;
    return text;
  }

  /// A filter, a test or a method.
  Datum call_on_value(const Node& node) {
    const Datum value = evaluate(node.parts[0]);
    const Arguments arguments = arguments_of(std::span(node.parts).subspan(1));
    const bool is_shallow = node.name == "get" || node.name == "default" ||
                            (node.name == "length" && !value.is_text()) ||
                            (node.kind == kTest && node.parts.size() == 1);
    int64_t bytes = value.weight();
    // Searching costs up to the product of the two lengths, and so does a test of each item.
    for (const Datum& argument : arguments.positional)
      bytes += argument.weight() + value.weight() * (argument.weight() / 256);
    if (!is_shallow) spend(bytes);
    if (node.kind == kTest) return apply_test(node.name, value, arguments);
    Datum result = (node.kind == kFilter ? apply_filter : call_method)(node.name, value, arguments);
    if (!is_shallow) spend(result.weight());
    return result;
  }

  Datum operate(const Node& node) {
    Datum a = evaluate(node.parts[0]);
    if (node.name == "not") return !a.is_true();
    if (node.name == "and" || node.name == "or")
      return a.is_true() == (node.name == "or") ? a : evaluate(node.parts[1]);
    const Datum b = evaluate(node.parts[1]);
    if (node.name.ends_with("in"))
      spend(b.is_object() ? length_of(b) * a.weight() : b.weight() * (1 + a.weight() / 256));
    if (node.name == "==" || node.name == "!=")
      spend(std::min(a.weight(), b.weight()) * (a.is_object() ? length_of(a) : 1));
    if (node.name[0] == '<' || node.name[0] == '>') spend(std::min(a.weight(), b.weight()));
    return paid_for(apply_operator(node.name, a, b));
  }

  /// For a value that has just been made.
  Datum paid_for(Datum value) {
    spend(value.is_list() ? length_of(value) * kBytesPerStep : value.weight());
    return value;
  }

  Datum run_expression(const Node& node) {
    const auto part = [&](size_t k) { return evaluate(node.parts[k]); };
    switch (node.kind) {
      case kConstant:
        return node.constant;
      case kName:
        return look_up(node.name);
      case kList:
        return arguments_of(node.parts).positional;
      case kObject: {
        Datum object = Datum::Members();
        for (size_t k = 0; k < node.parts.size(); k += 2) {
          spend(static_cast<int64_t>(k) * kBytesPerStep);
          object = object.with(part(k), part(k + 1));
        }
        return object;
      }
      case kAttribute:
      case kIndex:
      case kSlice: {
        const Datum object = part(0);
        spend(object.is_text() ? object.weight() : object.is_object() ? length_of(object) : 0);
        if (node.kind == kSlice) return paid_for(slice_of(object, part(1), part(2), part(3)));
        return element_at(object, node.kind == kIndex ? part(1) : Datum(node.name));
      }
      case kOperator:
        return operate(node);
      case kChoice:
        return part(part(0).is_true() ? 1 : 2);
      case kFunction: {
        const auto macro = macros_.find(node.name);
        const Arguments arguments = arguments_of(node.parts);
        return paid_for(macro != macros_.end() ? call_macro(*macro->second, arguments)
                                               : call_function(node.name, arguments, now_));
      }
      case kMethod:
      case kFilter:
      case kTest:
        return call_on_value(node);
      case kCapture: {
        frames_.emplace_back();
        MarkedText text = capture(node.parts[0]);
        frames_.pop_back();
        return text;
      }
      default:
        return {};
    }
  }

  std::time_t now_;
  int64_t steps_left_;
  int depth_ = 0;
  std::vector<std::map<std::string, Datum>> frames_{1};
  size_t first_visible_ = 0;  // a macro sees its own frames, and the outermost
  std::map<std::string, const Node*> macros_;
  MarkedText output_;
};

}  // namespace

MarkedText render(const Node& root, const Datum& variables, std::time_t now) {
  return Renderer(variables, now).capture(root);
}

}  // namespace nntrainer::jinja
