#include "data/records.h"

#include "data/recognition/foreign_content.h"

namespace nntrainer {
namespace {

class RecordDataset final : public Dataset {
 public:
  RecordDataset(const InputFile& file, SampleLayout layout) : file_(file) {
    refuse_foreign_content(file);
    layout_ = std::move(layout);
    std::vector<std::string> shapes;
    for (std::vector<Field>* fields : {&layout_.inputs, &layout_.labels}) {
      for (Field& field : *fields) {
        if (!is_known(field.shape))
          throw invalid("records cannot say how long ", field.name, " is; use a .npy file");
        field = {file.name(), DType::kF32, field.shape};
        field_bytes_.push_back(field.bytes());
        record_bytes_ += field.bytes();
        shapes.push_back(to_string(field.shape));
      }
    }
    if (file.size() == 0) throw invalid("the file is empty");
    if (record_bytes_ == 0 || file.size() % record_bytes_ != 0) {
      throw invalid("its ", file.size(),
                    " bytes are not a whole number of this model's records of ", record_bytes_,
                    " bytes (float32 ", join(shapes, " then "),
                    "); it is cut short, or was made for another model");
    }
    size_ = file.size() / record_bytes_;
  }

  bool read(int64_t index, SampleBuffers sample) override {
    int64_t offset = index * record_bytes_;
    for (size_t k = 0; k < field_bytes_.size(); offset += field_bytes_[k++])
      file_.read(offset, sample[k], field_bytes_[k]);
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t /*field*/) const override {
    return cat(file_.name(), " row ", index + 1);
  }

 private:
  InputFile file_;
  std::vector<int64_t> field_bytes_;
  int64_t record_bytes_ = 0;
};

}  // namespace

std::shared_ptr<Dataset> open_records(const InputFile& file, SampleLayout layout) {
  return std::make_shared<RecordDataset>(file, std::move(layout));
}

}  // namespace nntrainer
