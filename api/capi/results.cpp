// Scores, answers and plans as C takes them.

#include <nntrainer-extensions.h>

#include <cmath>

#include "data/samples/class_names.h"
#include "handles.h"
#include "samples.h"

namespace nntrainer::capi {
namespace {

nntrainer_score_s score_of(const Scores& scores) {
  return {scores.samples, scores.loss, scores.classifies ? scores.accuracy : NAN};
}

// Each of these holds what its base points to.

struct HeldMetrics : nntrainer_metrics_s {
  explicit HeldMetrics(const Scores& scores) : nntrainer_metrics_s() {
    names.reserve(2 * scores.confusion.size());  // so that none moves
    for (const auto& [pair, times] : scores.confusion) {
      pairs.push_back({names.emplace_back(class_name(scores.names, pair.first)).c_str(),
                       names.emplace_back(class_name(scores.names, pair.second)).c_str(), times});
    }
    static_cast<nntrainer_metrics_s&>(*this) = {
        score_of(scores), scores.tokens,   scores.mae,      scores.rmse,  scores.r2,
        scores.f1,        scores.macro_f1, scores.rejected, pairs.data(), pairs.size()};
  }

  std::vector<std::string> names;
  std::vector<nntrainer_confusion_s> pairs;
};

struct HeldAnswers : nntrainer_answers_s {
  explicit HeldAnswers(Answers given) : nntrainer_answers_s(), held(std::move(given)) {
    for (const Tensor& output : held.outputs) {
      arrays.push_back({output.data(), static_cast<size_t>(output.count()), NNTRAINER_FLOAT32,
                        output.shape().rank(), output.shape().begin()});
    }
    for (const std::vector<std::string>* list : {&held.classes, &held.sources}) {
      for (const std::string& text : *list) texts.push_back(text.empty() ? nullptr : text.c_str());
    }
    static_cast<nntrainer_answers_s&>(*this) = {
        static_cast<size_t>(held.count), arrays.data(), arrays.size(),
        held.classes.empty() ? nullptr : texts.data(),
        held.sources.empty() ? nullptr : texts.data() + held.classes.size()};
  }

  Answers held;
  std::vector<nntrainer_array_s> arrays;
  std::vector<const char*> texts;
};

}  // namespace
}  // namespace nntrainer::capi

using namespace nntrainer::capi;

int nntrainer_model_evaluate(ml_train_model_h model, const nntrainer_samples_s* samples,
                             nntrainer_score_s* score) {
  return with_model(model, [&](ml::train::Model& self) {
    required(score, "score");
    *score = score_of(self.evaluate(dataset_or_null(samples).get()));
  });
}

int nntrainer_model_measure(ml_train_model_h model, const nntrainer_samples_s* samples,
                            const nntrainer_metrics_s** metrics) {
  return with_model(model, [&](ml::train::Model& self) {
    required(metrics, "metrics");
    *metrics = new HeldMetrics(self.evaluate(dataset_or_null(samples).get()));
  });
}

void nntrainer_metrics_destroy(const nntrainer_metrics_s* metrics) {
  delete static_cast<const HeldMetrics*>(metrics);
}

int nntrainer_model_answer(ml_train_model_h model, const nntrainer_samples_s* samples,
                           const nntrainer_answers_s** answers) {
  return with_model(model, [&](ml::train::Model& self) {
    required(answers, "answers");
    *answers = new HeldAnswers(self.answer(*dataset_of(samples, false)));
  });
}

void nntrainer_answers_destroy(const nntrainer_answers_s* answers) {
  delete static_cast<const HeldAnswers*>(answers);
}

int nntrainer_model_plan(ml_train_model_h model, nntrainer_plan_s* plan) {
  return with_model(model, [&](ml::train::Model& self) {
    required(plan, "plan");
    const auto [parameters, trainable, planned, smallest] = self.plan();
    *plan = {parameters, trainable, planned, smallest};
  });
}
