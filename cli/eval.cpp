#include <cmath>

#include "base/json.h"
#include "command.h"
#include "data/samples/class_names.h"
#include "layers/activation.h"
#include "layers/types/backbone.h"
#include "model/session/session.h"
#include "output.h"

namespace nntrainer::cli {
namespace {

// A larger matrix is unreadable on a terminal, and a much larger one too big to print at all.
constexpr size_t kMostClassesShown = 30;
constexpr size_t kMostClassesInJson = 1000;

std::vector<std::vector<int64_t>> confusion_matrix(const Scores& scores,
                                                   const std::vector<ClassScore>& classes) {
  std::vector<std::vector<int64_t>> matrix;
  for (const ClassScore& label : classes) {
    std::vector<int64_t>& row = matrix.emplace_back();
    for (const ClassScore& prediction : classes) {
      const auto found = scores.confusion.find({label.index, prediction.index});
      row.push_back(found != scores.confusion.end() ? found->second : 0);
    }
  }
  return matrix;
}

/// Those that apply.
std::vector<std::pair<const char*, double>> other_scores(const Scores& scores) {
  std::vector<std::pair<const char*, double>> all = {
      {"mae", scores.mae}, {"rmse", scores.rmse},         {"r2", scores.r2},
      {"f1", scores.f1},   {"macro_f1", scores.macro_f1}, {"rejected", scores.rejected}};
  std::erase_if(all, [](const auto& score) { return std::isnan(score.second); });
  return all;
}

void print_json(const Scores& scores) {
  const std::vector<ClassScore> classes = scores.by_class();
  std::vector<JsonObject> objects;
  objects.reserve(classes.size());
  for (const ClassScore& score : classes) {
    objects.push_back(JsonObject()
                          .add("name", class_name(scores.names, score.index))
                          .add("samples", score.samples)
                          .add("predicted", score.predicted)
                          .add("correct", score.correct));
  }
  JsonObject line;
  line.add("samples", scores.samples).add("loss", scores.loss).add("accuracy", scores.accuracy);
  for (const auto& [name, value] : other_scores(scores)) line.add(name, value);
  if (!classes.empty()) line.add("classes", objects);
  if (!classes.empty() && classes.size() <= kMostClassesInJson)
    line.add("confusion", confusion_matrix(scores, classes));
  print(line);
}

void print_classes(const Scores& scores) {
  const auto share = [](int64_t part, int64_t whole) {
    return whole == 0 ? "-" : percent(static_cast<double>(part) / static_cast<double>(whole));
  };
  const std::vector<ClassScore> classes = scores.by_class();
  Rows rows = {{"class", "samples", "recall", "precision"}};
  for (const ClassScore& score : classes) {
    rows.push_back({class_name(scores.names, score.index), cat(score.samples),
                    share(score.correct, score.samples), share(score.correct, score.predicted)});
  }
  print("");
  print_table(rows);
  if (classes.size() > kMostClassesShown) return;

  const std::vector<std::vector<int64_t>> counts = confusion_matrix(scores, classes);
  Rows matrix = {{""}};
  for (size_t k = 0; k < classes.size(); ++k) {
    matrix.front().push_back(rows[k + 1].front());
    matrix.push_back({rows[k + 1].front()});
    for (const int64_t count : counts[k]) matrix.back().push_back(cat(count));
  }
  print("\nconfusion matrix: a row for each label, a column for each prediction");
  print_table(matrix);
}

void print_perplexity(const Scores& scores, bool json) {
  const double perplexity = std::exp(scores.loss);
  if (json)
    return print(JsonObject()
                     .add("samples", scores.samples)
                     .add("tokens", scores.tokens)
                     .add("loss", scores.loss)
                     .add("perplexity", perplexity));
  print(scores.samples, " samples  ", scores.tokens, " scored tokens  loss ", brief(scores.loss),
        "  perplexity ", brief(perplexity));
}

/// For a model that is nothing but a backbone: cross-entropy, for which outputs count as logits
/// unless they are probabilities already, or the squared error for a single output.
void add_default_loss(Description& description) {
  if (description.section("model").find("loss") != nullptr) return;
  const Model model(description);
  const Value y = model.network().outputs.front().value;
  const bool gives_probabilities = logits_of("softmax", y) || logits_of("sigmoid", y);
  const bool is_single = y.rank() < 2 || y.dim(-1) == 1;
  description.section("model").set("loss", gives_probabilities || !is_single ? "cross" : "mse");
  if (!gives_probabilities && !is_single)
    description.section("backbone").set("activation", "softmax");
}

int eval(const Arguments& arguments) {
  Description description = describe(arguments);
  if (is_imported(backbone_type(arguments.model))) add_default_loss(description);
  Session session(std::move(description), Use::kEvaluate);
  session.plan_ahead(Task::kEvaluate);
  session.load_result();
  const DatasetPtr samples = open_test_samples(session, Use::kEvaluate);
  const Scores scores = *session.evaluate(*samples);
  if (session.model().network().language) {
    print_perplexity(scores, arguments.has("--json"));
    return kDone;
  }
  if (arguments.has("--json")) {
    print_json(scores);
    return kDone;
  }
  std::string others;
  for (const auto& [name, value] : other_scores(scores))
    others += cat("  ", name, " ", brief(value));
  print(scores.samples, " samples  loss ", brief(scores.loss),
        scores.classifies ? cat("  accuracy ", percent(scores.accuracy)) : "", others);
  if (!scores.confusion.empty()) print_classes(scores);
  return kDone;
}

}  // namespace

Command eval_command() {
  return {"eval",
          "Scores a model: loss, accuracy, each class and the confusion matrix, or perplexity",
          data_options("test_set") + text_options() + weight_options(), eval};
}

}  // namespace nntrainer::cli
