#include "language/encoder/encoder.h"

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/keys/pattern.h"
#include "graph/op.h"
#include "language/encoder/texts.h"
#include "layers/activation.h"
#include "layers/lora.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace nntrainer::language {
namespace {

/// The maths of every family, on batch:length:width. It has no dropout.
class Encoder {
 public:
  Encoder(Scope& scope, const EncoderFiles& files)
      : scope_(scope), files_(files), names_(*files.names), adapted_(patterns(scope, "lora")) {}

  Value states(Value tokens, Value is_real) {
    Graph& graph = scope_.graph();
    const Value mask = reshape(where(is_real, scalar(graph, 0), scalar(graph, -HUGE_VAL)),
                               {tokens.dim(0), 1, 1, tokens.dim(1)});
    Value x = embed(tokens);
    for (int64_t layer = 0; layer < files_.layers; ++layer) {
      prefix_ = cat(names_.layer, layer, ".");
      x = normalize(names_.attention_norm, x + attend(x, mask));
      const Value inner = activate(files_.activation, project(names_.up, x, files_.inner_width));
      x = normalize(names_.output_norm, x + project(names_.down, inner, files_.width));
    }
    for (const Pattern& pattern : adapted_) {
      if (matched_.contains(pattern.text())) continue;
      throw scope_.error("lora", "is wrong: ", pattern.text(), " names no matrix; use one such as ",
                         names_.query, ", or all-linear");
    }
    return x;
  }

 private:
  Value declare(const std::string& name, Role role, const Shape& shape) {
    const auto found = files_.tensors.find(name);
    if (found == files_.tensors.end())
      throw invalid("the tensor ", name, " is missing").at(files_.folder.path);
    if (!found->second.fills(DType::kF32, shape)) {
      throw invalid("the tensor ", name, " is ", found->second.type, " ", found->second.shape,
                    ", but the model's settings make it floats of ", shape)
          .at(files_.folder.path);
    }
    const auto source = std::make_shared<TensorSource>(found->second);
    Parameter parameter{.name = name, .role = role, .shape = shape};
    parameter.stored = [source] {
      return source->type == StoredType::kF32 ? source->load() : source->copy();
    };
    if (!scope_.trainable()) parameter.on_file = file_tensor(source, {DType::kF32, shape});
    return scope_.parameter(std::move(parameter));
  }

  Value table(std::string_view kind, int64_t rows) {
    return declare(cat(prefix_, kind, "_embeddings.weight"), Role::kWeight, {rows, files_.width});
  }

  Value embed(Value tokens) {
    prefix_ = "embeddings.";
    Value x = gather(table("word", files_.vocabulary), tokens, 0);
    if (files_.token_types > 0) x = x + slice(table("token_type", files_.token_types), 0, 0, 1);
    const Value places =
        iota(scope_.graph(), tokens.dim(1)) + static_cast<double>(files_.first_position);
    return normalize("LayerNorm", x + gather(table("position", files_.positions), places, 0));
  }

  Value normalize(std::string_view module, Value x) {
    const Value scale = declare(cat(prefix_, module, ".weight"), Role::kScale, {files_.width});
    const Value shift = declare(cat(prefix_, module, ".bias"), Role::kBias, {files_.width});
    return layer_norm(x, scale, shift, files_.epsilon);
  }

  Value project(std::string_view module, Value x, int64_t outputs) {
    const std::string name = cat(prefix_, module);
    const Value weight = declare(name + ".weight", Role::kWeight, {outputs, x.dim(-1).value()});
    const Value y = linear(x, weight, declare(name + ".bias", Role::kBias, {outputs}), true);
    bool adapts = false;
    for (const Pattern& pattern : adapted_) {
      if (pattern.text() != "all-linear" && !pattern.occurs_in(name)) continue;
      matched_.insert(pattern.text());
      adapts = true;
    }
    return adapts ? y + low_rank_term(scope_, x, outputs, {name + "."}) : y;
  }

  Value attend(Value x, Value mask) {
    const Value q = project(names_.query, x, files_.width);
    const Value k = project(names_.key, x, files_.width);
    const Value v = project(names_.value, x, files_.width);
    const int64_t head_width = files_.width / files_.heads;
    const AttentionOptions options{files_.heads, 1 / std::sqrt(static_cast<double>(head_width))};
    return project(names_.output, attention(q, k, v, options, mask), files_.width);
  }

  Scope& scope_;
  const EncoderFiles& files_;
  const EncoderNames& names_;
  std::vector<Pattern> adapted_;
  std::set<std::string> matched_;
  std::string prefix_;  // of the tensors of the part that is being built
};

}  // namespace

Values build_encoder(Scope& scope) {
  const auto files = std::make_shared<const EncoderFiles>(open_encoder(scope.path("model_path")));
  for (const InputFile& file : files->folder.files) scope.read_from(file);
  const Value tokens = scope.text_input(text_input(files), files->pad_token);
  scope.set_typical_extent(to_string(tokens.dim(1)), scope.integer("typical_extent"));
  const Value is_real = logical_not(equal(tokens, scalar_like(tokens, files->pad_token)));
  const Value states = Encoder(scope, *files).states(tokens, is_real);
  const Dims vector = {tokens.dim(0), 1, 1, files->width};
  if (scope.word("pool") == "first") return {reshape(slice(states, 1, 0, 1), vector)};
  const Value weights = reshape(cast(is_real, DType::kF32), {tokens.dim(0), tokens.dim(1), 1});
  const Value count = maximum(sum(weights, {1}), scalar_like(weights, 1));
  return {reshape(sum(states * weights, {1}) / count, vector)};
}

}  // namespace nntrainer::language
