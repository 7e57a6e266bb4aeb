#include "language/samples/chat_format.h"

#include <algorithm>
#include <utility>

#include "text/jinja/render.h"

namespace nntrainer::language {
namespace {

// While a template renders, message k has the mark k + 1.
constexpr size_t kMostMessages = 10'000;
constexpr Mark kToolsMark = kMostMessages + 1;

bool is_scored(const Conversation& conversation, size_t index) {
  const Datum& message = conversation.messages[index];
  return index >= conversation.first_scored && message["role"] == "assistant" &&
         message["weight"] != 0;
}

/// With the marks that a tokenizer takes.
MarkedText guarded(MarkedText text) {
  for (Mark& mark : text.marks) mark = mark != 0 ? kOnlyText : 0;
  return text;
}

}  // namespace

Datum message(const std::string& role, const std::string& content) {
  return Datum::Members{{"role", role}, {"content", content}};
}

std::string known_role(const std::string& name) {
  static const std::map<std::string, const char*> kRoles = {
      {"system", "system"},   {"developer", "system"},    {"user", "user"},
      {"human", "user"},      {"assistant", "assistant"}, {"gpt", "assistant"},
      {"model", "assistant"}, {"bot", "assistant"},       {"tool", "tool"},
      {"function", "tool"},   {"ipython", "tool"},        {"observation", "tool"}};
  const auto found = kRoles.find(lower_case(trim(name)));
  if (found != kRoles.end()) return found->second;
  throw invalid("the role \"", name.substr(0, 60),
                "\" is not known; use system, user, assistant or tool");
}

TextFiles ChatFormat::read_text(const ModelFiles& model) {
  try {
    return model.read_text();
  } catch (const Error& error) {
    throw error.at(model.path);
  }
}

ChatFormat::ChatFormat(const ModelFiles& model, TextFiles text)
    : path_(model.path), settings_(text.settings) {
  try {
    tokenizer_ = std::make_unique<Tokenizer>(std::move(text.tokenizer));
  } catch (const Error& error) {
    throw error.at(model.gguf ? path_ : model.find("tokenizer.json")->name());
  }
  for (const char* key : {"bos_token", "eos_token"}) {
    const Datum id = model.config_json[cat(key, "_id")];
    if (!settings_[key].is_given() && id.is(Datum::Kind::kInteger))
      settings_ = settings_.with(key, tokenizer_->token(static_cast<int32_t>(id.integer())));
  }
  if (settings_["eos_token"].is_true())
    add_stop_token(tokenizer_->find(settings_["eos_token"].text()));
  if (has_template()) study_template();
  for (const int32_t id : text.stop_tokens) add_stop_token(id);
}

void ChatFormat::add_stop_token(int32_t id) {
  if (tokenizer_->token(id).empty() || std::ranges::count(stop_tokens_, id) > 0) return;
  stop_tokens_.push_back(id);
  tokenizer_->reserve(id);
}

void ChatFormat::study_template() {
  try {
    template_ = jinja::parse(settings_["chat_template"].text());
    const Conversation question{{message("user", "a")}};
    const MarkedText open = render(question, true, 0);
    heading_.assign(std::ranges::mismatch(open.bytes, render(question, false, 0).bytes).in1,
                    open.bytes.end());
    // The added tokens that a template writes structure the chat, whatever the tokenizer calls
    // them.
    const MarkedText whole = render({{message("user", "a"), message("assistant", "b")}}, false, 0);
    bool has_ended = false;
    tokenizer_->finder().split(whole, [&](size_t first, size_t /*end*/, const AddedToken* token) {
      if (token == nullptr || trim(token->content).empty()) return;
      if (first < whole.marks.find(1)) tokenizer_->reserve(token->id);
      if (first > whole.marks.rfind(2) && !std::exchange(has_ended, true))
        add_stop_token(token->id);
    });
  } catch (const Error& error) {
    // One that only dislikes these messages may take others.
    if (!template_) template_fault_ = error.at(path_);
  }
}

MarkedText ChatFormat::render(const Conversation& conversation, bool opens_answer,
                              std::time_t now) const {
  if (template_fault_) throw Error(*template_fault_);
  if (!has_template()) {
    throw invalid(
        "the model has no chat template; use its instruction-tuned form, put a "
        "chat_template.jinja ",
        "in its folder, or give text, or a prompt and a completion");
  }
  if (conversation.messages.size() > kMostMessages)
    throw invalid("a chat has over ", kMostMessages, " messages");
  Datum::List messages;
  for (const Datum& each : conversation.messages) {
    // Templates build special tokens from roles, which are known words.
    messages.push_back(
        each.marked_as(static_cast<Mark>(messages.size() + 1)).with("role", each["role"]));
  }
  return jinja::render(template_,
                       settings_.with("chat_template", {})
                           .with("messages", messages)
                           .with("documents", nullptr)
                           .with("tools", conversation.tools.marked_as(kToolsMark))
                           .with("add_generation_prompt", opens_answer),
                       now);
}

/// The first stop token in a stretch of the template's own text.
std::optional<std::pair<size_t, size_t>> ChatFormat::find_stop(const MarkedText& text, size_t first,
                                                               size_t end) const {
  std::optional<std::pair<size_t, size_t>> found;
  const std::string_view stretch = std::string_view(text.bytes).substr(first, end - first);
  for (const int32_t id : stop_tokens_) {
    const size_t at = stretch.find(tokenizer_->token(id));
    if (at != std::string_view::npos && (!found || first + at < found->first))
      found = {first + at, first + at + tokenizer_->token(id).size()};
  }
  return found;
}

Tokens ChatFormat::encode_sample(const Conversation& conversation, std::time_t now) const {
  const MarkedText text = render(conversation, false, now);
  struct Extent {
    size_t first = std::string::npos;
    size_t end = 0;
  };
  std::map<size_t, Extent> extents;  // of the messages that have text, by their index
  for (size_t first = 0, end = 0; first < text.size(); first = end) {
    end = std::min(text.marks.find_first_not_of(text.marks[first], first), text.size());
    if (text.marks[first] == 0) continue;
    Extent& extent = extents[text.marks[first] - 1];
    extent = {std::min(extent.first, first), end};
  }
  const auto own_text_end = [&](size_t at) {
    return std::min(text.marks.find_first_not_of(Mark{0}, at), text.size());
  };
  MarkedText marked = guarded(text);
  size_t done = 0;  // the end of the messages so far
  for (size_t index = 0; index < conversation.messages.size(); ++index) {
    const auto own = extents.find(index);
    const bool is_empty = own == extents.end();
    if (conversation.messages[index]["role"] != "assistant") {
      if (!is_empty) done = std::max(done, own->second.end);
      continue;
    }
    size_t first = is_empty ? own_text_end(done) : own->second.first;
    const std::string_view before =
        std::string_view(text.bytes).substr(done, std::max(first, done) - done);
    const size_t heading = heading_.empty() ? std::string::npos
                           : is_empty       ? before.find(heading_)
                                            : before.rfind(heading_);
    const bool has_heading = heading != std::string::npos && own_text_end(done + heading) >= first;
    if (has_heading) first = done + heading + heading_.size();
    size_t end = !is_empty ? own->second.end : has_heading ? first : done;
    if (const auto stop = find_stop(text, end, own_text_end(end))) {
      if (is_empty && !has_heading) first = stop->first;
      end = stop->second;
    }
    done = std::max(done, end);
    for (size_t at = first; at < end && is_scored(conversation, index); ++at)
      marked.marks[at] |= kScored;
  }
  return tokenizer_->encode(marked);
}

Tokens ChatFormat::encode_prompt(const Conversation& conversation, std::time_t now) const {
  return tokenizer_->encode(guarded(render(conversation, true, now)));
}

Tokens ChatFormat::encode_text(const MarkedText& text, bool ends) const {
  Tokens tokens = tokenizer_->encode(text);
  const std::vector<int32_t>& prefix = tokenizer_->prefix();
  if (!prefix.empty() && (tokens.empty() || tokens.front().id != prefix.front())) {
    for (size_t k = 0; k < prefix.size(); ++k) tokens.insert(tokens.begin() + k, {prefix[k], 0});
  }
  if (!ends) return tokens;
  std::vector<int32_t> suffix = tokenizer_->suffix();
  if (suffix.empty() && !stop_tokens_.empty()) suffix = {stop_tokens_.front()};
  if (!suffix.empty() && (tokens.empty() || tokens.back().id != suffix.back())) {
    for (const int32_t id : suffix) tokens.push_back({id, kScored});
  }
  return tokens;
}

}  // namespace nntrainer::language
