#include <algorithm>
#include <map>
#include <span>

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"
#include "text/unicode.h"

namespace nntrainer::jinja {
namespace {

using enum Node::Kind;
using Words = std::initializer_list<std::string_view>;

constexpr size_t kMostBytes = 1 << 20;
// Parsing and rendering recurse, and an app's threads have small stacks.
constexpr int kMostNesting = 48;
constexpr int kMostDepth = 200;

class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(split_tokens(source)) {}

  Node run() {
    try {
      return block({});
    } catch (const Error& error) {
      throw at_line(error, peek().line);
    }
  }

 private:
  /// Counts a level of recursion while it lives.
  struct Nested {
    explicit Nested(int& count) : nesting(count) {
      if (++nesting > kMostNesting) throw invalid("it is nested more than ", kMostNesting, " deep");
    }
    ~Nested() { --nesting; }
    int& nesting;
  };

  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  bool sees(Words words, size_t ahead = 0) const {
    return std::ranges::count(words, peek(ahead).text) > 0;
  }
  bool accept(std::string_view word) {
    if (peek().text != word) return false;
    ++at_;
    return true;
  }
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw invalid(wanted, " must come ",
                  peek().text.empty() ? "here" : "in place of " + peek().text);
  }
  void expect(std::string_view word) {
    if (!accept(word)) refuse(word);
  }
  std::string name() {
    if (peek().kind != Token::Kind::kName) refuse("a name");
    return tokens_[at_++].text;
  }
  void close() {
    if (peek().kind != Token::Kind::kClose) refuse("the end of the tag");
    ++at_;
  }

  static void add(Node& node, Node part) {
    node.depth = std::max(node.depth, part.depth + 1);
    if (node.depth > kMostDepth)
      throw invalid("an expression has more than ", kMostDepth, " levels");
    node.parts.push_back(std::move(part));
  }
  Node make(Node::Kind kind, std::string name = {}) const {
    return {.kind = kind, .name = std::move(name), .line = peek().line};
  }
  Node make(Node::Kind kind, std::string name, Node first) const {
    Node node = make(kind, std::move(name));
    add(node, std::move(first));
    return node;
  }
  Node constant(Datum value) const {
    return {.kind = kConstant, .constant = std::move(value), .line = peek().line};
  }

  /// Stops at the word of a statement that is one of `ends`.
  Node block(Words ends) {
    const Nested nested(nesting_);
    Node node = make(kBlock);
    while (peek().kind != Token::Kind::kEnd) {
      const Token& token = tokens_[at_++];
      if (token.kind == Token::Kind::kText) {
        add(node, constant(token.value));
        continue;
      }
      if (token.kind == Token::Kind::kOpenStatement && sees(ends)) return node;
      add(node, token.kind == Token::Kind::kOpenOutput ? tuple(&Parser::expression) : statement());
      close();
    }
    if (ends.size() > 0) refuse(ends.end()[-1]);
    return node;
  }

  Node body(Words ends) {
    close();
    return block(ends);
  }

  Node body_until(std::string_view end) {
    Node node = body({end});
    expect(end);
    return node;
  }

  Node statement() {
    const std::string word = name();
    if (word == "if") return if_statement();
    if (word == "for") return for_statement();
    if (word == "set") return set_statement();
    if (word == "macro") return macro();
    if (word == "break") return make(kBreak);
    if (word == "continue") return make(kContinue);
    if (word == "generation") return make(kCapture, {}, body_until("endgeneration"));
    if (word.starts_with("end") || word.starts_with("el")) throw invalid(word, " is out of place");
    throw Error(Code::kNotSupported, "the statement ", word, " is not supported");
  }

  Node if_statement() {
    Node node = make(kIf);
    do {
      add(node, tuple(&Parser::disjunction));
      add(node, body({"elif", "else", "endif"}));
    } while (accept("elif"));
    if (accept("else")) add(node, body({"endif"}));
    expect("endif");
    return node;
  }

  Node target() {
    if (accept("(")) {
      const Nested nested(nesting_);
      Node node = tuple(&Parser::target);
      expect(")");
      return node;
    }
    Node node = make(kName, name());
    return accept(".") ? make(kAttribute, name(), std::move(node)) : node;
  }

  Node for_statement() {
    Node node = make(kFor, {}, tuple(&Parser::target));
    expect("in");
    add(node, tuple(&Parser::disjunction));
    add(node, accept("if") ? expression() : Node());
    if (accept("recursive")) throw Error(Code::kNotSupported, "recursive loops are not supported");
    add(node, body({"else", "endfor"}));
    add(node, accept("else") ? body({"endfor"}) : make(kBlock));
    expect("endfor");
    return node;
  }

  Node set_statement() {
    Node node = make(kSet, {}, tuple(&Parser::target));
    add(node, accept("=") ? tuple(&Parser::expression) : make(kCapture, {}, body_until("endset")));
    return node;
  }

  Node macro() {
    Node node = make(kMacro, name(), {});
    expect("(");
    listed(")", [&] {
      std::string parameter = name();
      add(node, make(kKeyword, std::move(parameter), accept("=") ? expression() : Node()));
    });
    node.parts[0] = body_until("endmacro");
    return node;
  }

  void listed(std::string_view end, const std::function<void()>& item) {
    while (!accept(end)) {
      item();
      if (!sees({end})) expect(",");
    }
  }

  /// One item, or a list if commas follow.
  Node tuple(Node (Parser::*item)()) {
    Node first = (this->*item)();
    if (!sees({","})) return first;
    Node node = make(kList, {}, std::move(first));
    while (accept(",") && !sees({")", "in", "="}) && peek().kind != Token::Kind::kClose)
      add(node, (this->*item)());
    return node;
  }

  Node expression() {
    const Nested nested(nesting_);
    Node node = disjunction();
    while (accept("if")) {
      Node choice = make(kChoice, {}, disjunction());
      add(choice, std::move(node));
      add(choice, accept("else") ? expression() : Node());
      node = std::move(choice);
    }
    return node;
  }

  /// The operator that comes next, if it binds at least as tightly as `least`. Else its level is 0.
  std::pair<std::string, int> next_operator(int least) const {
    static const std::map<std::string, int> kLevels = {
        {"or", 1}, {"and", 2}, {"==", 4}, {"!=", 4},     {"<", 4}, {"<=", 4},
        {">", 4},  {">=", 4},  {"in", 4}, {"not in", 4}, {"+", 5}, {"-", 5},
        {"~", 6},  {"*", 7},   {"/", 7},  {"//", 7},     {"%", 7}, {"**", 8}};
    const auto found = kLevels.find(sees({"not"}) ? "not " + peek(1).text : peek().text);
    if (found == kLevels.end() || found->second < least) return {};
    return *found;
  }

  Node disjunction() { return operation(1); }

  Node with_operand(Node left, const std::string& word, int level) {
    Node node = make(kOperator, word, std::move(left));
    add(node, operation(level + 1));
    return node;
  }

  /// a < b < c is a < b and b < c. A large b is not copied, since such copies could nest.
  Node chained(Node before, const std::string& word, int level) {
    const Node& middle = (before.name == "and" ? before.parts[1] : before).parts[1];
    if (middle.depth > 1)
      throw Error(Code::kNotSupported, "chained comparisons of expressions are not supported");
    Node next = with_operand(middle, word, level);
    Node node = make(kOperator, "and", std::move(before));
    add(node, std::move(next));
    return node;
  }

  Node operation(int least) {
    constexpr int kNot = 3;
    constexpr int kComparison = 4;
    Node node;
    if (least <= kNot && accept("not")) {
      const Nested nested(nesting_);
      node = make(kOperator, "not", operation(kNot));
    } else {
      node = filtered(unary());
    }
    for (int previous = 0;;) {
      const auto [word, level] = next_operator(least);
      if (level == 0) return node;
      at_ += word == "not in" ? 2 : 1;
      node = level == kComparison && previous == kComparison
                 ? chained(std::move(node), word, level)
                 : with_operand(std::move(node), word, level);
      previous = level;
    }
  }

  Node unary() {
    if (!sees({"-", "+"})) return with_postfixes(primary());
    const Nested nested(nesting_);
    Node node = make(kOperator, tokens_[at_++].text, constant(0));
    add(node, unary());
    return node;
  }

  Node primary() {
    if (peek().kind == Token::Kind::kLiteral) {
      Datum value = tokens_[at_++].value;
      if (!value.is_text()) return constant(value);
      MarkedText text = value.marked();
      while (peek().kind == Token::Kind::kLiteral && peek().value.is_text())
        text.append(tokens_[at_++].value.marked());
      return constant(text);
    }
    if (accept("true") || accept("True")) return constant(true);
    if (accept("false") || accept("False")) return constant(false);
    if (accept("none") || accept("None")) return constant(nullptr);
    Node node = make(kList);
    if (accept("(")) {
      if (!sees({")"})) node = tuple(&Parser::expression);
      expect(")");
    } else if (accept("[")) {
      listed("]", [&] { add(node, expression()); });
    } else if (accept("{")) {
      node.kind = kObject;
      listed("}", [&] {
        add(node, expression());
        expect(":");
        add(node, expression());
      });
    } else {
      node = make(kName, name());
    }
    return node;
  }

  void add_arguments(Node& call) {
    listed(")", [&] {
      if (sees({"*", "**"})) throw Error(Code::kNotSupported, "arguments with * are not supported");
      if (!sees({"="}, 1)) return add(call, expression());
      std::string keyword = name();
      expect("=");
      add(call, make(kKeyword, std::move(keyword), expression()));
    });
  }

  Node subscript(Node object) {
    const auto bound = [&] { return sees({":", "]"}) ? Node() : expression(); };
    Node node = make(kIndex, {}, std::move(object));
    add(node, sees({":"}) ? Node() : expression());
    if (accept(":")) {
      node.kind = kSlice;
      add(node, bound());
      add(node, accept(":") ? bound() : Node());
    }
    expect("]");
    return node;
  }

  Node with_postfixes(Node node) {
    while (true) {
      if (accept("[")) {
        node = subscript(std::move(node));
      } else if (sees({"."}) && peek(1).kind == Token::Kind::kLiteral) {
        ++at_;
        node = make(kIndex, {}, std::move(node));
        add(node, primary());
      } else if (accept(".")) {
        node = make(kAttribute, name(), std::move(node));
      } else if (accept("(")) {
        if (node.kind != kName && node.kind != kAttribute)
          throw invalid("only a name or a method can be called");
        node.kind = node.kind == kName ? kFunction : kMethod;
        add_arguments(node);
      } else {
        return node;
      }
    }
  }

  Node filtered(Node node) {
    while (sees({"|", "is"})) {
      const bool is_test = tokens_[at_++].text == "is";
      const bool negated = is_test && accept("not");
      node = make(is_test ? kTest : kFilter, name(), std::move(node));
      const bool has_operand =
          peek().kind == Token::Kind::kLiteral || sees({"[", "{"}) ||
          (peek().kind == Token::Kind::kName && !sees({"and", "or", "else", "if", "is"}));
      if (accept("(")) {
        add_arguments(node);
      } else if (is_test && has_operand) {
        add(node, with_postfixes(primary()));
      }
      if (negated) node = make(kOperator, "not", std::move(node));
    }
    return node;
  }

  std::vector<Token> tokens_;
  size_t at_ = 0;
  int nesting_ = 0;
};

}  // namespace

Node parse(std::string_view source) {
  if (source.size() > kMostBytes)
    throw invalid("the chat template is past the limit of ", kMostBytes, " bytes");
  require_utf8_text(source);
  return Parser(source).run();
}

}  // namespace nntrainer::jinja
