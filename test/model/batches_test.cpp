#include <gtest/gtest.h>

#include <thread>

#include "base/system/process.h"
#include "data/samples/batches.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

class Numbers final : public Dataset {
 public:
  Numbers(int64_t count, int64_t width, int64_t damaged = -1) : damaged_(damaged) {
    layout_ = {{{"x", DType::kF32, {width}}}, {{"y", DType::kF32, {1}}}};
    size_ = count;
    set_on_file(true);
  }

  bool read(int64_t index, SampleBuffers sample) override {
    if (index == damaged_) throw invalid("sample ", index, " is damaged");
    std::fill_n(static_cast<float*>(sample[0]), layout_.inputs[0].shape[0],
                static_cast<float>(index));
    *static_cast<float*>(sample[1]) = static_cast<float>(-index);
    reader = std::this_thread::get_id();
    return index + 1 < size_;
  }

  std::thread::id reader;

 private:
  int64_t damaged_;
};

BatchReader shuffled(Dataset& samples, int64_t position) {
  BatchReader reader(samples, 7, 3);
  reader.start(position, Random(1));
  return reader;
}

TEST(Batches, AreTheReadersOwnWhetherTheRingIsLongOrShort) {
  for (const auto& [count, width] : {std::pair{7 * 700 + 1, 3}, {7 * 9 + 5, 40000}}) {
    Numbers plain(count, width);
    Numbers early(count, width);
    BatchReader expected = shuffled(plain, 14);
    Batches actual(shuffled(early, 14), true);
    while (!expected.done()) {
      ASSERT_FALSE(actual.done());
      const Batch& wanted = expected.next();
      const Batch& batch = actual.next();
      ASSERT_TRUE(same_bits(batch.inputs[0], wanted.inputs[0]) &&
                  same_bits(batch.labels[0], wanted.labels[0]));
      ASSERT_EQ(actual.position(), expected.position());
      ASSERT_EQ(actual.index(0), expected.indices()[0]);
    }
    EXPECT_TRUE(actual.done());
    EXPECT_EQ(early.reader != std::this_thread::get_id(), available_cores() > 1);
  }
}

TEST(Batches, ThrowWhereTheReaderWouldAndMayBeLeftAtAnyTime) {
  Numbers samples(10000, 3, 47);
  Batches batches(BatchReader(samples, 10), true);
  for (int k = 0; k < 4; ++k) batches.next();
  EXPECT_EQ(error_of([&] { batches.next(); }), "sample 47 is damaged");
  Numbers more(100000, 3);
  EXPECT_EQ(*Batches(BatchReader(more, 10), true).next().inputs[0].data(), 0);
}

TEST(Batches, LeaveAnApplicationsSamplesOnItsThread) {
  Numbers samples(100, 3);
  samples.set_on_file(false);
  Batches(BatchReader(samples, 10), true).next();
  EXPECT_EQ(samples.reader, std::this_thread::get_id());
}

}  // namespace
}  // namespace nntrainer::test
