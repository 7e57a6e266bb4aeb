#include "language/generation/cached_decoder.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "graph/leaf.h"
#include "language/graph/adapters.h"
#include "language/graph/cached_attention.h"
#include "language/graph/decoder.h"
#include "ops/shape.h"

namespace nntrainer::language {
namespace {

constexpr int64_t kLeastCapacity = 256;

/// (tokens, positions, cached keys, cached values) to (logits, then each layer's keys and values).
Network generation_network(Model& model, const ModelFiles& files, double adapter_scale) {
  const Config& config = files.config;
  const std::string& layer = model.network().inputs.front().layer;
  std::set<std::string> left_out;
  for (const AdapterSite& site : adapter_sites(config)) {
    const std::string zero_at_first = site.is_embedding() ? site.down() : site.up();
    if (std::ranges::count(model.network().parameters, zero_at_first, &Parameter::name) == 0)
      continue;
    if (is_zero(model.peek(zero_at_first))) left_out.insert({site.down(), site.up()});
  }

  Network network;
  network.graph = std::make_unique<Graph>();
  Graph& graph = *network.graph;
  graph.set_origin({layer});
  std::map<std::string, Value> tensors;
  for (Parameter parameter : model.network().parameters) {
    if (left_out.contains(parameter.name)) continue;
    tensors[parameter.name] = parameter.value =
        state(graph, parameter.name, parameter.value.type());
    network.parameters.push_back(std::move(parameter));
  }
  const auto take = [&](const char* name, DType dtype, const Dims& dims) {
    network.inputs.push_back({layer, input(graph, name, {dtype, dims})});
    return network.inputs.back().value;
  };
  const Dim count = Dim::symbol(kTokensSymbol);
  const Dim capacity = Dim::symbol("capacity");
  const int64_t columns = config.key_heads * config.head_width;
  const Value tokens = take("tokens", DType::kI32, {count});
  const Value positions = take("positions", DType::kI32, {count});
  const CacheValues cache{take("keys", DType::kF32, {config.layers, columns, capacity}),
                          take("values", DType::kF32, {config.layers, capacity, columns})};
  network.outputs.resize(1);
  const auto attend = [&](int64_t index, Value q, Value k, Value v,
                          const AttentionOptions& options) {
    network.outputs.insert(network.outputs.end(), {{layer, k}, {layer, v}});
    return cached_attention(q, k, v, positions, cache, index, options);
  };
  const Decoder decoder(files, std::move(tensors), adapter_scale);
  const Value logits = decoder.logits(decoder.states(
      tokens, positions, attend, [&](Value rows) { return slice(rows, 0, count - 1, 1); }));
  network.outputs.front() = {layer, logits};
  return network;
}

}  // namespace

CachedDecoder::CachedDecoder(Model& model, const ModelFiles& files, double adapter_scale)
    : config_(files.config),
      // Only the inference network is ever built, and that at once.
      variant_(model.variant(
          [&](Mode /*mode*/) { return generation_network(model, files, adapter_scale); })) {
  // Loads and packs the weights, which is then no part of a prompt's time.
  const int32_t any = 0;
  read({&any, 1});
  keep_first(0);
}

void CachedDecoder::make_room(int64_t tokens) {
  const int64_t before = keys_.empty() ? 0 : keys_.shape()[2];
  if (tokens <= before) return;
  const int64_t capacity =
      std::max<int64_t>(kLeastCapacity, std::bit_ceil(static_cast<uint64_t>(tokens)));
  const int64_t columns = config_.key_heads * config_.head_width;
  const int64_t floats = Shape{config_.layers, columns, capacity}.count();
  const int64_t bytes = 2 * floats * size_of(DType::kF32);
  variant_.require_spare_memory(bytes + bytes / capacity * before);
  Pages pages(bytes);
  const Tensor keys = Tensor::borrow(pages.as<float>(), {config_.layers, columns, capacity});
  const Tensor values =
      Tensor::borrow(pages.as<float>() + floats, {config_.layers, capacity, columns});
  if (const int64_t kept = std::ssize(tokens_); kept > 0) {
    keys.slice(2, 0, kept).assign(keys_.slice(2, 0, kept));
    values.slice(1, 0, kept).assign(values_.slice(1, 0, kept));
  }
  pages_ = std::move(pages);
  keys_ = keys;
  values_ = values;
}

std::span<const float> CachedDecoder::read(std::span<const int32_t> tokens) {
  const int64_t past = std::ssize(tokens_);
  const int64_t count = std::ssize(tokens);
  make_room(past + count);
  std::vector<int32_t> numbers(tokens.begin(), tokens.end());
  numbers.resize(2 * count);
  std::iota(numbers.begin() + count, numbers.end(), static_cast<int32_t>(past));
  const std::span<const Tensor> results = variant_.predict(
      {{Tensor::borrow(numbers.data(), {count}, DType::kI32),
        Tensor::borrow(numbers.data() + count, {count}, DType::kI32), keys_, values_}});
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    keys_.slice(0, layer, 1).slice(2, past, count).assign(results[1 + 2 * layer].permuted({1, 0}));
    values_.slice(0, layer, 1).slice(1, past, count).assign(results[2 + 2 * layer]);
  }
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  return {results[0].data(), results[0].size()};
}

}  // namespace nntrainer::language
