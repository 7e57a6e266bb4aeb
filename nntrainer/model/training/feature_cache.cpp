#include "model/training/feature_cache.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/system/log.h"
#include "base/system/pages.h"
#include "compiler/staging.h"
#include "data/samples/batch_reader.h"
#include "graph/rewrite.h"
#include "model/training/passes.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr int64_t kLargestWithoutBudget = 128 << 20;
/// The prefix reads at most this many bytes of samples at a time.
constexpr int64_t kInputBytes = 8 << 20;
/// A prefix that is less of a step than this is not worth the memory.
constexpr double kLeastShare = 0.1;

Network build(const Model& model, Mode mode) {
  return model.build(mode, model.network().graph->simplifies());
}

/// Every value that a network computes for its callers.
std::vector<Value*> results_of(Network& network) {
  std::vector<Value*> results = {&network.loss};
  for (Port& port : network.outputs) results.push_back(&port.value);
  for (Update& update : network.updates) results.push_back(&update.value);
  return results;
}

Values values_at(const std::vector<Value*>& places) {
  Values values;
  values.reserve(places.size());
  for (const Value* place : places) values.push_back(*place);
  return values;
}

/// The two modes may arrange a value differently, but they agree on what was computed.
Value before_rearranging(Value y) {
  const auto rearranges = [](Value x) { return is_reshape(x) || transpose_order(x); };
  for (Value x = y; rearranges(x);) {
    x = x.node().inputs[0];
    if (has_sample_rows(x.type())) y = x;
  }
  return y;
}

/// With an axis for the samples alone, where the prefix ends in several rows for each.
Value by_sample(Value y) {
  if (has_sample_rows(y.type())) return y;
  const Dim batch = Dim::symbol(kBatchSymbol);
  Dims dims = y.dims();
  dims[0] = dims[0] / batch;
  dims.insert(dims.begin(), batch);
  return reshape(y, dims);
}

/// The last values of the prefix of a network in training mode.
Values find_features(Network& training) {
  Program program{{}, values_at(results_of(training)), training.updates};
  // The split keeps out whatever depends on a state that is updated, so all that varies poses as
  // one.
  const auto varies = [&](Value leaf) { program.updates.push_back({leaf, training.loss}); };
  varies(training.random_key);
  for (const Port& label : training.labels) varies(label.value);
  for (const Parameter& parameter : training.parameters) {
    if (parameter.trainable) varies(parameter.value);
  }
  Values features;
  const std::optional<BatchSplit> split =
      training.sample_rate > 0 ? split_fixed_prefix(program) : split_frozen_prefix(program);
  for (const Value joined : split ? split->joined : Values()) {
    const Value y = before_rearranging(joined);
    if (y.made_by<Leaf>() == nullptr && std::count(features.begin(), features.end(), y) == 0)
      features.push_back(y);
  }
  return features;
}

/// The same computations in another graph, which has them already if it interns them.
Values copy_to(Graph& graph, const Values& values) {
  ValueTable<Value> copies(values.front().graph());
  for (const Node* node : reachable_nodes(values)) {
    Values inputs;
    for (const Value x : node->inputs) inputs.push_back(copies[x]);
    const Node& copy = graph.add(node->op, inputs);
    for (const Value y : node->outputs()) copies[y] = copy.output(y.index());
  }
  Values result;
  result.reserve(values.size());
  for (const Value y : values) result.push_back(copies[y]);
  return result;
}

Network prefix_network(const Model& model) {
  Network network = build(model, Mode::kTraining);
  const Values features = find_features(network);
  network.outputs.clear();
  for (const Value y : features) network.outputs.push_back({y.node().origin.layer, by_sample(y)});
  return network;
}

/// It takes the features, and then the model's own inputs at the positions `kept`.
Network rest_network(const Model& model, Mode mode, const std::vector<size_t>& kept) {
  Network training = build(model, Mode::kTraining);
  Values features = find_features(training);
  Network network = mode == Mode::kTraining ? std::move(training) : build(model, mode);
  if (mode != Mode::kTraining) features = copy_to(*network.graph, features);

  std::vector<Port> inputs;
  for (const Value y : features)
    inputs.push_back({y.node().origin.layer,
                      input(*network.graph, cat("feature ", inputs.size()), by_sample(y).type())});
  // A node is rebuilt before the rule sees it, so features are replaced from the last one back.
  std::vector<size_t> order(features.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return features[a].node().id > features[b].node().id; });
  std::vector<Value*> results = results_of(network);
  if (network.features) results.push_back(&network.features);
  Values roots = values_at(results);
  for (const size_t k : order) {
    const Value given = reshape(inputs[k].value, features[k].dims());
    roots = rewrite(roots, [&](const Node& node, const HasOneReader& /*has_one_reader*/) {
      Values outputs = node.outputs();
      std::replace(outputs.begin(), outputs.end(), features[k], given);
      return outputs;
    });
  }
  for (size_t k = 0; k < roots.size(); ++k) *results[k] = roots[k];
  for (const size_t k : kept) inputs.push_back(network.inputs[k]);
  network.inputs = std::move(inputs);
  return network;
}

/// The positions of the model's inputs that the rest reads as well. It also gets one that has a
/// symbolic extent if its graph has that extent anywhere.
std::vector<size_t> inputs_to_keep(const Model& model) {
  const std::vector<Port>& ports = model.network().inputs;
  std::vector<bool> read(ports.size());
  for (const Mode mode : {Mode::kTraining, Mode::kInference}) {
    Network rest = rest_network(model, mode, {});
    const auto is_given = [&](const Dim& extent) {
      return std::any_of(rest.inputs.begin(), rest.inputs.end(), [&](const Port& port) {
        return std::count(port.value.dims().begin(), port.value.dims().end(), extent) > 0;
      });
    };
    for (const Node* node : reachable_nodes(values_at(results_of(rest)))) {
      const Value y = node->output();
      const Dim extents = product(y.dims()) * dim_of(y).value_or(1);
      for (size_t k = 0; k < ports.size(); ++k) {
        const Dims& dims = ports[k].value.dims();
        const bool needs_symbol = std::any_of(dims.begin(), dims.end(), [&](const Dim& dim) {
          return !dim.is_constant() && extents.depends_on(to_string(dim)) && !is_given(dim);
        });
        const bool is_input = y.made_by<Leaf>() != nullptr &&
                              node->op->attributes() == ports[k].value.node().op->attributes();
        if (needs_symbol || is_input) read[k] = true;
      }
    }
  }
  std::vector<size_t> kept;
  for (size_t k = 0; k < read.size(); ++k) {
    if (read[k]) kept.push_back(k);
  }
  return kept;
}

/// The features and labels of some samples, in one block.
class CachedSamples final : public Dataset {
 public:
  CachedSamples(const Dataset& source, const std::vector<Port>& inputs, const Bindings& bindings) {
    describe_like(source);
    set_on_file(false);
    layout_.inputs.clear();
    for (const Port& port : inputs) {
      const Dims& dims = port.value.dims();
      layout_.inputs.push_back(
          {port.layer, port.value.dtype(), bind_dims({dims.begin() + 1, dims.end()}, bindings)});
    }
    offsets_ = {0};
    for (const Field& field : layout_.fields()) offsets_.push_back(offsets_.back() + field.bytes());
  }

  int64_t bytes() const { return size_ * offsets_.back(); }

  /// `fields` has the samples of the reader's last batch.
  void store(const Batches& reader, const std::vector<Tensor>& fields) {
    if (!block_) block_.emplace(bytes());
    for (size_t k = 0; k < fields.size(); ++k) {
      ensure(std::cmp_equal(fields[k].bytes(), fields[k].shape()[0] * field_bytes(k)),
             "a feature has a row for each sample");
      for (int64_t i = 0; i < fields[k].shape()[0]; ++i)
        std::memcpy(at(reader.index(i), k), fields[k].raw() + i * field_bytes(k), field_bytes(k));
    }
  }

  bool read(int64_t index, SampleBuffers sample) override {
    for (size_t k = 0; k < sample.size(); ++k) std::memcpy(sample[k], at(index, k), field_bytes(k));
    return index + 1 < size_;
  }

 private:
  int64_t field_bytes(size_t field) const { return offsets_[field + 1] - offsets_[field]; }
  std::byte* at(int64_t index, size_t field) const {
    return block_->as<std::byte>() + index * offsets_.back() + offsets_[field];
  }

  std::vector<int64_t> offsets_;  // of each field in a sample, and of the next sample
  std::optional<Pages> block_;
};

Bindings extents_of(const Model& model, const Dataset& samples) {
  Bindings bindings;
  const std::vector<Port>& ports = model.network().inputs;
  for (size_t k = 0; k < ports.size(); ++k) {
    for (int axis = 1; axis < ports[k].value.rank(); ++axis)
      bindings.emplace_back(to_string(ports[k].value.dim(axis)),
                            samples.layout().inputs[k].shape[axis - 1]);
  }
  return bindings;
}

int64_t prefix_batch_size(const Dataset& samples, int64_t batch_size) {
  int64_t bytes = 0;
  for (const Field& field : samples.layout().inputs) bytes += field.bytes();
  return std::clamp<int64_t>(kInputBytes / bytes, 1, std::min(batch_size, samples.size()));
}

/// Whether the plans for a pass over `samples` fit in the budget.
bool can_plan(Model& model, Task task, const Dataset& samples, int64_t batch_size) {
  try {
    plan_batches(model, task, samples, batch_size);
    return true;
  } catch (const Error& error) {
    if (error.code() != Code::kOutOfMemory) throw;
    return false;
  }
}

double flops_per_sample(Model& model, Task task, int64_t batch_size) {
  const StagedPlan& staged = model.plan(task, batch_size);
  const auto flops = [](const Plan& plan, int64_t samples) {
    double total = 0;
    for (const Step& step : plan.steps) total += static_cast<double>(step.kernel.flops);
    return total / static_cast<double>(samples);
  };
  return flops(staged.last, batch_size) +
         (staged.parts ? flops(staged.parts->plan, staged.parts->part) : 0);
}

}  // namespace

std::unique_ptr<FeatureCache> FeatureCache::make(const Workload& whole, int64_t batch_size,
                                                 const std::atomic<bool>& cancelled) {
  Model& model = whole.model;
  std::vector<DatasetPtr> sources = {whole.train};
  if (whole.valid) sources.push_back(whole.valid);
  const std::vector<Parameter>& parameters = model.network().parameters;
  const auto changes = [](const Parameter& p) { return p.trainable || p.role == Role::kStatistic; };
  if ((std::ranges::all_of(parameters, changes) && model.network().sample_rate == 0) ||
      std::any_of(sources.begin(), sources.end(),
                  [](const DatasetPtr& samples) { return samples->size() == kUnknown; })) {
    return nullptr;
  }
  // The prefix and the rest have graphs and plans of their own.
  const int64_t plan_bytes =
      model.memory(Task::kTrain, std::min(batch_size, whole.train->size())).plans / 2;
  if (model.spare_memory() < plan_bytes) return nullptr;
  Model prefix = model.variant([&](Mode /*mode*/) { return prefix_network(model); });
  if (prefix.network().outputs.empty()) return nullptr;
  const std::vector<size_t> kept = inputs_to_keep(model);
  std::unique_ptr<FeatureCache> cache(new FeatureCache(
      model.variant([&model, kept](Mode mode) { return rest_network(model, mode, kept); })));
  Model& rest = cache->rest_;

  std::vector<std::shared_ptr<CachedSamples>> cached;
  int64_t bytes = 0;
  for (const DatasetPtr& samples : sources) {
    cached.push_back(std::make_shared<CachedSamples>(*samples, rest.network().inputs,
                                                     extents_of(model, *samples)));
    bytes += cached.back()->bytes();
  }
  if (!model.settings().has("memory_budget") && bytes > kLargestWithoutBudget) return nullptr;
  cache->reserved_.emplace(rest, bytes + plan_bytes);
  for (size_t k = 0; k < sources.size(); ++k) {
    if (!can_plan(prefix, Task::kPredict, *sources[k],
                  prefix_batch_size(*sources[k], batch_size)) ||
        !can_plan(rest, k == 0 ? Task::kTrain : Task::kEvaluate, *cached[k], batch_size)) {
      return nullptr;
    }
  }
  if (flops_per_sample(prefix, Task::kPredict, prefix_batch_size(*whole.train, batch_size)) <
      kLeastShare *
          flops_per_sample(rest, Task::kTrain, std::min(batch_size, whole.train->size()))) {
    return nullptr;
  }

  log_info("computing the frozen layers' features once, ", ceil_div(bytes, 1024), " KiB");
  for (size_t k = 0; k < sources.size(); ++k) {
    BatchReader sorted(*sources[k], prefix_batch_size(*sources[k], batch_size));
    if (kept.empty() && prefix.network().can_trim()) sorted.trim_and_sort();
    Batches reader = batches_for(model, std::move(sorted));
    while (!reader.done()) {
      if (cancelled) return nullptr;
      const Batch& batch = reader.next();
      const std::span<const Tensor> features = prefix.predict(batch);
      std::vector<Tensor> fields(features.begin(), features.end());
      for (const size_t position : kept) fields.push_back(batch.inputs[position]);
      fields.insert(fields.end(), batch.labels.begin(), batch.labels.end());
      cached[k]->store(reader, fields);
    }
  }
  cache->train_ = cached.front();
  if (whole.valid) cache->valid_ = cached.back();
  return cache;
}

}  // namespace nntrainer
