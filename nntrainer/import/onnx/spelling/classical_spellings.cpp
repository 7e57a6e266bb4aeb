// What skl2onnx writes around a network, and the operators of old files.

#include <algorithm>

#include "import/onnx/spelling/spellings.h"

namespace nntrainer::onnx {
namespace {

using Reals = std::vector<float>;

Name reals(Speller& s, std::string_view attribute, float fallback) {
  return s.add("Constant", {}, {{"value_floats", s.get(attribute, Reals{fallback})}});
}

void scaler(Speller& s, const Connections& /*file*/) {
  const Name centered = s.add("Sub", {s.cast(s.in(), StoredType::kF32), reals(s, "offset", 0)});
  s.give(s.add("Mul", {centered, reals(s, "scale", 1)}));
}

void normalizer(Speller& s, const Connections& /*file*/) {
  const std::string norm = s.get<std::string>("norm", "MAX");
  if (norm != "L1" && norm != "L2") throw with("norm = ", norm);
  s.give(s.add("LpNormalization", {s.cast(s.in(), StoredType::kF32)},
               {{"p", int64_t{norm == "L1" ? 1 : 2}}}));
}

/// A single row of numbers gives a matrix of one row.
void feature_extractor(Speller& s, const Connections& file) {
  const Name picked = s.add("Gather", {s.in(), s.add("Reshape", {s.in(1), s.integers({-1})})},
                            {{"axis", int64_t{-1}}});
  const TensorSource* table = file.stored(s.in());
  s.give(table != nullptr && table->shape.rank() == 1
             ? s.add("Unsqueeze", {picked, s.integers({0})})
             : picked);
}

/// The weights are attributes. As tensors, they can train.
Name linear_scores(Speller& s, int64_t outputs) {
  const auto stored = [&](std::string_view part, Reals numbers, const Shape& shape) {
    if (shape.count() != std::ssize(numbers) || numbers.empty())
      throw with(numbers.size(), " numbers for its ", part);
    return s.store(TensorSource::of(cat(s.node().name, ".", part),
                                    Tensor::borrow(numbers.data(), shape).clone()));
  };
  if (outputs < 1) throw with("no outputs");
  const Reals weights = s.get("coefficients", Reals());
  const Name matrix = stored("weight", weights, {outputs, std::ssize(weights) / outputs});
  const Name bias = s.get("intercepts", Reals()).empty()
                        ? ""
                        : stored("bias", s.get("intercepts", Reals()), {outputs});
  return s.add("Gemm", {s.cast(s.in(), StoredType::kF32), matrix, bias}, {{"transB", int64_t{1}}});
}

Name transformed(Speller& s, const Name& scores) {
  const std::string kind = s.get<std::string>("post_transform", "NONE");
  if (kind != "NONE" && kind != "SOFTMAX" && kind != "LOGISTIC")
    throw with("post_transform = ", kind);
  return kind == "NONE" ? scores : s.add(kind == "SOFTMAX" ? "Softmax" : "Sigmoid", {scores});
}

void linear_classifier(Speller& s, const Connections& /*file*/) {
  const Integers labels = s.get("classlabels_ints", Integers());
  const size_t classes = std::max(labels.size(), s.get("classlabels_strings", Names()).size());
  if (s.get("intercepts", Reals()).size() != classes) throw with("fewer scores than classes");
  const Name scores = linear_scores(s, static_cast<int64_t>(classes));
  const Name best = s.add("ArgMax", {scores}, {{"axis", int64_t{1}}, {"keepdims", int64_t{0}}});
  s.give(transformed(s, scores), 1);
  s.give(labels.empty() ? best : s.add("Gather", {s.integers(labels), best}));
}

void upsample(Speller& s, const Connections& /*file*/) {
  const std::string mode = s.get<std::string>("mode", "nearest");
  s.give(s.add("Resize", {s.in(), "", s.has(1) ? s.in(1) : reals(s, "scales", 1)},
               {{"mode", mode == "bilinear" ? "linear" : mode},
                {"coordinate_transformation_mode", "asymmetric"},
                {"nearest_mode", "simple"}}));
}

}  // namespace

void number_labels(ModelFile& file) {
  const Connections connections(file);
  for (TensorSource& words : file.initializers) {
    const FileNode* last =
        words.type == StoredType::kString
            ? connections.only_reader(words.name, "ai.onnx.ml.ArrayFeatureExtractor")
            : nullptr;
    if (last == nullptr || last->outputs.empty() || words.shape.rank() != 1 ||
        words.shape[0] > int64_t{kMaxEntries})
      continue;
    words.type = StoredType::kI64;
    words.bytes = [count = words.shape[0]](const ByteSink& sink) {
      for (int64_t position = 0; position < count; ++position) sink(&position, sizeof position);
    };
    // The words may be cast to strings once more.
    const FileNode* flat = connections.only_reader(last->outputs[0], "Reshape");
    if (flat != nullptr && !flat->outputs.empty()) last = flat;
    if (FileNode* cast = connections.only_reader(last->outputs[0], "Cast"))
      cast->attributes["to"] = number_of(StoredType::kI64);
  }
}

Spellings classical_spellings() {
  return {
      {"ai.onnx.ml.Scaler", scaler, "offset scale"},
      {"ai.onnx.ml.Normalizer", normalizer, "norm"},
      {"ai.onnx.ml.ArrayFeatureExtractor", feature_extractor},
      {"ai.onnx.ml.ZipMap", [](Speller& s, const Connections&) { s.give(s.in()); },
       "classlabels_int64s classlabels_strings"},
      {"ai.onnx.ml.LinearClassifier", linear_classifier,
       "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
      {"ai.onnx.ml.LinearRegressor",
       [](Speller& s, const Connections&) {
         s.give(transformed(s, linear_scores(s, s.integer("targets", 1))));
       },
       "coefficients intercepts post_transform targets"},
      {"Upsample", upsample, "mode scales"},
  };
}

}  // namespace nntrainer::onnx
