#include "model/shared_model.h"

#include <algorithm>

#include "base/system/optional_library.h"
#include "base/system/process.h"
#include "compat/current_form.h"
#include "compat/model_keys.h"
#include "graph/leaf.h"
#include "layers/types/backbone.h"
#include "model/precision.h"
#include "model/programs.h"
#include "model/settings.h"

namespace nntrainer {
namespace {

constexpr int kDefaultThreadLimit = 8;
constexpr int kThreadLimit = 256;
// Resident bytes of graphs, plans and planning for each node of the largest graph, which for
// training has the gradients and updates. Measured on deep models at their smallest budgets.
constexpr int64_t kPlanBytesPerNode = 7 << 10;
// Decoders finish before training allocates, so their buffers have room for this many nodes.
constexpr int64_t kFreeTrainingNodes = 128;
// The resident code of the tool and its libraries is up to 8 MiB. The rest is for the fixed buffers
// of files and spools, and for `Model::kFreeSampleBytes`.
constexpr int64_t kRuntimeBytes = 10 << 20;
constexpr int64_t kStackBytes = 64 << 10;  // that a kernel touches on each thread

bool is_language_model(const Section& section) {
  const Entry* type = section.find("type");
  return type != nullptr && lower_case(type->value) == kLanguageModelType;
}

Properties model_settings(const Description& description) {
  const Section* section = description.find("model");
  if (section == nullptr)
    throw invalid("there is no [model] section; add one").at(description.file);
  Section keys = *section;
  if (keys.find("precision") == nullptr &&
      std::ranges::any_of(description.sections, is_language_model))
    keys.set("precision", "int8");
  Properties settings(std::move(keys), model_keys());
  refuse_other_tensor_formats(settings);
  return settings;
}

int thread_count(const Properties& settings) {
  if (!settings.has("threads")) return std::min(fast_cores(), kDefaultThreadLimit);
  if (settings.integer("threads") > kThreadLimit)
    throw settings.error("threads", "is too many; use at most ", kThreadLimit);
  return static_cast<int>(settings.integer("threads"));
}

/// Adam needs no section, and has PyTorch's epsilon, because adapters' gradients start so small.
Section for_language_model(Section optimizer) {
  const Entry* type = optimizer.find("type");
  if (type != nullptr && !lower_case(type->value).starts_with("adam")) return optimizer;
  for (const auto& [key, value] : {std::pair{"torch_ref", "true"}, {"epsilon", "1e-8"}}) {
    if (optimizer.find(key) == nullptr) optimizer.set(key, value);
  }
  return optimizer;
}

std::optional<Optimizer> find_optimizer(const Description& description) {
  const Section* optimizer = description.find("optimizer");
  const Section* scheduler = description.find("learningratescheduler");
  const Section keys = optimizer != nullptr ? *optimizer : Section{"optimizer"};
  if (std::ranges::any_of(description.sections, is_language_model))
    return Optimizer(for_language_model(keys), scheduler);
  if (optimizer == nullptr && scheduler == nullptr) return std::nullopt;
  return Optimizer(keys, scheduler);
}

/// Such as an imported model's tables of integers. Its other networks share the large ones.
int64_t bytes_of_constants(const Network& network) {
  Values outputs;
  for (const Port& port : network.outputs) outputs.push_back(port.value);
  int64_t bytes = 0;
  for (const Node* node : reachable_nodes(outputs)) {
    const Tensor* tensor = constant_of(node->output());
    if (tensor != nullptr && tensor->count() > 1) bytes += static_cast<int64_t>(tensor->bytes());
  }
  return bytes;
}

std::vector<std::string> slot_names(const std::optional<Optimizer>& optimizer,
                                    const Parameter& parameter) {
  return optimizer && parameter.trainable ? optimizer->slot_names(parameter)
                                          : std::vector<std::string>();
}

}  // namespace

SharedModel::SharedModel(Description source, const Checks& test_checks)
    : description(current_form(std::move(source))),
      settings(model_settings(description)),
      checks(test_checks),
      threads(thread_count(settings)),
      seed(settings.integer("seed")),
      optimizer(find_optimizer(description)),
      budget(settings),
      states(seed) {
  if (settings.has("precision") && settings.word("precision") == "bf16")
    mixed = optional_library<PrecisionLibrary>().bf16;
}

Network SharedModel::build(Mode mode, bool simplify, std::string_view head) const {
  Network network = build_network(description, settings, mode, simplify, head);
  require_same_files(network);
  return network;
}

void SharedModel::declare(const Network& network) {
  files = network.files;
  constant_bytes = bytes_of_constants(network);
  plan_bytes = kPlanBytesPerNode * network.graph->size();
  for (const Parameter& parameter : network.parameters) {
    const BoundType type{parameter.dtype, parameter.shape};
    states.declare(parameter);
    std::vector<std::string> slots = slot_names(optimizer, parameter);
    if (network.language && parameter.trainable) slots.push_back(gradient_name(parameter));
    for (const std::string& slot : slots) {
      states.declare(slot, type);
      slot_bytes += type.bytes();
    }
  }
}

void SharedModel::count_training_nodes(int nodes) {
  plan_bytes = std::max(plan_bytes, kPlanBytesPerNode * (nodes - kFreeTrainingNodes));
}

void SharedModel::reset_optimizer(const Network& network) {
  for (const Parameter& parameter : network.parameters) {
    for (const std::string& slot : slot_names(optimizer, parameter)) states.reset(slot);
  }
  step = 0;
}

MemoryUse SharedModel::held(bool training, int64_t batch_bytes) const {
  return {constant_bytes + states.parameter_bytes(), training ? slot_bytes : 0,
          reserved_bytes + batch_bytes, plan_bytes, kRuntimeBytes + threads * kStackBytes};
}

void SharedModel::give_up_arena() {
  if (bounded) free_arena();
}

void SharedModel::free_arena() {
  arena.release();
  derived.clear();
  return_freed_memory();
}

void SharedModel::tie_to_memory(PlanCache::Entry& entry, int64_t limit) {
  const auto generation = [&] { return arena.generation() + derived.generation(); };
  if (bounded) {
    const int64_t others = derived.bytes_with(entry.resident) - bytes_of(entry.resident);
    if (entry.bytes + others > limit) derived.keep_only(entry.resident);
    // Making a state takes the arena's room.
    if (derived.bytes_with(entry.resident) > derived.bytes()) arena.release();
    if (entry.generation != generation()) return_freed_memory();
    limit -= derived.bytes_with(entry.resident);
  }
  const Tensor block = arena.block(entry.plan.arena_bytes, limit);
  if (entry.generation == generation()) return;
  is_packed_ahead |= entry.is_packed_ahead;
  const int64_t held_before = derived.bytes();
  entry.runner.emplace(entry.plan, block, [&](const std::string& name, const BoundType&) {
    const auto recipe = entry.resident.find(name);
    return recipe != entry.resident.end() ? derived.get(name, recipe->second, states)
                                          : states.get(name);
  });
  if (derived.bytes() > held_before) return_freed_memory();
  entry.generation = generation();
}

void SharedModel::require_files_unchanged() const {
  for (const InputFile& file : files) file.require_unchanged();
}

void SharedModel::require_same_files(const Network& network) const {
  for (size_t k = 0; k < std::min(files.size(), network.files.size()); ++k) {
    if (files[k].is_same(network.files[k])) continue;
    throw invalid("this is not the file that the model was made from; make a new model")
        .at(network.files[k].name());
  }
}

}  // namespace nntrainer
