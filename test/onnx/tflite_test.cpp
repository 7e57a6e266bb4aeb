#include <fcntl.h>
#include <gmock/gmock.h>

#include "import/tflite/read_model.h"
#include "model/model.h"
#include "model/random_batch.h"
#include "model/training/trainer.h"
#include "small_model.h"
#include "support/ini_text.h"
#include "support/op_case.h"

namespace nntrainer::test {
namespace {

using testing::HasSubstr;

Tensor predictions(const std::string& path) {
  Model model(ini(cat("[model] threads=1 [net] backbone=", path)));
  return model.predict(RandomBatches(sample_layout(model.network()), 2, 1).next())[0].clone();
}

TEST(Tflite, TheReferenceListsEveryOperator) {
  const std::string page = file_bytes("docs/reference/tflite.md");
  for (const std::string_view name : tflite::supported_operators())
    EXPECT_THAT(page, HasSubstr(cat("`", name, "`")));
}

TEST(Tflite, AFileThatIsCutShortIsRefusedAsSuch) {
  const std::string whole = file_bytes("test/data/tflite/classifier.tflite");
  // Its last string ends in padding.
  for (size_t length = 0; length + 8 < whole.size(); ++length) {
    const InputFile file = InputFile::in_memory(whole.data(), static_cast<int64_t>(length), "m");
    ASSERT_THAT(error_of([&] { tflite::read_model(file); }), HasSubstr("damaged or cut short"))
        << length;
  }
  const ScratchFolder folder;
  EXPECT_THAT(error_of([&] { predictions(folder.write("m.tflite", serialized(small_model()))); }),
              HasSubstr("m.tflite: this is not a TFLite model"));
}

TEST(AttachedFile, HoldsAModelOfEitherFormatAtAnyOffset) {
  const ScratchFolder folder;
  for (const auto& [name, bytes] :
       {std::pair("m.onnx", serialized(small_model())),
        std::pair("m.tflite", file_bytes("test/data/tflite/classifier.tflite"))}) {
    const Tensor expected = predictions(folder.write(name, bytes));
    const std::string path = folder.path(cat("assets/", name));
    for (const int64_t offset : {3, 4100}) {
      const std::string archive = folder.write("app.apk", std::string(offset, 'x') + bytes + "end");
      attach_file({Descriptor(open(archive.c_str(), O_RDONLY | O_CLOEXEC)).get(), offset,
                   std::ssize(bytes), path});
      EXPECT_TRUE(same_bits(predictions(path), expected));
    }
    EXPECT_THAT(error_of([&] { replace_file(path, ""); }), HasSubstr("cannot be written"));
    detach_file(path);
    EXPECT_THAT(error_of([&] { predictions(path); }), HasSubstr("cannot open"));
  }
}

}  // namespace
}  // namespace nntrainer::test
