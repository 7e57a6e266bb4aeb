#include "base/system/file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <thread>

#include "base/json.h"
#include "base/numbers.h"
#include "base/random.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

int64_t files_in(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path("")), fs::directory_iterator());
}

TEST(File, ReadsAndMapsAStretchOfADescriptor) {
  const ScratchFolder folder;
  const Descriptor whole(open(folder.write("a", "0123456789").c_str(), O_RDONLY));
  const InputFile file(whole.get(), 3, 4, "asset");
  EXPECT_EQ(file.read_all(4), "3456");
  EXPECT_EQ(*file.map(1, 2), std::byte{'4'});
  EXPECT_THAT(error_of([&] { file.text(2, 3); }), HasSubstr("asset: the file is cut short"));
  EXPECT_THAT(error_of([&] { file.read_all(3); }), HasSubstr("past the limit of 3"));
  EXPECT_THAT(error_of([&] { InputFile(whole.get(), 8, 3, "asset"); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { InputFile(folder.path("")); }), HasSubstr("a folder"));
}

TEST(File, ChangesNothingUntilItIsCommitted) {
  const ScratchFolder folder;
  const std::string path = folder.write("a", "old");
  OutputFile(path).write(std::string(100'000, 'x'));
  require_writable(path);
  require_writable(folder.path("new"));
  EXPECT_EQ(file_bytes(path), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(File, KeepsLinksAndModesAndTakesOverWhatAKillLeft) {
  const ScratchFolder folder;
  const std::string path = folder.write("a", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("a", folder.path("link"));
  folder.write(".a.partial", "from a writer that was killed");
  replace_file(folder.path("link"), "new");
  EXPECT_EQ(file_bytes(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_TRUE(fs::is_symlink(folder.path("link")));
  EXPECT_EQ(files_in(folder), 2);
}

TEST(File, WritesIntoAPipeRatherThanReplaceIt) {
  const ScratchFolder folder;
  const std::string path = folder.path("pipe");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const Descriptor reader(open(path.c_str(), O_RDONLY | O_NONBLOCK));
  replace_file(path, "x");
  char received = 0;
  EXPECT_EQ(read(reader.get(), &received, 1), 1);
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST(File, WritersInTwoThreadsNeverMix) {
  const ScratchFolder folder;
  const std::string path = folder.path("a");
  const auto write_often = [&](char mark) {
    for (int round = 0; round < 10; ++round) {
      replace_file(path, std::string(70'000 + mark, mark));
      const std::string seen = file_bytes(path);
      EXPECT_TRUE(seen == std::string(70'000 + seen[0], seen[0]));
    }
  };
  std::thread other(write_often, 'a');
  write_often('b');
  other.join();
  EXPECT_EQ(files_in(folder), 1);
}

TEST(File, ASpoolGivesBackAnyStretch) {
  const Random random(1);
  Spool spool;
  std::string all;
  for (int piece = 0; piece < 40; ++piece) {
    const std::string bytes(random.below(piece, Spool::kMemoryBytes / 4), static_cast<char>(piece));
    spool.append(bytes.data(), static_cast<int64_t>(bytes.size()));
    all += bytes;
    const auto first = static_cast<int64_t>(random.fork("first").below(piece, all.size()));
    std::string found(all.size() - first, ' ');
    spool.read(first, found.data(), static_cast<int64_t>(found.size()));
    ASSERT_TRUE(found == all.substr(first)) << piece;
  }
}

TEST(Numbers, HalfFloatsWidenExactly) {
  const std::vector<uint16_t> bits = {0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00};
  std::vector<float> numbers(bits.size());
  decode_numbers(NumberFormat::of(DType::kF16), bits.data(), 5, numbers.data());
  EXPECT_THAT(numbers, testing::ElementsAre(1, -2.5, 0x1p-24, 65504, -INFINITY));
  decode_numbers(NumberFormat::of(DType::kBF16), bits.data(), 2, numbers.data());
  EXPECT_THAT(std::span(numbers).first(2), testing::ElementsAre(0x1p-7, -8));
}

TEST(Json, TextAndNumbersReadBackExactly) {
  const std::string text = "a \"quoted\" \\ line\n\u00e9";
  const Json json = Json::parse(to_string(JsonObject().add(text, text).add("x", 0.1 + 0.2)));
  EXPECT_EQ(json[text].text(), text);
  EXPECT_EQ(json["x"].real(), 0.1 + 0.2);
  EXPECT_THAT(error_of([&] { json["x"].integer(); }), HasSubstr("in place of a whole number"));
}

TEST(Json, BooleansAndNullAreKindsOfTheirOwn) {
  const Json json = Json::parse(R"({"tied": true, "bias": false, "scaling": null, "zero": 0})");
  EXPECT_TRUE(json["tied"].boolean());
  EXPECT_FALSE(json["bias"].boolean());
  EXPECT_TRUE(json.has("scaling"));
  for (const auto& [key, value] : json.members()) EXPECT_EQ(value.is_null(), key == "scaling");
  EXPECT_THAT(error_of([&] { json["zero"].boolean(); }), HasSubstr("in place of true or false"));
  EXPECT_THAT(error_of([&] { json["scaling"].boolean(); }), HasSubstr("type null"));
  EXPECT_THAT(error_of([&] { json["tied"].integer(); }), HasSubstr("type boolean"));
}

}  // namespace
}  // namespace nntrainer::test
