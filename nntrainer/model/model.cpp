#include "model/model.h"

#include <algorithm>
#include <list>
#include <optional>

#include "formats/current_form.h"
#include "model/programs.h"
#include "model/settings.h"
#include "model/state_store.h"
#include "runtime/executor.h"

namespace nntrainer {
namespace {

constexpr int kDefaultThreadLimit = 8;
constexpr int kThreadLimit = 256;
// A full and a short batch for each task, and room to spare.
constexpr size_t kPlansKept = 8;

Properties model_settings(const Description& description) {
  const Section* section = description.find("model");
  if (section == nullptr)
    throw invalid("there is no [model] section; add one").at(description.file);
  return {*section, model_keys()};
}

int thread_count(const Properties& settings) {
  if (!settings.has("threads")) return std::min(available_cores(), kDefaultThreadLimit);
  if (settings.integer("threads") > kThreadLimit)
    throw settings.error("threads", "is too many; use at most ", kThreadLimit);
  return static_cast<int>(settings.integer("threads"));
}

std::optional<Optimizer> find_optimizer(const Description& description) {
  const Section* optimizer = description.find("optimizer");
  const Section* scheduler = description.find("learningratescheduler");
  if (optimizer == nullptr && scheduler == nullptr) return std::nullopt;
  return Optimizer(optimizer != nullptr ? *optimizer : Section{"optimizer"}, scheduler);
}

/// Gives each symbol in the inputs' types the extent that the tensors have there.
Bindings bind_symbols(const Values& inputs, std::span<const Tensor> tensors) {
  Bindings bindings;
  for (size_t k = 0; k < inputs.size(); ++k) {
    const Shape& shape = tensors[k].shape();
    if (tensors[k].count() == 0 || shape.rank() != inputs[k].rank()) {
      throw invalid(inputs[k].made_by<Leaf>()->id(), " got ", shape, ", but takes ",
                    inputs[k].dims());
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (!inputs[k].dim(axis).is_constant())
        bindings.emplace_back(to_string(inputs[k].dim(axis)), shape[axis]);
    }
  }
  // The first tensor to give a symbol decides; the executor refuses those that disagree.
  std::stable_sort(bindings.begin(), bindings.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  bindings.erase(std::unique(bindings.begin(), bindings.end(),
                             [](const auto& a, const auto& b) { return a.first == b.first; }),
                 bindings.end());
  return bindings;
}

}  // namespace

class Model::Impl {
 public:
  Impl(Description source, const Checks& test_checks)
      : description(current_form(std::move(source))),
        settings(model_settings(description)),
        checks(test_checks),
        threads(thread_count(settings)),
        seed(settings.integer("seed")),
        optimizer(find_optimizer(description)),
        network(build_network(description, settings, Mode::kInference, !checks.plain_path)),
        states(seed) {
    for (const Parameter& parameter : network.parameters) {
      const BoundType type{parameter.dtype, parameter.shape};
      states.declare(parameter.name, type, parameter.initializer);
      for (const std::string& slot : slot_names(parameter)) states.declare(slot, type);
    }
  }

  struct Compiled {
    Task task;
    Plan plan;
    std::optional<Executor> executor{};
  };

  std::vector<std::string> slot_names(const Parameter& parameter) const {
    return optimizer && parameter.trainable ? optimizer->slot_names(parameter)
                                            : std::vector<std::string>();
  }

  Compiled& compiled(Task task, const Bindings& bindings) {
    const auto known = std::find_if(plans_.begin(), plans_.end(), [&](const Compiled& c) {
      return c.task == task && c.plan.schedule.bindings == bindings;
    });
    if (known != plans_.end()) return *known;
    plans_.push_front({task, compile(program(task), bindings, {threads, !checks.plain_path})});
    if (plans_.size() > kPlansKept) plans_.pop_back();
    return plans_.front();
  }

  std::span<const Tensor> run(Task task, const Batch& batch) {
    gather_inputs(task, batch);
    auto known = std::find_if(plans_.begin(), plans_.end(), [&](const Compiled& c) {
      return c.task == task && takes_inputs(c.plan.schedule);
    });
    Executor& executor = executor_for(
        known != plans_.end() ? *known
                              : compiled(task, bind_symbols(program(task).inputs, inputs_)));
    if (!pool_) pool_.emplace(threads);
    executor.profile_into(profile);
    executor.run(inputs_, *pool_);
    return executor.outputs();
  }

  Description description;
  Properties settings;
  Checks checks;
  int threads;
  uint64_t seed;
  std::optional<Optimizer> optimizer;
  Network network;
  StateStore states;
  int64_t step = 0;
  std::span<double> profile;

 private:
  const Program& program(Task task) {
    std::optional<Program>& program = programs_[static_cast<size_t>(task)];
    if (program) return *program;
    try {
      if (task == Task::kPredict) return program.emplace(prediction_program(network));
      if (task == Task::kEvaluate) return program.emplace(evaluation_program(network));
      if (!optimizer)
        throw invalid("the model has no optimizer; add an [optimizer] section to train it");
      training_network_ = build_network(description, settings, Mode::kTraining, !checks.plain_path);
      return program.emplace(training_program(training_network_, *optimizer));
    } catch (const Error& error) {
      throw error.at(description.file);
    }
  }

  void gather_inputs(Task task, const Batch& batch) {
    program(task);
    if (batch.inputs.size() != network.inputs.size() ||
        (task != Task::kPredict && batch.labels.size() != network.labels.size())) {
      throw invalid("a batch has ", batch.inputs.size(), " inputs and ", batch.labels.size(),
                    " labels, but the model takes ", network.inputs.size(), " and ",
                    network.labels.size());
    }
    inputs_.assign(batch.inputs.begin(), batch.inputs.end());
    if (task != Task::kPredict)
      inputs_.insert(inputs_.end(), batch.labels.begin(), batch.labels.end());
    if (task != Task::kTrain) return;
    *random_key_.data<uint64_t>() = Random(seed).fork("step").bits(step);
    optimizer->write_scalars(step, scalars_.data());
    inputs_.insert(inputs_.end(), {random_key_, scalars_});
  }

  bool takes_inputs(const Schedule& schedule) const {
    for (size_t k = 0; k < inputs_.size(); ++k) {
      if (inputs_[k].shape() != schedule.values[schedule.inputs[k]].type.shape) return false;
    }
    return true;
  }

  Executor& executor_for(Compiled& compiled) {
    if (compiled.executor) return *compiled.executor;
    if (arena_.empty() || arena_.count() < compiled.plan.arena_bytes) {
      // The old arena goes first, so that the two are never held together.
      for (Compiled& other : plans_) other.executor.reset();
      arena_ = {};
      arena_ = Tensor::uninitialized({compiled.plan.arena_bytes}, DType::kU8);
    }
    compiled.executor.emplace(
        compiled.plan, arena_,
        [&](const std::string& name, const BoundType&) { return states.get(name); });
    if (checks.poison) compiled.executor->poison_dead_memory();
    return *compiled.executor;
  }

  Network training_network_;
  std::array<std::optional<Program>, 3> programs_;
  std::list<Compiled> plans_;
  Tensor arena_;
  std::optional<ThreadPool> pool_;
  std::vector<Tensor> inputs_;
  Tensor random_key_ = Tensor::zeros({}, DType::kU64);
  Tensor scalars_ = Tensor::zeros({Optimizer::kScalarCount});
};

Model::Model(Description description, const Checks& checks)
    : impl_(std::make_unique<Impl>(std::move(description), checks)) {}
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

const Description& Model::description() const { return impl_->description; }
const Properties& Model::settings() const { return impl_->settings; }
const Network& Model::network() const { return impl_->network; }
const Optimizer* Model::optimizer() const {
  return impl_->optimizer ? &*impl_->optimizer : nullptr;
}
int Model::threads() const { return impl_->threads; }
const Tensor& Model::tensor(const std::string& name) { return impl_->states.get(name); }
const Tensor& Model::tensor_to_fill(const std::string& name) {
  return impl_->states.get_to_fill(name);
}
int64_t Model::step() const { return impl_->step; }
void Model::set_step(int64_t step) { impl_->step = step; }

void Model::reset_optimizer() {
  for (const Parameter& parameter : network().parameters) {
    for (const std::string& slot : impl_->slot_names(parameter)) impl_->states.reset(slot);
  }
  set_step(0);
}

float Model::train_step(const Batch& batch) {
  const float loss = *impl_->run(Task::kTrain, batch).front().data();
  ++impl_->step;
  return loss;
}

Evaluation Model::evaluate(const Batch& batch) {
  const std::span<const Tensor> results = impl_->run(Task::kEvaluate, batch);
  return {*results.back().data(), results.first(results.size() - 1)};
}

std::span<const Tensor> Model::predict(const Batch& batch) {
  return impl_->run(Task::kPredict, batch);
}

const Plan& Model::plan(Task task, int64_t batch_size) {
  return impl_->compiled(task, {{std::string(kBatchSymbol), batch_size}}).plan;
}

void Model::profile_into(std::span<double> seconds) { impl_->profile = seconds; }

}  // namespace nntrainer
