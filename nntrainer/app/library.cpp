#include "app/answers.h"
#include "app/open.h"
#include "model/session/app_library.h"
#include "model/trained.h"

namespace nntrainer::app {
namespace {

MemoryPlan plan(const Model& given) {
  // A model that has planned to train keeps room for that from then on.
  Model model = given.resized(given.description());
  const Task task = main_task(model);
  MemoryPlan plan{.planned_bytes = model.memory(task, model.batch_size()).total(),
                  .smallest_budget_bytes = model.smallest_budget(task, model.batch_size())};
  for (const Parameter& parameter : model.network().parameters) {
    plan.parameters += parameter.shape.count();
    plan.trainable_parameters += parameter.trainable ? parameter.shape.count() : 0;
  }
  return plan;
}

}  // namespace
}  // namespace nntrainer::app

extern "C" const void* nntrainer_app() {
  static constexpr nntrainer::AppLibrary kCalls{nntrainer::app::open, nntrainer::app::answer,
                                                nntrainer::app::plan};
  return &kCalls;
}
