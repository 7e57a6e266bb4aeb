#include "language/graph/adapters.h"

#include "base/keys/pattern.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kMostRank = 4096;

std::string kind_of(const std::string& module) { return module.substr(module.rfind('.') + 1); }

std::vector<AdapterSite> chosen_sites(const Properties& keys, const Config& config) {
  if (lower_case(keys.text("lora")) == "none") return {};
  std::vector<AdapterSite> sites = adapter_sites(config);
  std::set<std::string> chosen;
  for (const Pattern& pattern :
       keys.has("lora") ? patterns(keys, "lora") : std::vector{Pattern("all-linear")}) {
    std::set<std::string> kinds;
    bool matches = false;
    for (const AdapterSite& site : sites) {
      kinds.insert(kind_of(site.module()));
      if (!(pattern.text() == "all-linear" ? site.is_inner() : pattern.occurs_in(site.module())))
        continue;
      chosen.insert(site.module());
      matches = true;
    }
    if (matches) continue;
    const std::vector<std::string_view> names(kinds.begin(), kinds.end());
    throw keys.error("lora", "is wrong: ", pattern.text(), " names no matrix; ",
                     suggest(pattern.text(), names));
  }
  std::erase_if(sites, [&](const AdapterSite& site) { return !chosen.contains(site.module()); });
  return sites;
}

void fill_normal(const Tensor& tensor, const Random& random) {
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.data()[i] = random.normal(i);
}

}  // namespace

bool is_zero(const Tensor& tensor) {
  return std::count(tensor.data(), tensor.data() + tensor.count(), 0.0F) == tensor.count();
}

std::vector<AdapterSite> adapter_sites(const Config& config) {
  Config untied = config;
  untied.tied = false;
  std::vector<AdapterSite> sites;
  for (TensorSpec& spec : tensor_specs(untied)) {
    if (spec.shape.rank() == 2) sites.push_back({std::move(spec)});
  }
  return sites;
}

std::map<std::string, Value> declare_adapters(Scope& scope, const Config& config) {
  const int64_t rank = scope.integer("lora_rank");
  if (rank > kMostRank) throw scope.error("lora_rank", "is too high; use at most ", kMostRank);
  std::map<std::string, Value> tensors;
  const auto declare = [&](const std::string& name, const Shape& shape, const Initializer& start,
                           const Axes& in_files = {1, 0}) {
    tensors[name] = scope.parameter({name, Role::kWeight, shape, in_files, {}, start}, true);
  };
  const Initializer zeros = named_initializer("zeros", {});
  for (const AdapterSite& site : chosen_sites(scope, config)) {
    const Shape& shape = site.matrix.shape;
    if (site.is_embedding()) {
      declare(site.down(), {shape[0], rank}, zeros);
      declare(site.up(), {rank, shape[1]}, fill_normal);
    } else {
      declare(site.down(), {rank, shape[1]}, named_initializer("lecun_uniform", {shape[1], 1}), {});
      declare(site.up(), {rank, shape[0]}, zeros);
    }
  }
  return tensors;
}

std::string lora_key_for(const Config& config, const std::set<std::string>& modules) {
  std::set<std::string> incomplete;
  for (const AdapterSite& site : adapter_sites(config)) {
    if (!modules.contains(site.module())) incomplete.insert(kind_of(site.module()));
  }
  std::set<std::string> names;
  for (const std::string& module : modules)
    names.insert(incomplete.contains(kind_of(module)) ? module : kind_of(module));
  return join(names, ",");
}

}  // namespace nntrainer::language
