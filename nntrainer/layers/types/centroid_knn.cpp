#include <limits>

#include "layers/layer.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/statistics.h"

namespace nntrainer {
namespace {

Value statistic(Scope& scope, std::string name, const Shape& shape) {
  return scope.parameter({.name = std::move(name),
                          .role = Role::kStatistic,
                          .shape = shape,
                          .initializer = named_initializer("zeros", shape)});
}

Value is_zero(Value x) { return equal(x, scalar_like(x, 0)); }

/// Folds `samples` [n, width] into the running means of their classes, given one-hot as [n,
/// classes].
void absorb(Scope& scope, Value centroids, Value counts, Value samples, Value classes) {
  const Dims column = {counts.dim(0), 1};
  const Value arrivals = reshape(sum(classes, {0}), column);
  const Value totals = reshape(counts, column) + arrivals;
  const Value pull = matmul(classes, samples, true) - arrivals * centroids;
  scope.update(centroids,
               centroids + pull / where(is_zero(totals), scalar_like(totals, 1), totals));
  scope.update(counts, reshape(totals, counts.dims()));
}

Values centroid_knn(Scope& scope) {
  const Value x = flatten_samples(scope.input());
  const int64_t classes = scope.integer("num_class");
  const Value samples = reshape(x, {x.dim(0), x.dim(3)});
  const Value centroids = statistic(scope, "centroids", {classes, x.dim(3).value()});
  const Value counts = statistic(scope, "counts", {classes});
  const Dims scores = {x.dim(0), 1, 1, classes};
  const Value label = reshape(scope.label(scores, Target::kDistribution), {x.dim(0), classes});

  const Value distance = distances(samples, centroids);
  scope.add_loss(sum_all(label * distance) / dim_value(scope.graph(), x.dim(0)));
  if (scope.training() && scope.trainable()) absorb(scope, centroids, counts, samples, label);
  const Value never = scalar_like(x, std::numeric_limits<float>::lowest());
  return {reshape(where(is_zero(counts), never, -distance), scores)};
}

}  // namespace

std::vector<LayerType> centroid_knn_layers() {
  return {{"centroid_knn",
           "A final layer that scores each class by minus the distance to the mean of its training "
           "samples. Its loss is the distance to the label's class. A class without samples gets "
           "the lowest float.",
           {{"num_class", Kind::kCount, kRequired, "the number of classes"}},
           centroid_knn}};
}

}  // namespace nntrainer
