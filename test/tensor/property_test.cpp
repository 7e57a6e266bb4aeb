// Seeded random arithmetic, casts and expressions against the naive reference.
#include <gtest/gtest.h>
#include <tensor.h>

#include <thread>

#include "support/reference.h"
#include "tensor/naive.h"

namespace nntrainer::test {
namespace {

using kernels::Function;

constexpr std::array kArithmetic = {Function::kAdd, Function::kSubtract, Function::kMultiply,
                                    Function::kDivide, Function::kPow};

/// Now and then with an axis longer than one of the kernel's blocks.
Shape random_shape(Dice& dice) {
  Shape shape = Shape::filled(dice.below(5), 1);
  const bool large = shape.rank() > 0 && dice.one_in(16);
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = 1 + dice.below(large ? 2 : 4);
  if (shape.rank() > 0 && (large || dice.one_in(3)))
    shape[dice.below(shape.rank())] = 1 + dice.below(large ? 700 : 20);
  return shape;
}

/// Axes [first, end) of `shape`, some of them as 1.
Shape part_of(Dice& dice, const Shape& shape, int first, int end) {
  Shape part;
  for (int axis = first; axis < end; ++axis) part.push_back(dice.one_in(3) ? 1 : shape[axis]);
  return part;
}

Shape broadcastable_to(Dice& dice, const Shape& shape) {
  if (dice.one_in(2)) return shape;
  return part_of(dice, shape, dice.one_in(2) ? 0 : dice.below(shape.rank() + 1), shape.rank());
}

/// Dense, or with permuted axes and gaps. It takes up to twice its count from `first` on.
Tensor random_view(Dice& dice, const Tensor& storage, int64_t first, const Shape& shape) {
  if (dice.one_in(2)) return storage.slice(0, first, shape.count()).reshaped(shape);
  Axes order;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    order.push_back(axis);
    std::swap(order[axis], order[dice.below(axis + 1)]);
  }
  Shape stored = permuted(shape, inverse_permutation(order));
  const int axis = dice.below(std::max(shape.rank(), 1));
  const int step = shape.rank() == 0 ? 1 : 1 + dice.below(2);
  if (step == 2) stored[axis] *= 2;
  const Tensor block = storage.slice(0, first, stored.count()).reshaped(stored);
  return (step == 2 ? block.slice(axis, 0, stored[axis] / 2, 2) : block).permuted(order);
}

Shape joint_shape(const Shape& a, const Shape& b) {
  Shape shape = a.rank() > b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis)
    shape[axis] = std::max(a[axis], b[axis]);
  return shape;
}

/// One random call, whose tensors are all views of one storage.
class Trial {
 public:
  explicit Trial(uint64_t seed) : dice_(seed) {
    const Shape shape = random_shape(dice_);
    room_ = 2 * shape.count() + 3;
    storage_ = random_numbers(dice_, {3 * room_}, dtype_);
    a_ = view(0, in_place_ || dice_.below(3) > 0 ? shape : broadcastable_to(dice_, shape));
    choose_operand(shape);
    if (in_place_) {
      out_ = a_;
    } else if (dice_.one_in(3) && x_.shape() == shape_) {
      out_ = x_;
    } else if (dice_.below(4) > 0) {
      out_ = view(dice_.below(3), shape_);
    }
    if (function_ == Function::kDivide && !x_.empty() && dice_.one_in(4))
      x_.set(Index::filled(x_.shape().rank(), 0), 0);
  }

  void check() {
    const Tensor before = storage_.clone();
    const std::optional<std::vector<Naive>> expected = reference();
    const bool allocates = out_.empty();
    const bool done = call();
    ASSERT_EQ(done, expected.has_value());
    if (done) {
      ASSERT_EQ(out_.shape(), shape_);
      size_t next = 0;
      for (const Index& index : Indices(shape_)) {
        const Naive found = element(out_, index);
        ASSERT_TRUE(matches(found, (*expected)[next]))
            << to_string(found.scalar()) << " is not " << to_string((*expected)[next].scalar());
        ++next;
        if (allocates) continue;
        const std::byte* written = address(out_, index);
        std::memcpy(before.raw() + (written - storage_.raw()), written, size_of(dtype_));
      }
    }
    EXPECT_TRUE(same_bits(before, storage_)) << "an element outside the result changed";
  }

 private:
  Tensor view(int region, const Shape& shape) {
    return random_view(dice_, storage_, region * room_ + dice_.below(4), shape);
  }

  void choose_operand(const Shape& shape) {
    const int rule = dice_.below(6);
    const int region = dice_.one_in(4) ? 0 : 1;
    if (rule == 0) {
      rule_ = Broadcasting::none();
      x_ = dice_.one_in(4) ? a_ : view(region, a_.shape());
    } else if (rule == 1 && a_.shape().rank() > 0) {
      const int rank = a_.shape().rank();
      rule_ = Broadcasting::at_axis(dice_.below(rank));
      const int end = rule_.axis + dice_.below(rank - rule_.axis + 1);
      x_ = view(region, part_of(dice_, a_.shape(), rule_.axis, end));
    } else if (rule != 2) {
      x_ = view(region, broadcastable_to(dice_, shape));
    }
    shape_ =
        rule_.rule != Broadcasting::Rule::kNumPy ? a_.shape() : joint_shape(a_.shape(), x_.shape());
  }

  Naive operand_at(const Index& index) const {
    if (x_.empty()) return number_;
    if (rule_.rule != Broadcasting::Rule::kAtAxis) return element(x_, index);
    return element(x_, Index(std::span(index.begin() + rule_.axis, x_.shape().rank())));
  }

  /// Absent if the call must be refused.
  std::optional<std::vector<Naive>> reference() const {
    if (x_.empty() && function_ == Function::kDivide && number_.scalar() == 0) return std::nullopt;
    const Naive factor = is_float(dtype_) ? rounded(dtype_, factor_) : wrapped(dtype_, factor_);
    std::vector<Naive> results;
    for (const Index& index : Indices(shape_)) {
      Naive x = operand_at(index);
      if (function_ == Function::kAdd) x = *combine(Function::kMultiply, x, factor);
      std::optional<Naive> y = combine(function_, element(a_, index), x);
      if (!y) return std::nullopt;
      if (function_ == Function::kMultiply && factor_ != 0 && !out_.empty())
        y = combine(Function::kAdd, *y,
                    *combine(Function::kMultiply, element(out_, index), factor));
      results.push_back(*y);
    }
    return results;
  }

  /// Only powf is not rounded correctly: it may be off by one place.
  bool matches(const Naive& found, const Naive& expected) const {
    return identical(found, expected) || (function_ == Function::kPow && is_float(dtype_) &&
                                          std::abs(found.real - expected.real) <=
                                              std::ldexp(std::max(std::abs(expected.real), 0x1p-14),
                                                         -format_of(dtype_).fraction_bits));
  }

  bool call() {
    const TensorOrScalar x = x_.empty() ? TensorOrScalar(number_.scalar()) : x_;
    if (in_place_) return call_in_place(x) == 0;
    try {
      if (out_.empty() && dice_.one_in(2)) {
        out_ = call_allocating(x);
      } else {
        EXPECT_EQ(&call_into(x), &out_);
      }
      return true;
    } catch (const std::invalid_argument&) {
      return false;
    }
  }

  int call_in_place(const TensorOrScalar& x) {
    if (function_ == Function::kAdd) return a_.add_i(x, factor_, rule_);
    if (function_ == Function::kSubtract) return a_.subtract_i(x, rule_);
    if (function_ == Function::kMultiply) return a_.multiply_i(x, factor_, rule_);
    return function_ == Function::kDivide ? a_.divide_i(x, rule_) : a_.pow_i(x, rule_);
  }

  Tensor call_allocating(const TensorOrScalar& x) const {
    if (function_ == Function::kAdd) return a_.add(x, factor_, rule_);
    if (function_ == Function::kSubtract) return a_.subtract(x, rule_);
    if (function_ == Function::kMultiply) return a_.multiply(x, factor_, rule_);
    return function_ == Function::kDivide ? a_.divide(x, rule_) : a_.pow(x, rule_);
  }

  Tensor& call_into(const TensorOrScalar& x) {
    if (function_ == Function::kAdd) return a_.add(x, out_, factor_, rule_);
    if (function_ == Function::kSubtract) return a_.subtract(x, out_, rule_);
    if (function_ == Function::kMultiply) return a_.multiply(x, out_, factor_, rule_);
    return function_ == Function::kDivide ? a_.divide(x, out_, rule_) : a_.pow(x, out_, rule_);
  }

  Dice dice_;
  DType dtype_ = dice_.one_in(3) ? DType::kF32 : dice_.pick(kNumberTypes);
  Function function_ = dice_.pick(kArithmetic);
  bool in_place_ = dice_.one_in(3);
  // Alpha or beta. Its products are exact, so it makes no difference whether BLAS fuses them.
  int factor_ = dice_.below(3);
  Naive number_ = random_number(dice_, dtype_);  // the operand if `x_` is empty
  Broadcasting rule_;
  int64_t room_ = 0;
  Tensor storage_, a_, x_, out_;
  Shape shape_;
};

TEST(TensorProperties, EveryFormTypeRuleAndAliasingMatchesTheReference) {
  uint64_t seed = 0;
  for_each_target([&] {
    for (int trial = 0; trial < 700 && !testing::Test::HasFailure(); ++trial) {
      SCOPED_TRACE(cat("seed ", ++seed));
      Trial(seed).check();
    }
  });
}

TEST(TensorProperties, CopiesBetweenAnyTwoLayoutsMoveEachElement) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const Shape shape = {1 + dice.below(2), 1 + dice.below(dice.one_in(8) ? 150 : 20),
                         1 + dice.below(12)};
    const Tensor storage = Tensor::zeros({4 * shape.count()}, dice.pick(kNumberTypes));
    for (std::byte& byte : std::span(storage.raw(), storage.bytes()))
      byte = static_cast<std::byte>(dice.bits());
    const Tensor from = random_view(dice, storage, 0, shape);
    Tensor to = random_view(dice, storage, dice.below(2 * shape.count()), shape);
    std::vector<Naive> expected;
    for (const Index& index : Indices(shape)) expected.push_back(element(from, index));
    to.fill(from);
    size_t next = 0;
    for (const Index& index : Indices(shape))
      ASSERT_TRUE(identical(element(to, index), expected[next++])) << "seed " << seed;
  }
}

TEST(TensorProperties, WritingIntoAnOutputAllocatesNothing) {
  Dice dice(1);
  for (const DType dtype : kNumberTypes) {
    Tensor a = random_numbers(dice, {40, 30}, dtype);
    const Tensor row = random_numbers(dice, {30}, dtype);
    Tensor out = a.add(a);  // which also loads OpenBLAS
    Tensor turned = Tensor::zeros({30, 40}, dtype).permuted({1, 0});
    EXPECT_EQ(count_allocations([&] {
                a.add(row, out, 2).multiply(a, turned, 2);
                a.subtract(out, out).divide(3, out).pow(2, turned);
                EXPECT_EQ(a.add_i(out) + a.multiply_i(2) + a.divide_i(row), 0);
              }),
              0);
  }
}

TEST(TensorProperties, LongVectorsCrossTheChunksOfBlasOnManyThreads) {
  constexpr int64_t kCount = 3 * 8192 + 5;
  const Tensor a = random_tensor({kCount}, 1);
  const Tensor b = random_tensor({kCount}, 2);
  std::array<Tensor, 3> results;
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Tensor& result : results) {
    threads.emplace_back([&] {
      result = a.multiply(0.5F).add(b, 2);
      result.subtract_i(a);
      result.multiply_i(4);
    });
  }
  for (std::thread& thread : threads) thread.join();
  const NumberReader expected(
      {kCount}, [&](const Index& i) { return (a.at(i) * 0.5F + 2 * b.at(i) - a.at(i)) * 4; });
  for (const Tensor& result : results) EXPECT_TRUE(compare(result, expected).agrees());
}

Naive naive_cast(const Naive& x, DType to) {
  if (!is_float(x.dtype) && !is_float(to)) return wrapped(to, x.bits);
  if (is_float(x.dtype) && is_float(to)) return rounded(to, x.real);
  if (is_float(to)) {
    // A double holds 53 bits; the lowest stands for all that it cannot hold.
    const uint64_t size = x.magnitude();
    const uint64_t held = size >> 53 == 0 ? size : (size >> 11 | (size % 2048 != 0 ? 1 : 0)) << 11;
    return rounded(to, x.is_negative() ? -static_cast<double>(held) : static_cast<double>(held));
  }
  const bool is_signed = Naive{to}.is_signed();
  const auto bits = static_cast<int>(8 * size_of(to)) - (is_signed ? 1 : 0);
  const uint64_t highest = ~uint64_t{0} >> (64 - bits);
  if (x.real >= std::ldexp(1, bits)) return wrapped(to, highest);
  if (x.real <= (is_signed ? -std::ldexp(1, bits) : 0)) return wrapped(to, ~highest);
  const auto size = static_cast<uint64_t>(std::abs(x.real));
  return wrapped(to, x.real < 0 ? 0 - size : size);
}

void expect_cast(const Tensor& from, DType to) {
  const Tensor result = from.cast(to);
  for (int64_t i = 0; i < from.count(); ++i) {
    const Naive x = decode(from.dtype(), from.raw() + i * size_of(from.dtype()));
    const Naive found = decode(to, result.raw() + i * size_of(to));
    if (identical(found, naive_cast(x, to))) continue;
    FAIL() << cat(from.dtype(), " ", x.scalar(), " became ", to, " ", found.scalar());
  }
}

TEST(TensorProperties, CastsBetweenAllTypesMatchTheReference) {
  Dice dice(2);
  for_each_target([&] {
    for (const DType from : kNumberTypes) {
      Tensor x = Tensor::zeros({101}, from);
      for (int64_t i = 0; i < x.count(); ++i) {
        do {
          const uint64_t bits = dice.bits() >> dice.pick(std::array{0, 0, 24, 50, 60});
          std::memcpy(x.raw() + i * size_of(from), &bits, size_of(from));
        } while (std::isnan(element(x, {i}).real));
      }
      for (const DType to : kNumberTypes) {
        expect_cast(x, to);
        if (is_integer(from)) expect_cast(random_numbers(dice, {37}, from), to);
      }
    }
  });
}

TEST(TensorProperties, SixteenBitFloatsRoundToNearestEvenAndKeepInfinityAndNan) {
  for (const DType half : {DType::kF16, DType::kBF16}) {
    // Every 13th number, and the float32 at, just below and just above each one's tie.
    constexpr int64_t kCount = 65536 / 13 + 1;
    const Tensor numbers = Tensor::uninitialized({kCount}, half);
    const Tensor ties = Tensor::uninitialized({kCount * 3});
    for (int64_t i = 0; i < kCount; ++i) {
      const std::array bits = {static_cast<uint16_t>(13 * i), static_cast<uint16_t>(13 * i + 1)};
      std::memcpy(numbers.raw() + 2 * i, bits.data(), 2);
      const auto* pair = reinterpret_cast<const std::byte*>(bits.data());
      const auto tie =
          static_cast<float>((decode(half, pair).real + decode(half, pair + 2).real) / 2);
      std::copy_n(std::array{tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)}.begin(),
                  3, ties.data() + 3 * i);
    }
    const Tensor edges = Tensor::of(
        {9}, {65519.0F, 65520.0F, -1e5F, 0x1p-25F, 0x1.01p-25F, 3.4e38F, INFINITY, -INFINITY, NAN});
    for_each_target([&] {
      expect_cast(numbers, DType::kF32);
      expect_cast(ties, half);
      expect_cast(edges, half);
    });
  }
  // Rounding through float32 would lose the last 1 and make a tie of these.
  const int64_t above_tie = (int64_t{1} << 40) + (int64_t{1} << 32) + 1;
  EXPECT_EQ(Tensor::full({}, above_tie, DType::kI64).cast(DType::kBF16)({}), 0x1.02p40);
  EXPECT_EQ(Tensor::full({}, 1 + 0x1p-11 + 0x1p-40, DType::kF16)({}), 1 + 0x1p-10);
}

/// An expression together with its elements, computed naively.
struct Sample {
  Expression expression;
  std::vector<Naive> elements;  // broadcast to the shape of the whole trial
};

Sample leaf(const Expression& expression, const Tensor& tensor, const Shape& shape) {
  Sample sample{expression, {}};
  for (const Index& index : Indices(shape)) sample.elements.push_back(element(tensor, index));
  return sample;
}

Sample negated(const Sample& x) {
  Sample sample{-x.expression, {}};
  for (const Naive& a : x.elements)
    sample.elements.push_back(is_float(a.dtype) ? Naive{a.dtype, -a.real}
                                                : wrapped(a.dtype, 0 - a.bits));
  return sample;
}

/// Absent where an integer would be divided by zero, or a float be subnormal in float32.
std::optional<Sample> combined(Function function, const Sample& a, const Sample& b) {
  Sample sample{{function, {a.expression, b.expression}}, {}};
  for (size_t i = 0; i < a.elements.size(); ++i) {
    const std::optional<Naive> y = combine(function, a.elements[i], b.elements[i]);
    if (!y || (y->real != 0 && std::abs(y->real) < 0x1p-126)) return std::nullopt;
    sample.elements.push_back(*y);
  }
  return sample;
}

void check_random_expression(Dice& dice) {
  const DType dtype = dice.one_in(3) ? DType::kF32 : dice.pick(kNumberTypes);
  const Shape shape = {1 + dice.below(3), 1 + dice.below(12)};
  const Tensor storage = random_numbers(dice, {4 * shape.count()}, dtype);
  const Tensor first = random_view(dice, storage, 0, shape);
  std::vector<Sample> pool = {leaf(first, first, shape)};
  for (int k = dice.one_in(8) ? 20 : 2; k > 0; --k) {
    const Tensor x =
        random_view(dice, storage, dice.below(2 * shape.count()), broadcastable_to(dice, shape));
    pool.push_back(leaf(x, x, shape));
  }
  for (const double number : {0.0, -0.0, 1.0, 2.0}) {
    const Shape fill = dice.one_in(4) ? shape : Shape{};
    pool.push_back(
        leaf(Expression::full(fill, number, dtype), Tensor::full({}, number, dtype), shape));
  }
  for (int k = 1 + dice.below(dice.one_in(8) ? 80 : 10); k > 0; --k) {
    const Sample a = dice.one_in(4) ? dice.pick(pool) : pool.back();
    const Sample b = dice.one_in(3) ? negated(dice.pick(pool)) : dice.pick(pool);
    const Function function = kArithmetic[dice.below(4)];
    std::optional<Sample> next =
        dice.one_in(2) ? combined(function, a, b) : combined(function, b, a);
    if (next) pool.push_back(dice.one_in(4) ? negated(*next) : *next);
  }

  const Sample& root = pool.back();
  Tensor plain;
  root.expression.eval(plain, false);
  Tensor overwritten = root.expression.shape() == shape ? first : Tensor();
  for (const Tensor& result : {plain, root.expression.eval(), root.expression.eval(overwritten)}) {
    ASSERT_EQ(result.shape(), root.expression.shape());
    size_t next = 0;
    for (const Index& index : Indices(shape)) {
      const Naive expected = root.elements[next++];
      ASSERT_TRUE(identical(element(result, index), expected))
          << cat(dtype, " at ", index, " by ", join(root.expression.passes(), " "));
    }
  }
}

TEST(TensorProperties, RandomExpressionsKeepTheirBitsWithSimplificationOnAndOff) {
  for (uint64_t seed = 1; seed <= 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    Dice dice(seed);
    check_random_expression(dice);
  }
}

}  // namespace
}  // namespace nntrainer::test
