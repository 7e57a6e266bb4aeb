// The public surface, through the headers that applications include.
#include <gmock/gmock.h>
#include <lazy_tensor.h>
#include <tensor.h>
#include <tensor_dim.h>

#include <cmath>
#include <numeric>
#include <sstream>

#include "graph/dim.h"
#include "support/reference.h"
#include "support/scratch_folder.h"
#include "tensor/naive.h"

namespace nntrainer::test {
namespace {

using std::invalid_argument;
using std::out_of_range;
using testing::ElementsAre;
using testing::HasSubstr;

/// 0, 1, 2 and so on.
Tensor counting(const TensorDim& dim) {
  Tensor tensor(dim);
  std::iota(tensor.getData(), tensor.getData() + tensor.size(), 0.0F);
  return tensor;
}

std::vector<double> values(const Tensor& tensor) {
  std::vector<double> all;
  for (const Index& index : Indices(tensor.shape())) all.push_back(tensor(index));
  return all;
}

static_assert(!std::is_convertible_v<int, Tensor> && !std::is_convertible_v<int, TensorDim>);

TEST(TensorDim, HasFourAxesAlignedRight) {
  const size_t three = 3;
  const ml::train::TensorDim dim(1, 1, 3, 4);
  for (const TensorDim& same :
       {TensorDim(3, 4), TensorDim({three, 4U}), TensorDim("3:4"),
        TensorDim(std::string(" 1 : 3:4")), Tensor({3, 4}).getDim(),
        Tensor({1, 1, three, 4}).getDim(), Tensor::zeros({3, 4}).getDim()}) {
    EXPECT_EQ(same, dim);
  }
  EXPECT_EQ(Tensor(5).getDim(), TensorDim(1, 1, 1, 5));
  EXPECT_EQ(TensorDim(2, 1, 3, 4).getDataLen(), 24);
  EXPECT_EQ(TensorDim(2, 1, 3, 4).getFeatureLen(), 12);
  EXPECT_EQ(TensorDim(2, 1, 3, 4).rank(), 3);
  EXPECT_NE(dim, TensorDim(1, 1, 3, 4, Tformat::NHWC));
  EXPECT_NE(dim, TensorDim(1, 1, 3, 4, Tformat::NCHW, Tdatatype::FP16));

  TensorDim grown;
  EXPECT_TRUE(grown.isEmpty() && grown.width() == 0 && Tensor(grown).empty());
  grown.channel(7);
  EXPECT_EQ(grown, TensorDim(7, 1, 1));
  EXPECT_THROW(grown.batch(0), invalid_argument);
  EXPECT_THROW(grown.setTensorDim(4, 1), invalid_argument);
  EXPECT_THROW(TensorDim({1, 2, 3, 4, 5}), invalid_argument);
  EXPECT_THROW(Tensor(0), invalid_argument);
  EXPECT_THROW(Tensor(1 << 20, 1 << 20, 1 << 20, 1 << 20), invalid_argument);
  for (const char* text : {"", "3:", "3:x", "3:4x", "-1:2", "1:2:3:4:5", "99999999999999999999"})
    EXPECT_THROW(TensorDim{text}, invalid_argument) << text;
}

TEST(Tensor, CopiesShareStorageUnlessTheyAreDeep) {
  Tensor a(2, 1, 1, 3);
  const Tensor alias = a;
  const Tensor deep = a.clone();
  a.setValue(1, 0, 0, 2, 5);
  EXPECT_EQ(alias.getValue(1, 0, 0, 2), 5);
  EXPECT_EQ(deep.getValue(5), 0);
  EXPECT_THROW(a.getValue(2, 0, 0, 0), out_of_range);
  EXPECT_THROW(a.getData<int32_t>(), invalid_argument);

  a.copy(counting({3, 2}));
  EXPECT_EQ(a.getDim(), TensorDim(3, 2));
  EXPECT_THAT(values(alias), ElementsAre(0, 1, 2, 3, 4, 5));
  a.copyData(deep);
  EXPECT_EQ(a, Tensor(3, 2));
  EXPECT_THROW(a.fill(deep), invalid_argument);
  EXPECT_THROW(a.copyData(Tensor(7)), invalid_argument);
  EXPECT_THROW(a.reshape({4, 2}), invalid_argument);
  a.reshape({6});
  a.reshape("2:3");
  EXPECT_EQ(a.getDim(), TensorDim(2, 3));
  a.copy(counting({2}));
  EXPECT_THAT(values(a), ElementsAre(0, 1));
  EXPECT_EQ(alias, deep);

  const Tensor row = counting({5});
  row.slice(3, 1, 4).fill(row.slice(3, 0, 4));
  EXPECT_THAT(values(row), ElementsAre(0, 0, 1, 2, 3));
}

TEST(Tensor, EqualityHasAToleranceButNotForNanOrIntegers) {
  EXPECT_EQ(Tensor::full({2}, 1), Tensor::full({1, 2}, 1.000005));
  EXPECT_NE(Tensor::full({2}, 1), Tensor::full({2}, 1.00002));
  EXPECT_NE(Tensor::full({2}, 1), Tensor::full({2, 1}, 1));
  EXPECT_NE(Tensor::full({2}, 1), Tensor::full({2}, 1, DType::kI32));
  EXPECT_NE(Tensor::full({2}, NAN), Tensor::full({2}, NAN));
  EXPECT_EQ(Tensor::full({2}, INFINITY), Tensor::full({2}, INFINITY));
  EXPECT_NE(Tensor::full({}, UINT64_MAX, DType::kU64),
            Tensor::full({}, UINT64_MAX - 1, DType::kU64));
  const Tensor x = Tensor::of({3}, {1, 2, NAN});
  EXPECT_THAT(values(x.less(2)), ElementsAre(1, 0, 0));
  EXPECT_THAT(values(x.less_equal(2)), ElementsAre(1, 1, 0));
  EXPECT_THAT(values(x.equal(x)), ElementsAre(1, 1, 0));
  EXPECT_THAT(values(x.subtract(1).cast(DType::kBool)), ElementsAre(0, 1, 1));
}

TEST(Tensor, ViewsWriteThroughAndKeepTheStorageAlive) {
  const Tensor sample = counting({3, 1, 1, 2}).getBatchSlice(1, 2);
  EXPECT_THAT(values(sample), ElementsAre(2, 3, 4, 5));
  EXPECT_THROW(sample.getBatchSlice(1, 2), invalid_argument);

  const Tensor whole = counting({3, 4});
  EXPECT_THAT(values(whole.getSharedDataTensor({2, 2}, 5)), ElementsAre(5, 6, 7, 8));
  Tensor window = whole.getSharedDataTensor({2, 2}, 5, false);
  EXPECT_FALSE(window.is_contiguous());
  EXPECT_THAT(values(window.multiply_strided(window)), ElementsAre(25, 36, 81, 100));
  EXPECT_THAT(values(window.sum(3)), ElementsAre(11, 19));
  EXPECT_THROW(window.reshape({4}), invalid_argument);
  window.setZero();
  EXPECT_THAT(values(whole), ElementsAre(0, 1, 2, 3, 4, 0, 0, 7, 8, 0, 0, 11));
  EXPECT_THROW(whole.getSharedDataTensor({2, 2}, 9), invalid_argument);
  EXPECT_THROW(whole.getSharedDataTensor({2, 2}, 7, false), invalid_argument);
  EXPECT_THROW(whole.getSharedDataTensor({2, 5}, 0, false), invalid_argument);
  EXPECT_THROW(whole.slice(3, 0, 3, 2), invalid_argument);

  std::array<float, 4> memory = {1, 2, 3, 4};
  EXPECT_EQ(Tensor::Map(memory.data(), sizeof(memory), {3}, 1).multiply_i(2), 0);
  EXPECT_THAT(memory, ElementsAre(1, 4, 6, 8));
  EXPECT_THROW(Tensor::Map(memory.data(), sizeof(memory), {3}, 2), invalid_argument);
}

TEST(Tensor, ARefusedCallSaysWhyAndChangesNothing) {
  Tensor a = counting({2, 3});
  Tensor row = counting({3});
  Tensor integers = Tensor::of({3}, {6, 7, 8}, DType::kI8);
  EXPECT_THAT(error_of([&] { a.add(Tensor(2, 2)); }), HasSubstr("1:1:2:3 and 1:1:2:2"));
  EXPECT_THAT(error_of([&] { a.subtract(row, Broadcasting::none()); }),
              HasSubstr("1:1:2:3 and 1:1:1:3"));
  EXPECT_THAT(error_of([&] { a.divide(Tensor::zeros({3}), Broadcasting::at_axis(2)); }),
              HasSubstr("1:1:2:3 and 3"));
  EXPECT_THAT(error_of([&] { a.add(a, row); }),
              HasSubstr("f32 1:1:2:3, but its output is f32 1:1:1:3"));
  EXPECT_THAT(error_of([&] { row.add(integers); }), HasSubstr("f32 and i8"));
  EXPECT_THAT(error_of([&] { integers.multiply(0.5); }),
              HasSubstr("i8 cannot hold the number 0.5"));
  EXPECT_THAT(error_of([&] { integers.add(128); }), HasSubstr("i8 cannot hold the number 128"));
  EXPECT_THAT(error_of([&] { Tensor::full({}, 1e5, DType::kF16); }), HasSubstr("f16 cannot hold"));
  EXPECT_THAT(error_of([&] { Tensor::full({}, -1, DType::kU64); }), HasSubstr("u64 cannot hold"));
  EXPECT_THAT(error_of([&] { Tensor::full({}, 2, DType::kBool); }), HasSubstr("bool cannot hold"));
  EXPECT_THAT(error_of([&] { Tensor::of({3}, {1, 2, NAN}).cast(DType::kI8, integers); }),
              HasSubstr("NaN"));
  EXPECT_THROW(a.divide(0), invalid_argument);
  EXPECT_THROW(a.add(Tensor()), invalid_argument);
  EXPECT_EQ(row.add_i(a), -22);
  EXPECT_EQ(a.divide_i(0.0F), -22);
  EXPECT_EQ(Tensor().multiply_i(2), -22);
  EXPECT_EQ(integers.divide_i(Tensor::of({3}, {2, 2, 0}, DType::kI8)), -22);
  EXPECT_EQ(a, counting({2, 3}));
  EXPECT_EQ(row, counting({3}));
  EXPECT_THAT(values(integers), ElementsAre(6, 7, 8));
}

TEST(Tensor, NanSurvivesAFactorOfZeroButNotInAnIgnoredOutput) {
  Tensor a = Tensor::full({64}, NAN);
  Tensor ones = Tensor::full({64}, 1);
  EXPECT_EQ(a.multiply_i(0), 0);
  EXPECT_TRUE(std::isnan(a.getValue(40)));
  EXPECT_TRUE(std::isnan(ones.add(a, 0).getValue(40)));
  EXPECT_EQ(ones.multiply(ones, a, 0), ones);
}

TEST(Tensor, ReductionsKeepTheirAxes) {
  const Tensor x = counting({2, 1, 2, 3});
  EXPECT_EQ(x.sum(0), Tensor::of({2, 3}, {6, 8, 10, 12, 14, 16}));
  EXPECT_EQ(x.sum({0, 3}, 2), Tensor::of({2, 1}, {48, 84}));
  EXPECT_EQ(x.sum(std::vector<unsigned>{2, 3}), Tensor::of({2, 1, 1, 1}, {15, 51}));
  EXPECT_EQ(x.sum_by_batch(), x.sum({1, 2, 3}));
  EXPECT_NE(x.sum(1).raw(), x.raw());
  Tensor out = Tensor::full({2, 1, 1, 3}, 10);
  EXPECT_THAT(values(x.sum(2, out, 2, 0.5)), ElementsAre(11, 15, 19, 35, 39, 43));
  EXPECT_THAT(values(x.average(2, out)), ElementsAre(1.5, 2.5, 3.5, 7.5, 8.5, 9.5));
  EXPECT_EQ(x.average().getDim(), TensorDim(1));
  EXPECT_THAT(values(x.average({})), ElementsAre(5.5));
  EXPECT_THROW(x.sum(4), out_of_range);
  EXPECT_THROW(x.average(-1), out_of_range);
  EXPECT_THROW(x.sum({}), invalid_argument);
  EXPECT_THROW(x.sum(3, out), invalid_argument);
  EXPECT_THAT(values(Tensor::full({70000}, 1).sum(0)), ElementsAre(70000));
  EXPECT_FLOAT_EQ(Tensor::of({2}, {3e30, 4e30}).l2norm(), 5e30F);
  EXPECT_THAT(Tensor::of({3, 3}, {1, 3, 3, 9, 2, 1, 5, NAN, NAN}).argmax(), ElementsAre(1, 0, 1));
}

TEST(Tensor, DotMatchesTheDefinition) {
  for (const int flags : {0, 1, 2, 3}) {
    const bool trans = flags % 2 == 1;
    const bool trans_m = flags / 2 == 1;
    const Tensor a = random_tensor(trans ? Shape{4, 1, 7, 5} : Shape{4, 1, 5, 7}, 1);
    const Tensor b = random_tensor(trans_m ? Shape{2, 1, 3, 7} : Shape{2, 1, 7, 3}, 2);
    Tensor out = Tensor::full({4, 1, 5, 3}, 8);
    const Array expected = generate(out.shape(), [&](const Index& i) {
      double total = 0.5 * 8;
      for (int64_t k = 0; k < 7; ++k) {
        total += a.getValue(i[0], 0, trans ? k : i[2], trans ? i[2] : k) *
                 b.getValue(i[0] / 2, 0, trans_m ? i[3] : k, trans_m ? k : i[3]);
      }
      return total;
    });
    expect_close(a.dotBatched(b, out, trans, trans_m, 0.5), expected, 1e-6);
    EXPECT_EQ(a.getBatchSlice(3, 1).dot(b.getBatchSlice(1, 1), trans, trans_m).add(4),
              out.getBatchSlice(3, 1));
  }
  const Tensor a = counting({2, 1, 2, 3});
  EXPECT_EQ(a.dot(counting({3, 2})), Tensor::of({2, 1, 2, 2}, {10, 13, 28, 40, 46, 67, 64, 94}));
  EXPECT_EQ(a.dot(a, true).getDim(), TensorDim(3, 3));
  EXPECT_THROW(a.dot(a), std::runtime_error);
  Tensor square = counting({2, 2});
  EXPECT_THROW(a.dot(a, square, true), invalid_argument);
  EXPECT_THAT(values(square.dot(square, square)), ElementsAre(2, 3, 6, 11));
  Tensor spoilt = Tensor::full({2, 2}, NAN).permuted({1, 0});
  EXPECT_THAT(values(square.dot(square, spoilt)), ElementsAre(22, 39, 78, 139));
  EXPECT_THAT(values(Tensor::zeros({2, 0}).dot(Tensor::zeros({0, 2}), square)),
              ElementsAre(0, 0, 0, 0));
  Tensor none;
  EXPECT_THROW(Tensor(3, 1, 1, 1).dotBatched(Tensor(2, 1, 1, 1), none), invalid_argument);
}

TEST(Tensor, TransposeNamesTheSourceOfEachAxis) {
  const Tensor x = counting({1, 2, 3, 4});
  const Tensor turned = x.transpose("1:2:0");
  EXPECT_EQ(turned.getDim(), TensorDim(1, 3, 4, 2));
  EXPECT_EQ(turned.getValue(0, 2, 1, 1), x.getValue(0, 1, 2, 1));
  Tensor matrix = counting({2, 3});
  const Tensor alias = matrix;
  EXPECT_EQ(matrix.transpose("0:2:1", matrix).getDim(), TensorDim(3, 2));
  EXPECT_THAT(values(alias), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THROW(x.transpose("0:2:1", matrix), invalid_argument);
  for (const char* direction : {"", "0:1", "0:1:1", "0:1:3", "0:1:2:3", "a:b:c"})
    EXPECT_THROW(x.transpose(direction), invalid_argument) << direction;
}

TEST(Tensor, PrintsItsTypeShapeAndEdges) {
  std::ostringstream stream;
  stream << Tensor::of({2, 2}, {0.1, -2, NAN, 100000}) << ' ' << TensorDim(3, 4);
  EXPECT_EQ(stream.str(), "f32 2:2\n[[0.1, -2],\n [nan, 100000]] f32 1:1:3:4");
  EXPECT_EQ(to_string(Tensor::of({2}, {INT64_MIN, INT64_MAX}, DType::kI64)),
            "i64 2\n[-9223372036854775808, 9223372036854775807]");
  EXPECT_EQ(to_string(counting({2000}).reshaped({2000})),
            "f32 2000\n[0, 1, 2, ..., 1997, 1998, 1999]");
  EXPECT_EQ(to_string(Tensor()), "empty");
}

TEST(Tensor, FilesKeepEveryTypeAndBit) {
  Dice dice(1);
  TensorMap saved = {{"not \"finite\"", Tensor::of({2}, {NAN, INFINITY})},
                     {"bool", Tensor::full({}, 1, DType::kBool)},
                     {"none", Tensor::zeros({0, 3})}};
  for (const DType dtype : kNumberTypes)
    saved[cat(dtype)] = random_numbers(dice, {3, 5}, dtype).permuted({1, 0});
  const ScratchFolder folder;
  const std::string path = folder.path("tensors.safetensors");
  save_tensors(path, saved);
  EXPECT_THAT(error_of([&] { save_tensors(path, {{"x", Tensor()}}); }), HasSubstr("x is empty"));
  const TensorMap loaded = load_tensors(path);
  ASSERT_EQ(loaded.size(), saved.size());
  for (const auto& [name, tensor] : saved) EXPECT_TRUE(same_bits(loaded.at(name), tensor)) << name;

  std::string bytes = file_bytes(path);
  bytes.back() ^= 1;
  EXPECT_THAT(error_of([&] { load_tensors(folder.write("flipped", bytes)); }),
              HasSubstr("damaged"));
}

TEST(Zip, JoinsLayoutsAndTypesAndFindsTheFirstAndWorstDifference) {
  const Tensor left = Tensor::of({2, 2}, {1, 2, 3, 4}, DType::kU8);
  const Tensor right = Tensor::zeros({2, 2}).permuted({1, 0});
  zip(left, Elements<float>(right), [](const Index& i, double x, float& y) {
    y = static_cast<float>(x + static_cast<double>(i[1] * (1 + 4 * i[0])));
  });
  EXPECT_EQ(to_string(compare(left, right)),
            "2 elements differ; first at (0, 1): 2 against 3; worst at (1, 1): 4 against 9");
  EXPECT_EQ(compare(left, right, {.absolute = 1}).differing, 1);
  EXPECT_TRUE(compare(left, right, {.relative = 0.6}).agrees());
  right.set({1, 0}, NAN);
  EXPECT_EQ(compare(left, right).worst->index, Index({1, 0}));
  EXPECT_TRUE(compare(right, right, {.nan_equals_nan = true}).agrees());
  EXPECT_FALSE(compare(Tensor::full({}, 1), Tensor::full({}, INFINITY), {.relative = 1}).agrees());
  EXPECT_THAT(error_of([&] { compare(left, Tensor::zeros({4})); }), HasSubstr("2:2 and 4"));
  EXPECT_EQ(values(Tensor::zeros({})).size() + values(Tensor::zeros({3, 0})).size(), 1);
}

TEST(Expression, SharesFoldsAndFuses) {
  const Tensor x = counting({2, 3});
  const Tensor y = x.add(1);
  const Tensor i = x.cast(DType::kI32);
  const Tensor j = y.cast(DType::kI32);
  const Tensor labels = Tensor::of({2}, {2, 0}, DType::kU8);
  const std::vector<std::pair<Expression, std::string>> rows = {
      {x * y + y * y - x, "multiply+multiply+add+subtract"},
      {(x + y) * (x + y), "add+multiply"},
      {-(-(1 * x * 1 / 1)) - 0, ""},
      {x - -y, "add"},
      {x + -y, "subtract"},
      {x * (Expression::full({}, 2) + 3), "multiply"},
      {x - x, "subtract"},
      {x + 0, "add"},
      {0 * x, "multiply"},
      {-(x - y), "subtract+negate"},
      {i - i + j, ""},
      {i + 0 + 0 * j, ""},
      {-(-i - j), "add"},
      {-(i - j), "subtract"},
      {-Expression::full({2, 3}, 4), "broadcast"},
      {-Expression::one_hot(labels, 3), "equal+where"},
      {cast(sigmoid(cast(i, DType::kF16)), DType::kF32), "cast+sigmoid+cast"},
  };
  for (const auto& [expression, passes] : rows) {
    EXPECT_EQ(join(expression.passes(), " "), passes);
    Tensor plain;
    EXPECT_TRUE(same_bits(expression.eval(), expression.eval(plain, false))) << passes;
  }
  EXPECT_THAT(values((-Expression::one_hot(labels, 3)).eval()), ElementsAre(0, 0, -1, -1, 0, 0));
  EXPECT_NE((x * 1).eval().raw(), x.raw());
}

TEST(Expression, IsCheckedAsItIsWritten) {
  const Tensor x = counting({2, 3});
  Tensor integers = Tensor::of({2}, {4, 0}, DType::kI32);
  EXPECT_THAT(error_of([&] { x + Tensor(2, 2); }), HasSubstr("1:1:2:3 and 1:1:2:2"));
  EXPECT_THAT(error_of([&] { x* Tensor::zeros({}, DType::kI32); }), HasSubstr("f32 and i32"));
  EXPECT_THAT(error_of([&] { exp(integers); }), HasSubstr("exp needs floats"));
  EXPECT_THAT(error_of([&] { Expression(kernels::Function::kAdd, {x}); }), HasSubstr("takes 2"));
  EXPECT_THROW(x / 0, invalid_argument);
  EXPECT_THROW((x + 1).eval(integers), invalid_argument);
  EXPECT_THAT(error_of([&] { (8 / integers).eval(integers); }), HasSubstr("divided by zero"));
  EXPECT_THAT(values(integers), ElementsAre(4, 0));

  Expression deep = x;
  for (int k = 0; k < Expression::kMaxDepth; ++k) deep = deep + 1;
  EXPECT_EQ(deep.eval(), x.add(Expression::kMaxDepth));
  EXPECT_THAT(error_of([&] { deep + 1; }), HasSubstr("at most 1000"));
}

TEST(LazyTensor, RunsItsStepsOnACopy) {
  Tensor x = counting({2, 1, 1, 2});
  LazyTensor chain = x.chain();
  chain.add_i(1).multiply_i(counting({2})).add_i(counting({2}), 2).divide_i(2).subtract_i(0.5F);
  x.setZero();
  EXPECT_THAT(values(chain.run()), ElementsAre(-0.5, 1.5, -0.5, 2.5));
  EXPECT_THAT(values(chain.run()), ElementsAre(-0.5, 1.5, -0.5, 2.5));
  EXPECT_THAT(values(chain.dot(counting({2, 2})).transpose("0:2:1").sum(0).run()),
              ElementsAre(8, 11));
  EXPECT_THAT(values(chain.sum_by_batch().average(0).average().run()), ElementsAre(19));
  EXPECT_THROW(counting({2}).chain().add_i(counting({2, 2})).run(), std::runtime_error);
  EXPECT_THROW(x.chain().divide_i(0).run(), std::runtime_error);

  LazyTensor counter = x.chain();
  for (int k = 0; k < 1100; ++k) counter.add_i(1);
  EXPECT_EQ(counter.run(), x.add(1100));
}

TEST(Dim, Folds) {
  const Dim n = Dim::symbol("n");
  const Dim m = Dim::symbol("m");
  const Dim unknown = Dim::unknown();
  const std::vector<std::pair<Dim, std::string>> rows = {
      {n * 1, "n"},
      {n + 0, "n"},
      {n * 0, "0"},
      {n - Dim::symbol("n"), "0"},
      {n / Dim::symbol("n"), "1"},
      {n / 1, "n"},
      {Dim(7) / 2, "3"},
      {Dim(-7) / 2, "-4"},
      {(n + 2) * 3 - n, "2*n+6"},
      {n * m / n, "m"},
      {(4 * n + 8) / 4, "n+2"},
      {(n + 1) / 2, "((n+1)/2)"},
      {unknown + n, "?"},
      {unknown * 0, "?"},
      {unknown - Dim::unknown(), "?"},
      {n / unknown, "?"},
      {(n + m) * (n - m) - n * n, "-m*m"},
  };
  for (const auto& [dim, text] : rows) EXPECT_EQ(to_string(dim), text);
  for (const Dim& dim : {n, unknown, Dim(3)})
    EXPECT_THAT(error_of([&] { dim / (m - m); }), HasSubstr("divided by zero"));
  EXPECT_THAT(error_of([&] { (n / m).bind({{"n", 4}, {"m", 0}}); }), HasSubstr("divided by zero"));
  EXPECT_THAT(error_of([&] { n.value(); }), HasSubstr("depends on n"));
  EXPECT_THAT(error_of([&] { n* INT64_MAX * 2; }), HasSubstr("too large"));
}

TEST(Dim, RandomFormulasBindToWhatIntegersGive) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Bindings bindings = {{"n", 1 + dice.below(9)}, {"m", 1 + dice.below(9)}};
    std::vector<std::pair<Dim, double>> pool = {{Dim::symbol("n"), bindings[0].second},
                                                {Dim::symbol("m"), bindings[1].second},
                                                {2, 2},
                                                {-3, -3}};
    for (int step = 0; step < 6; ++step) {
      const auto [a, x] = dice.pick(pool);
      const auto [b, y] = dice.pick(pool);
      const int op = dice.below(y == 0 ? 4 : 5);
      if (op == 0) pool.emplace_back(a + b, x + y);
      if (op == 1) pool.emplace_back(a - b, x - y);
      if (op == 2) pool.emplace_back(a * b, x * y);
      if (op == 3) pool.emplace_back(minimum(a, b), std::min(x, y));
      if (op == 4) pool.emplace_back(a / b, std::floor(x / y));
      ASSERT_EQ(pool.back().first.bind(bindings), pool.back().second)
          << to_string(pool.back().first);
    }
  }
}

}  // namespace
}  // namespace nntrainer::test
