#include "formats/ini.h"

#include <gtest/gtest.h>
#include <regex.h>

#include <thread>

#include "compat/current_form.h"
#include "data/samples/sections.h"
#include "layers/registry.h"
#include "model/model.h"
#include "model/settings.h"
#include "support/ini_text.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

using namespace std::string_literals;
using Pairs = std::vector<std::pair<std::string, std::string>>;

bool matches(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  ensure(regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0, "a valid pattern");
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

void expect_error(const std::function<void()>& action, const std::string& pattern) {
  const std::string message = error_of(action);
  EXPECT_TRUE(matches(message, pattern)) << message << "\ndoes not match " << pattern;
}

/// The rest of the first line that starts with `prefix`.
std::string after(const std::string& text, std::string_view prefix) {
  const size_t start = text.find(prefix) + prefix.size();
  return text.substr(start, text.find_first_of("\r\n", start) - start);
}

TEST(Ini, TheCaseFilesAreAcceptedOrRefusedAsMarked) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("test/data/ini-cases")) {
    const std::string path = entry.path();
    if (!path.ends_with(".ini")) continue;
    SCOPED_TRACE(path);
    ++files;
    if (entry.path().filename().string().starts_with("bad-")) {
      expect_error([&] { Model{read_ini(path)}; }, after(file_bytes(path), "# expect: "));
      continue;
    }
    const Model model(read_ini(path));
    int64_t count = 0;
    for (const Parameter& parameter : model.network().parameters) count += parameter.shape.count();
    EXPECT_EQ(cat(count), after(file_bytes(path), "# parameters: "));
  }
  EXPECT_EQ(files, 24);
}

TEST(Ini, ReadsValuesAsWritten) {
  const std::string longest(kMaxIniLineBytes - 2, 'x');
  for (const auto& [text, value] : Pairs{
           {"k = a b  # note", "a b"},
           {"K=a;note", "a"},
           {"k = \"run#2; x\" # note", "run#2; x"},
           {"k = 'say \"a\"'", "say \"a\""},
           {R"(k = "C:\new\")", R"(C:\new\)"},
           {"k = a, \\\r\n   b,\\\n c", "a, b,c"},
           {"k = a # C:\\\nj = b", "a"},
           {"# C:\\\nk = a=b", "a=b"},
           {"j = 1\rk = 2\r", "2"},
           {"k =", ""},
           {"k = # nothing", ""},
           {"k=" + longest, longest},
           {cat("#", longest, longest, "\na=", longest, "\nb=", longest, "\nc=", longest,
                "\nd=", longest, "\nk=1"),
            "1"},
       }) {
    const Description description = parse_ini("[dense:0] # unit=3\n" + text);
    EXPECT_EQ(description.find("Dense:0")->find("k")->value, value) << text;
  }
}

TEST(Ini, ThreadsReadLongFilesSideBySide) {
  constexpr int kSections = 700;
  const auto read = [](int thread) {
    std::string text;
    for (int k = 0; k < kSections; ++k) text += cat("[s", k, "]\nk = '", thread, "#", k, "'\n");
    const Description description = parse_ini(text);
    for (int k = 0; k < kSections; ++k)
      EXPECT_EQ(description.sections.at(k).find("k")->value, cat(thread, "#", k));
  };
  std::thread other(read, 1);
  read(0);
  other.join();
}

TEST(Ini, RefusesWhatWouldBeLost) {
  testing::internal::CaptureStderr();
  for (const auto& [text, pattern] : Pairs{
           {"k = 1\n[a]", "ini:1: the key k stands before any section"},
           {"[a]\n\nk: 1", "ini:3 .a.: cannot read 'k: 1'"},
           {"[a]\n= 1", "cannot read"},
           {"[a]\nk # = 1", "cannot read"},
           {"[a] k = 1", "no section header"},
           {"[a[0]]", "no section header"},
           {"[ ]", "no name"},
           {"[caf\xe9]", "ini:1.*not UTF-8"},
           {"[a]\n[A]", "ini:2.*twice, first on line 1"},
           {"[a]\nk=1\nK=1", "ini:3.*twice, first on line 2"},
           {"[a]\nk = \"x", "not closed"},
           {"[a]\nk = \"x\",\"y\"", "follows the closing quote"},
           {"[a]\nk = C:\\\nj = 1", "ini:2.*final backslash"},
           {"[a]\nk = 1\\", "final backslash"},
           {"[a]\nk = 1\0 2"s, "control character"},
           {"\xFF\xFE[\0a\0]\0"s, "UTF-16"},
           {"[a]\nk=" + std::string(kMaxIniLineBytes - 1, 'x'), "ini:2.*1022"},
           {std::string(kMaxIniBytes + 1, '\n'), "8 MiB"},
       }) {
    expect_error([&] { parse_ini(text); }, pattern);
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  expect_error([] { read_ini("test/data"); }, "test/data");
  expect_error([] { read_ini("test/data/none.ini"); }, "none.ini.*No such file");
}

TEST(Ini, LimitsSectionsAndKeys) {
  std::string sections;
  std::string keys = "[a]\n";
  for (size_t k = 0; k <= kMaxIniSections; ++k) sections += cat("[", k, "]\n");
  for (size_t k = 0; k <= kMaxIniSectionKeys; ++k) keys += cat(k, "=1\n");
  expect_error([&] { parse_ini(sections); }, "too many sections");
  expect_error([&] { parse_ini(keys); }, "too many keys");
}

TEST(Ini, RefusesACommentThatMayBePartOfTheValue) {
  for (const char* line :
       {"path = run#2/w.bin", "path = a.csv;b.csv", "save_path = run #2/w.bin", "labels = y# old",
        "classes = C, C#", "classes = Room #1, Room #2", "classes = a, #b", "label_column = Item #",
        "backbone = a.ini#b", "TrainData = a#b"}) {
    expect_error([&] { parse_ini(cat("[a]\n", line)); }, "ini:2 .a.: [#;] .*quote the value");
  }
  for (const auto& [line, value] : Pairs{{"unit = 10#comment", "10"},
                                         {"unit = 16 #2.5 before", "16"},
                                         {"activation = relu;or tanh/sigmoid", "relu"},
                                         {"path = w.bin #a/b", "w.bin"},
                                         {"path = day.csv\t; 2 days", "day.csv"},
                                         {"classes = \"C, C#\"#2", "C, C#"}}) {
    EXPECT_EQ(parse_ini("[a]\n" + line).sections[0].entries[0].value, value);
  }
}

TEST(Ini, RefusesACommentThatCutsTheNameOfAFile) {
  const ScratchFolder folder;
  folder.write("salt ; pepper", "");
  for (const char* line : {"path = salt ; pepper", "path = a, salt ; pepper/x.npy, b # note",
                           "key_of_a_custom_layer = salt ; pepper"}) {
    expect_error([&] { read_ini(folder.write("m.ini", cat("[a]\n", line))); }, "quote the value");
  }
  EXPECT_NO_THROW(read_ini(folder.write("m.ini", "[a]\npath = salt ; sugar")));
}

TEST(Ini, KnowsEveryKeyThatTakesFreeText) {
  for (const Key& key :
       model_keys() + dataset_keys() + train_set_keys() + find_layer_type("backbone_onnx").keys) {
    if (key.kind != Kind::kText || key.name == "type" || key.name == "encoding") continue;
    EXPECT_THROW(parse_ini(cat("[a]\n", key.name, " = a#b")), Error)
        << "add " << key.name << " to takes_free_text";
  }
}

TEST(Ini, WritesAnyValueSoThatItReadsBackOrRefuses) {
  constexpr std::string_view kLetters = "ab #;=\\\"'[]\n";
  const Random random(1);
  int written = 0;
  for (uint64_t round = 0; round < 300; ++round) {
    std::string value;
    for (uint64_t k = 0; k <= round % 5; ++k)
      value += kLetters[random.fork(round).below(k, kLetters.size())];
    const Description description{{{"a", {{"k", value}, {"j", "1"}}}}};
    const bool has_both_quotes = value.find('"') != value.npos && value.find('\'') != value.npos;
    if (has_both_quotes || value.find('\n') != value.npos) {
      EXPECT_THROW(format_ini(description), Error) << value;
      continue;
    }
    EXPECT_EQ(parse_ini(format_ini(description)).find("a")->find("k")->value, value);
    ++written;
  }
  EXPECT_GT(written, 150);
}

std::string in_current_form(const Description& description) {
  const Description current = current_form(description);
  EXPECT_EQ(format_ini(current_form(current)), format_ini(current));
  return format_ini(current);
}

TEST(CurrentForm, MovesObsoleteKeys) {
  for (const auto& [old, current] : Pairs{
           {"[Model] Optimizer=adam Beta1=0.8", "[Model] [optimizer] type=adam beta1=0.8"},
           {"[Model] Learning_rate=4e-7 [Optimizer] type=sgd",
            "[Model] [Optimizer] type=sgd learning_rate=4e-7"},
           {"[fork] type=Output", "[fork] type=multiout"},
           {"[DataSet] BufferSize=3 TrainData=a ValidData=b LabelData=c [valid_set] path=d",
            "[valid_set] path=d [train_set] type=file path=a buffer_size=3"},
       }) {
    EXPECT_EQ(in_current_form(ini(old)), format_ini(ini(current)));
  }
  EXPECT_EQ(in_current_form(parse_ini("[my layer]\ninput_layers = a b, c (1)")),
            format_ini(ini("[mylayer] input_layers=ab,c(1)")));
  Description overridden = ini("[model] optimizer=sgd learning_rate=1");
  overridden.section("optimizer").set("learning_rate", "2");
  EXPECT_EQ(in_current_form(overridden),
            format_ini(ini("[model] [optimizer] learning_rate=2 type=sgd")));

  for (const auto& [text, pattern] : Pairs{
           {"[model] optimizer=sgd [optimizer] type=adam", "ini:2.*optimizer = sgd is also set"},
           {"[model] learning_rate=1 [LearningRateScheduler]", "learning_rate = 1 is also set"},
           {"[dataset] traindata=a validdate=b", "did you mean validdata"},
           {"[a] backbone=net.pb", "ini:2 .a.*NNStreamer.*onnx"},
           {"[a] backbone=net.pb", "NNStreamer"},
       }) {
    expect_error([&] { current_form(ini(text)); }, pattern);
  }
}

TEST(CurrentForm, SplicesBackbones) {
  const ScratchFolder folder;
  folder.write("inner.ini",
               ini_lines("[model] epochs=9 [a] input_shape=4 trainable=false [b] type=t"));
  folder.write("outer.ini", ini_lines("[nested] backbone=inner.ini [c] type=t"));
  folder.write("loop.ini", ini_lines("[again] backbone=./loop.ini"));
  folder.write("empty.ini", "");
  for (size_t depth = 0; depth <= kMaxBackboneDepth; ++depth)
    folder.write(cat(depth, ".ini"), cat("[deeper]\nbackbone=", depth + 1, ".ini"));
  const auto model = [&](const std::string& text) {
    Description description = ini(text);
    description.directory = folder.path("");
    return description;
  };
  for (const auto& [text, spliced] : Pairs{
           {"[x] backbone=outer.ini [d] type=t",
            "[a] input_shape=4 trainable=false [b] type=t [c] type=t [d] type=t"},
           {"[x] backbone=inner.ini trainable=true input_shape=1:1:4 input_layers=y",
            "[a] trainable=true input_shape=1:1:4 input_layers=y [b] type=t trainable=true"},
           {"[x] backbone=net.onnx",
            cat("[x] model_path=", folder.path("net.onnx"), " type=backbone_onnx")},
       }) {
    EXPECT_EQ(in_current_form(model(text)), format_ini(ini(spliced)));
  }
  Description overridden = model("[x] backbone=inner.ini");
  overridden.section("B").set("unit", "2");
  EXPECT_EQ(in_current_form(overridden),
            format_ini(ini("[a] input_shape=4 trainable=false [b] type=t unit=2")));

  for (const auto& [text, pattern] : Pairs{
           {"[x] backbone=loop.ini", "loop.ini:2.*includes itself"},
           {"[x] backbone=0.ini", "nested too deeply"},
           {"[x] backbone=empty.ini", "has no layers"},
           {"[x] backbone=missing.ini", "missing.ini.*No such file"},
           {"[x] backbone=inner.ini input_shape=5", "differs from the 4"},
           {"[x] backbone=inner.ini activation=relu", "unknown key activation"},
       }) {
    expect_error([&] { current_form(model(text)); }, pattern);
  }
}

TEST(Ini, ModelsThatCannotWorkNameTheirCause) {
  for (const auto& [text, pattern] : Pairs{
           {"model_tensor_type=FP16-FP16 [x] type=input input_shape=4",
            "FP16-FP16 is not supported; use FP32"},
           {"tensor_format=NHWC [x] type=input input_shape=4", "NHWC is not supported"},
           {"input_layers=a [a] type=input input_shape=4 [b] type=input input_shape=4",
            "leaves out b"},
           {"label_layers=x [x] type=input input_shape=4 [l] type=mse", "names x, which is not"},
           {"[a,b] type=input input_shape=4", "cannot name a layer"},
           {"[x] type=weight dim=3 weight_name=w", "has no input"},
           {"[x] type=embedding weight_initializer=None", "leave memory unset"},
           {"[x] type=time_dist input_shape=4", "distribute = true"},
           {"[x] type=add input_shape=4", "got 1 input_layers; it takes 2"},
           {"[x] type=sin input_shape=4 shared_from=y", "shared_from names y, which is no layer"},
           {"[x] type=sin input_shape=4 shared_from=y [y] type=sin shared_from=x", "cycle"},
           {"[x] type=sin input_shape=4 [y] type=cos shared_from=x", "of type sin"},
           {"[x] type=fully_connected input_shape=4 unit=3 [y] type=fully_connected unit=3 "
            "shared_from=x",
            "3:3 here but 4:3"},
           {"[x] type=fully_connected input_shape=3 unit=3 [y] type=fully_connected unit=3 "
            "shared_from=x disable_bias=true",
            "differ in the tensors"},
           {"[x] type=sin input_shape=3 [y] type=sin shared_from=x trainable=false",
            "make them agree"},
           {"[x] type=sin input_shape=2:2:2 distribute=true", "1:T:F"},
           {"[x] type=slice input_shape=4 axis=3 start_index=2 end_index=6", "at most 5"},
           {"[x] type=split input_shape=4 axis=3 split_number=3", "does not divide"},
           {"[x] type=split input_shape=2000000000 axis=3", "too many"},
           {"[x] type=reduce_sum input_shape=4 axis=4", "use 1 .C., 2 .H. or 3"},
           {"[x] type=permute input_shape=4 direction=1,1,2", "each of 1, 2 and 3 once"},
           {"[x] type=reshape input_shape=4 target_shape=2:-1", "ini:5.*target_shape = 2:-1"},
           {"[x] type=embedding input_shape=2:4 in_dim=2 out_dim=2", "1:1:T"},
           {"[x] type=multiout input_shape=4 [y] type=sin input_layers=x(2000000000)",
            "names no output"},
       }) {
    expect_error([&] { Model{ini("[model] " + text)}; }, pattern);
  }
}

}  // namespace
}  // namespace nntrainer::test
