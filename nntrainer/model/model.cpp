#include "model/model.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "base/system/optional_library.h"
#include "graph/leaf.h"
#include "model/derivations.h"
#include "model/inference.h"
#include "model/language_model.h"
#include "model/plan_cache.h"
#include "model/programs.h"
#include "model/shared_model.h"

namespace nntrainer {
namespace {

// A full and a short batch, to train and to validate. A language model also has its update.
constexpr size_t kPlansOfARun = 4;

void require_same_parameters(const Network& before, const Network& after) {
  std::map<std::string, BoundType> types;
  for (const Parameter& parameter : before.parameters)
    types.emplace(parameter.name, BoundType{parameter.dtype, parameter.shape});
  for (const Parameter& parameter : after.parameters) {
    const auto found = types.find(parameter.name);
    if (found == types.end() || found->second != BoundType{parameter.dtype, parameter.shape}) {
      throw invalid("the change would add or reshape the tensor ", parameter.name,
                    "; make a new model");
    }
    types.erase(found);
  }
  if (!types.empty())
    throw invalid("the change would remove the tensor ", types.begin()->first,
                  "; make a new model");
}

void require_batch_statistics(const Network& network, const Bindings& bindings) {
  const std::optional<BatchStatistics>& fewest = network.batch_statistics;
  if (!fewest || fewest->values * Dim::symbol(kBatchSymbol).bind(bindings) > 1) return;
  throw invalid("a batch of one sample gives each channel one value, which normalises to 0; use ",
                "a batch_size of 2 or more, layer_normalization, or trainable = false")
      .at(fewest->place);
}

}  // namespace

class Model::Impl {
 public:
  Impl(std::shared_ptr<SharedModel> common, NetworkBuilder build)
      : shared(std::move(common)), network(build(Mode::kInference)), builder(std::move(build)) {}

  static std::unique_ptr<Impl> create(Description description, const Checks& checks) {
    const auto shared = std::make_shared<SharedModel>(std::move(description), checks);
    auto impl = std::make_unique<Impl>(shared, [&model = *shared](Mode mode) {
      return model.build(mode, !model.checks.plain_path);
    });
    shared->declare(impl->network);
    return impl;
  }

  Bindings bindings_for(int64_t batch_size) const {
    std::map<std::string, int64_t> extents = {{std::string(kBatchSymbol), batch_size}};
    extents.insert(shared->expected_extents.begin(), shared->expected_extents.end());
    extents.insert(network.typical_extents.begin(), network.typical_extents.end());
    // So that the plan serves the next call too, whose samples have other lengths.
    for (auto& [symbol, extent] : extents) {
      if (trims && !shared->bounded && symbol != kBatchSymbol)
        extent = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent)));
    }
    if (!network.language) return {extents.begin(), extents.end()};
    const int64_t length = extents[kLengthSymbol];
    return TokenParts::capacity(std::max(batch_size, shared->settings.integer("batch_size")),
                                length, length > TokenParts::kTokens);
  }

  /// What is held beside the arena.
  MemoryUse held(Task task, const Bindings& bindings, bool trains) {
    int64_t batch_bytes = 0;
    for (const Value x : program(task).inputs)
      batch_bytes += BoundType{x.dtype(), bind_dims(x.dims(), bindings)}.bytes();
    return shared->held(trains, batch_bytes);
  }

  int64_t smallest_budget(Task task, const Bindings& bindings) {
    const bool trains = shared->trains || task == Task::kTrain;
    const auto smallest = [&](Task each, int64_t at_least) {
      const PlanCache::Entry* known = shared->bounded ? nullptr : plans_.find(each, bindings);
      const bool is_fastest = is_usable(known, std::numeric_limits<int64_t>::max(), true);
      const int64_t others = held(each, bindings, trains).total();
      const int64_t bytes =
          residence(program(each), bindings)
              .smallest(at_least - others, is_fastest ? std::optional(known->bytes) : std::nullopt);
      return std::max(at_least, round_up(others + bytes, 1024));
    };
    const int64_t bytes = smallest(task, 0);
    return task == Task::kTrain ? smallest(Task::kEvaluate, bytes) : bytes;
  }

  PlanCache::Entry& planned(Task task, const Bindings& bindings) {
    if (task == Task::kTrain) require_batch_statistics(network, bindings);
    const bool trains = shared->trains || task == Task::kTrain;
    const MemoryUse use = held(task, bindings, trains);
    PlanCache::Entry* entry = plans_.find(task, bindings);
    if (!is_usable(entry, shared->budget.arena_limit(use), trains)) {
      // Under a budget, planning has the arena's room to work in, and leaves nothing behind.
      shared->give_up_arena();
      const int64_t limit = shared->budget.arena_limit(use);
      std::optional<ResidentPlan> plan =
          trains ? std::nullopt : packed_plan(program(task), bindings, limit);
      const bool is_packed_ahead = plan.has_value();
      if (!plan) plan = residence(program(task), bindings).within(limit);
      if (!plan) throw shared->budget.refusal(smallest_budget(task, bindings));
      entry = &plans_.add(task, program(task), bindings, std::move(*plan),
                          (shared->bounded ? 1 : 2) * kPlansOfARun + (network.language ? 1 : 0));
      entry->is_packed_ahead = is_packed_ahead;
      entry->plan_generation = shared->plan_generation;
      shared->give_up_arena();
    }
    if (trains && std::exchange(shared->is_packed_ahead, false)) shared->derived.clear();
    shared->trains = trains;
    return *entry;
  }

  /// `capacity` is empty, or extents to plan for that are no less than the batch's.
  std::span<const Tensor> run(Task task, const Batch& batch, const Bindings& capacity = {}) {
    memo.reset();
    shared->states.require_intact();
    shared->require_files_unchanged();
    gather_inputs(task, batch);
    const bool trains = shared->trains || task == Task::kTrain;
    int64_t batch_bytes = 0;
    for (const Tensor& x : inputs_) batch_bytes += static_cast<int64_t>(x.bytes());
    const auto limit = [&] {
      return shared->budget.arena_limit(shared->held(trains, batch_bytes));
    };
    PlanCache::Entry* entry = plans_.find(task, inputs_);
    if (!is_usable(entry, limit(), trains)) {
      entry = capacity.empty() ? nullptr : &planned(task, capacity);
      if (entry == nullptr || !entry->shrink_to(program(task), inputs_)) {
        entry = &planned(task, bind_symbols(program(task).inputs, inputs_));
        // It may be the plan of another capacity, and have been shrunk.
        if (!capacity.empty()) entry->shrink_to(program(task), inputs_);
      }
    }
    shared->tie_to_memory(*entry, limit());
    if (!shared->pool) shared->pool.emplace(shared->threads);
    bool changed_state = false;
    try {
      const std::span<const Tensor> results = entry->runner->run(
          inputs_, *shared->pool, {0, shared->profile, shared->checks.poison, &changed_state});
      shared->require_files_unchanged();
      return results;
    } catch (...) {
      if (changed_state && (!network.language || task != Task::kTrain)) spoil_what_trains();
      throw;
    }
  }

  /// Trimmed batches differ in length, and all run on the plan for the longest.
  std::span<const Tensor> run_whole(Task task, const Batch& batch) {
    if (!trims || batch.inputs.empty() || batch.inputs[0].count() == 0) return run(task, batch);
    return run(task, batch, bindings_for(batch.inputs[0].shape()[0]));
  }

  /// A language model's loss, and in training its step.
  float run_in_parts(Task task, const Batch& batch) {
    program(task);
    tokens = parts_.start(batch, network.language->vocabulary_size());
    for (const Parameter& parameter : network.parameters) {
      if (task == Task::kTrain && parameter.trainable)
        shared->states.reset(gradient_name(parameter));
    }
    const Shape& shape = batch.inputs[0].shape();
    const int64_t samples = std::max(shape[0], shared->settings.integer("batch_size"));
    double loss = 0;
    while (const Batch* part = parts_.next()) {
      const double share =
          static_cast<double>(part->labels[0].count()) / static_cast<double>(tokens.scored);
      *share_.data() = static_cast<float>(share);
      const bool is_long = part->inputs[0].count() > TokenParts::kTokens;
      loss +=
          share * *run(task, *part, TokenParts::capacity(samples, shape[1], is_long)).back().data();
    }
    if (task == Task::kTrain && tokens.scored > 0) run(Task::kUpdate, {});
    return static_cast<float>(loss);
  }

  /// A tensor must not be allocated where no task could run.
  void require_room_for(const std::string& name) {
    const bool starts_training = !shared->trains && shared->states.is_slot(name);
    if (shared->budget.arena_limit(shared->held(shared->trains || starts_training)) < 0) {
      const Task task = shared->optimizer && network.loss ? Task::kTrain : Task::kPredict;
      throw shared->budget.refusal(
          smallest_budget(task, bindings_for(shared->settings.integer("batch_size"))));
    }
    if (starts_training) shared->give_up_arena();
    shared->trains |= starts_training;
  }

  void keep_in_memory(std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string& name) { return !shared->states.on_file(name); });
    if (names.empty()) return;
    const auto keep = [&](bool kept) {
      for (const std::string& name : names) shared->states.keep_in_memory(name, kept);
      ++shared->plan_generation;
    };
    memo.reset();
    shared->derived.clear();
    shared->give_up_arena();
    keep(true);
    try {
      require_room_for(names.front());
    } catch (...) {
      keep(false);
      throw;
    }
  }

  std::shared_ptr<SharedModel> shared;
  Network network;
  NetworkBuilder builder;
  bool trims = network.can_trim();
  TokenCounts tokens;
  std::shared_ptr<void> memo;

 private:
  /// A model that trains changes its weights, or needs them as they are and would hold them twice.
  bool is_usable(const PlanCache::Entry* entry, int64_t limit, bool trains) const {
    return entry != nullptr && entry->bytes <= limit && !(trains && entry->is_packed_ahead) &&
           entry->plan_generation == shared->plan_generation;
  }

  Residence residence(const Program& program, const Bindings& bindings,
                      void (*last_pass)(Schedule&) = nullptr) const {
    return {program,
            bindings,
            {.threads = shared->threads,
             .optimize = !shared->checks.plain_path,
             .mixed = shared->mixed,
             .last_pass = last_pass},
            recipes_,
            shared->states};
  }

  /// Nothing unless packing ahead pays and the budget has room for it. Other plans pack a block of
  /// a matrix at a time, in every run.
  std::optional<ResidentPlan> packed_plan(const Program& plain, const Bindings& bindings,
                                          int64_t limit) {
    if (shared->checks.plain_path || shared->mixed != nullptr) return std::nullopt;
    Recipes packs;
    const Program packed = with_packed_weights(plain, network, bindings, shared->lent, packs);
    if (packs.empty() || bytes_of(packs) >= limit) return std::nullopt;
    recipes_.merge(packs);
    ResidentPlan plan =
        residence(packed, bindings, optional_library<InferenceLibrary>().last_pass).fastest();
    return plan.bytes <= limit ? std::optional(std::move(plan)) : std::nullopt;
  }

  void spoil_what_trains() {
    shared->reset_optimizer(network);
    for (const Parameter& parameter : training_network_.parameters) {
      if (parameter.trainable ||
          std::ranges::count(training_network_.updates, parameter.value, &Update::state) > 0)
        shared->states.spoil(parameter.name);
    }
  }

  const Program& program(Task task) {
    std::optional<Program>& program = programs_[static_cast<size_t>(task)];
    if (program) return *program;
    // Those that deriving adds take the place of others, which no plan then has.
    int replacing_nodes = 0;
    const Derive derive = [&](const Network& of, const Values& roots) {
      const int before = of.graph->size();
      Values derived = with_derived_states(roots, of, shared->settings, recipes_);
      replacing_nodes = of.graph->size() - before;
      return derived;
    };
    try {
      if (task == Task::kPredict && network.language)
        throw invalid("a language model does not predict; use generate, or eval for its loss");
      if (task == Task::kPredict) return program.emplace(prediction_program(network, derive));
      if (task == Task::kEvaluate) return program.emplace(evaluation_program(network, derive));
      if (!shared->optimizer)
        throw invalid("the model has no optimizer; add an [optimizer] section to train it");
      training_network_ = builder(Mode::kTraining);
      program = network.language ? accumulating_program(training_network_, derive)
                                 : training_program(training_network_, *shared->optimizer, derive);
      if (network.language)
        programs_[static_cast<size_t>(Task::kUpdate)] =
            update_program(training_network_, *shared->optimizer);
      shared->count_training_nodes(training_network_.graph->size() - replacing_nodes);
      return *program;
    } catch (const Error& error) {
      throw error.at(shared->description.file);
    }
  }

  void gather_inputs(Task task, const Batch& batch) {
    program(task);
    if (task == Task::kUpdate) {
      shared->optimizer->write_scalars(shared->step, scalars_.data());
      return inputs_.assign(1, scalars_);
    }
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
    if (network.language) return inputs_.push_back(share_);
    *random_key_.data<uint64_t>() = Random(shared->seed).fork("step").bits(shared->step);
    shared->optimizer->write_scalars(shared->step, scalars_.data());
    inputs_.insert(inputs_.end(), {random_key_, scalars_});
  }

  Network training_network_;
  std::array<std::optional<Program>, 4> programs_;
  Recipes recipes_;  // of the derived states that any of them reads
  PlanCache plans_;
  TokenParts parts_;
  std::vector<Tensor> inputs_;
  Tensor share_ = Tensor::zeros({});
  Tensor random_key_ = Tensor::zeros({}, DType::kU64);
  Tensor scalars_ = Tensor::zeros({Optimizer::kScalarCount});
};

Model::Model(Description description, const Checks& checks)
    : impl_(Impl::create(std::move(description), checks)) {}
Model::Model(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

const Description& Model::description() const { return impl_->shared->description; }
const Properties& Model::settings() const { return impl_->shared->settings; }
const Network& Model::network() const { return impl_->network; }
Network Model::build(Mode mode, bool simplify) const {
  return impl_->shared->build(mode, simplify);
}
int Model::threads() const { return impl_->shared->threads; }
int64_t Model::step() const { return impl_->shared->step; }
void Model::set_step(int64_t step) { impl_->shared->step = step; }
void Model::profile_into(Profile* profile) { impl_->shared->profile = profile; }

const Optimizer* Model::optimizer() const {
  return impl_->shared->optimizer ? &*impl_->shared->optimizer : nullptr;
}

std::shared_ptr<const FileTensor> Model::on_file(const std::string& name) const {
  return impl_->shared->states.on_file(name);
}

void Model::keep_in_memory(std::vector<std::string> names) {
  impl_->keep_in_memory(std::move(names));
}

const Tensor& Model::tensor(const std::string& name) {
  if (on_file(name)) keep_in_memory({name});
  impl_->require_room_for(name);
  impl_->shared->require_files_unchanged();
  impl_->shared->derived.forget_source(name);
  impl_->memo.reset();
  // Only a plan that has packed ahead needs making again.
  if (impl_->shared->lent.insert(name).second && !impl_->shared->trains)
    ++impl_->shared->plan_generation;
  return impl_->shared->states.get(name);
}

Tensor Model::peek(const std::string& name) {
  impl_->require_room_for(name);
  impl_->shared->require_files_unchanged();
  if (on_file(name)) impl_->shared->give_up_arena();
  return impl_->shared->states.peek(name);
}

const Tensor& Model::tensor_to_fill(const std::string& name) {
  if (on_file(name)) keep_in_memory({name});
  impl_->require_room_for(name);
  impl_->shared->derived.forget_source(name);
  impl_->memo.reset();
  return impl_->shared->states.get_to_fill(name);
}

void Model::spoil(const std::string& name) { impl_->shared->states.spoil(name); }
bool Model::is_spoilt(const std::string& name) const {
  return impl_->shared->states.is_spoilt(name);
}

void Model::reset_optimizer() { impl_->shared->reset_optimizer(network()); }

float Model::train_step(const Batch& batch) {
  const float loss = network().language ? impl_->run_in_parts(Task::kTrain, batch)
                                        : *impl_->run_whole(Task::kTrain, batch).front().data();
  ++impl_->shared->step;
  return loss;
}

Evaluation Model::evaluate(const Batch& batch) {
  if (network().language) return {impl_->run_in_parts(Task::kEvaluate, batch), {}};
  const std::span<const Tensor> results = impl_->run_whole(Task::kEvaluate, batch);
  return {*results.back().data(), results.first(results.size() - 1)};
}

std::span<const Tensor> Model::predict(const Batch& batch) {
  return impl_->run_whole(Task::kPredict, batch);
}

TokenCounts Model::last_tokens() const { return impl_->tokens; }
std::shared_ptr<void>& Model::memo() { return impl_->memo; }

const StagedPlan& Model::plan(Task task, int64_t batch_size) {
  return impl_->planned(task, impl_->bindings_for(batch_size)).plan;
}

MemoryUse Model::memory(Task task, int64_t batch_size) {
  const Bindings bindings = impl_->bindings_for(batch_size);
  const PlanCache::Entry& entry = impl_->planned(task, bindings);
  MemoryUse use = with_arena(impl_->held(task, bindings, impl_->shared->trains), entry.plan);
  for (const auto& [name, recipe] : entry.resident)
    (name.starts_with(kDerivedMark) ? use.derived : use.weights) += bytes_of(recipe);
  use.scratch += entry.bytes - bytes_of(entry.resident) - entry.plan.arena_bytes;
  return use;
}

int64_t Model::smallest_budget(Task task, int64_t batch_size) {
  return impl_->smallest_budget(task, impl_->bindings_for(batch_size));
}

void Model::reserve_memory(int64_t bytes) {
  if (bytes > 0) impl_->shared->give_up_arena();
  impl_->shared->reserved_bytes += bytes;
}

int64_t Model::spare_memory() {
  SharedModel& shared = *impl_->shared;
  impl_->memo.reset();
  shared.give_up_arena();
  return std::max<int64_t>(0, shared.budget.arena_limit(shared.held(shared.trains)));
}

void Model::require_spare_memory(int64_t bytes) {
  const SharedModel& shared = *impl_->shared;
  if (spare_memory() < bytes)
    throw shared.budget.refusal(shared.held(shared.trains).total() + bytes);
}

void Model::release_memory() {
  impl_->memo.reset();
  impl_->shared->pool.reset();
  impl_->shared->free_arena();
}

void Model::expect_extent(const std::string& symbol, int64_t extent) {
  impl_->shared->expected_extents[symbol] = extent;
}

void Model::reconfigure(Description description) {
  description.measurements = this->description().measurements;
  description.input_shape = this->description().input_shape;
  const SharedModel& before = *impl_->shared;
  DerivedStates derived = before.bounded ? DerivedStates() : before.derived;
  Model fresh = resized(std::move(description));
  require_same_parameters(network(), fresh.network());
  // Settings change often, as for each answer, and packing a model again takes long.
  SharedModel& after = *fresh.impl_->shared;
  const auto is_as_before = [](const Parameter& a, const Parameter& b) {
    return a.name == b.name && a.is_frozen() == b.is_frozen();
  };
  if (!after.bounded && before.settings.text("precision") == after.settings.text("precision") &&
      std::ranges::equal(network().parameters, fresh.network().parameters, is_as_before)) {
    after.derived = std::move(derived);
    after.is_packed_ahead = before.is_packed_ahead;
  }
  *this = std::move(fresh);
}

Model Model::resized(Description description) const {
  SharedModel& before = *impl_->shared;
  impl_->memo.reset();
  before.give_up_arena();
  before.derived.clear();  // the new model may write to their sources
  std::unique_ptr<Impl> fresh = Impl::create(std::move(description), before.checks);
  fresh->shared->states.share(before.states);
  before.require_same_files(fresh->network);
  fresh->shared->trains = before.trains;
  fresh->shared->lent = before.lent;
  fresh->shared->reserved_bytes = before.reserved_bytes;
  fresh->shared->step = before.step;
  fresh->shared->expected_extents = before.expected_extents;
  return Model(std::move(fresh));
}

Model Model::up_to_head() const {
  return variant([build = impl_->builder](Mode /*mode*/) {
    Network network = build(Mode::kInference);
    network.outputs = {{network.head, network.features}};
    return network;
  });
}

Model Model::head_alone() const {
  return variant([&shared = *impl_->shared, head = network().head](Mode mode) {
    return shared.build(mode, !shared.checks.plain_path, head);
  });
}

Model Model::variant(NetworkBuilder build) const {
  return Model(std::make_unique<Impl>(impl_->shared, std::move(build)));
}

}  // namespace nntrainer
