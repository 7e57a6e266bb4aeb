#include "formats/safetensors.h"

#include <gtest/gtest.h>

#include "formats/tensor_file.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

using namespace std::string_literals;

std::string framed(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header +
         std::string(data_bytes, '\xff');
}

TEST(Safetensors, MetadataMayBeNull) {
  const ScratchFolder folder;
  folder.write("null", framed(R"({"__metadata__" : null})", 0));
  EXPECT_TRUE(SafetensorsFile(InputFile(folder.path("null"))).metadata().empty());
  folder.write("number", framed(R"({"__metadata__":1})", 0));
  EXPECT_THROW(SafetensorsFile(InputFile(folder.path("number"))), Error);
}

TEST(Safetensors, OpensTypesThatItCannotReadAndRefusesThemByName) {
  const ScratchFolder folder;
  // The bytes of four elements, as the safetensors library 0.8 demands them.
  for (const auto& [type, bytes] : std::map<std::string, int>{{"F4", 2},
                                                              {"F6_E2M3", 3},
                                                              {"F6_E3M2", 3},
                                                              {"F8_E4M3", 4},
                                                              {"F8_E4M3FNUZ", 4},
                                                              {"F8_E5M2", 4},
                                                              {"F8_E5M2FNUZ", 4},
                                                              {"F8_E8M0", 4},
                                                              {"C64", 32}}) {
    folder.write("w", framed(cat(R"({"narrow":{"dtype":")", type,
                                 R"(","shape":[4],"data_offsets":[0,)", bytes, "]}}"),
                             bytes));
    const SafetensorsFile file{InputFile(folder.path("w"))};
    file.verify();
    EXPECT_FALSE(file.tensors().at("narrow").fills(DType::kF32, {4}));
    EXPECT_FALSE(file.tensors().at("narrow").fills(DType::kU8, {4}));
    const std::string message = error_of([&] { load_tensors(folder.path("w")); });
    EXPECT_NE(message.find("narrow is of type " + type), std::string::npos) << message;
  }
}

TEST(Safetensors, TheSecondVersionIsWrittenOnRequestAndDoesNotSpread) {
  const ScratchFolder folder;
  const auto written_as = [&](const Metadata& metadata, std::string_view version) {
    write_safetensors(folder.path("w"), {TensorSource::of("t", Tensor::zeros({1}))}, metadata);
    return file_bytes(folder.path("w")).find(cat(kVersionKey, "\":\"", version, '"')) !=
           std::string::npos;
  };
  EXPECT_TRUE(written_as({}, "1"));
  EXPECT_TRUE(written_as({{kVersionKey, "7"}}, "1"));
  EXPECT_TRUE(written_as({{kVersionKey, kSecondVersion}}, "2"));
  const SafetensorsFile second{InputFile(folder.path("w"))};
  second.verify();
  EXPECT_TRUE(written_as(second.metadata(), "1"));
  folder.write("later", framed(R"({"__metadata__":{"nntrainer.version":"3"}})", 0));
  EXPECT_THROW(SafetensorsFile(InputFile(folder.path("later"))), Error);
}

TEST(Safetensors, NamesMustBeUtf8) {
  for (const std::string& text : {""s, "a\0\"\\"s, "caf\xc3\xa9"s, "\xef\xbf\xbd\xf0\x9f\x99\x82"s})
    EXPECT_TRUE(is_utf8(text)) << text;
  // Latin-1, cut short, overlong, a surrogate, and past U+10FFFF.
  for (const char* text : {"caf\xe9", "\xe2\x82", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"})
    EXPECT_FALSE(is_utf8(text)) << text;
  const ScratchFolder folder;
  EXPECT_THROW(write_safetensors(folder.path("w"), {}, {{"name", "caf\xe9"}}), Error);
}

}  // namespace
}  // namespace nntrainer::test
