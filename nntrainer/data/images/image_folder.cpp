#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/file.h"
#include "data/images/image_file.h"
#include "data/images/image_folder.h"
#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

/// Up to this size, the resized images are kept rather than decoded again in each epoch.
constexpr int64_t kSpoolLimit = int64_t{1} << 30;
constexpr int kDepthLimit = 16;
// A JPEG is shrunk while it is decoded only so far that the filter still has cells to average.
constexpr int64_t kDecodeMargin = 3;

struct ImageFile {
  std::string path;
  std::string class_name;  // empty outside a class folder
};

bool is_clutter(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

void list_images(const fs::path& folder, const std::string& class_name, int depth,
                 std::vector<ImageFile>& images) {
  static const std::set<std::string> kUnread = {".avif", ".bmp", ".gif", ".heic", ".heif",
                                                ".pgm",  ".ppm", ".tif", ".tiff", ".webp"};
  if (depth > kDepthLimit)
    throw invalid("folders are nested more than ", kDepthLimit, " deep").at(folder.string());
  std::error_code error;
  std::set<fs::path> entries;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    entries.insert(entry->path());
  if (error) throw Error(Code::kIo, "cannot list: ", error.message()).at(folder.string());
  for (const fs::path& path : entries) {
    const std::string name = path.filename();
    if (is_clutter(name)) continue;
    if (fs::is_directory(path, error)) {
      list_images(path, depth == 0 ? name : class_name, depth + 1, images);
    } else if (is_image_name(name)) {
      images.push_back({path, class_name});
    } else if (kUnread.contains(extension_of(name))) {
      throw invalid("only PNG and JPEG are read; convert or remove it").at(path.string());
    }
  }
}

class Images final : public Dataset {
 public:
  Images(const std::vector<std::string>& paths, const SampleRequest& request) {
    const Field& input = request.layout.inputs.front();
    if (input.shape.rank() != 3 || !is_known(input.shape) ||
        (input.shape[0] != 1 && input.shape[0] != 3)) {
      throw invalid("images need an input_shape of 1:H:W or 3:H:W, but ", input.name, " takes ",
                    input.shape);
    }
    for (const std::string& path : paths) {
      if (is_folder(path)) {
        list_images(path, "", 0, files_);
      } else {
        files_.push_back({path, ""});
      }
    }
    if (files_.empty()) throw invalid("the folder holds no PNG or JPEG images");
    size_ = static_cast<int64_t>(files_.size());
    layout_.inputs = {{paths.front(), DType::kU8, input.shape}};
    if (request.labelled) number_classes();
    if (input.shape.count() > kSpoolLimit / size_) return;
    std::vector<uint8_t> pixels(input.shape.count());
    for (const ImageFile& file : files_) {
      decode(file.path, pixels.data());
      resized_.append(pixels.data(), input.shape.count());
    }
  }

  bool read(int64_t index, SampleBuffers sample) override {
    const int64_t bytes = layout_.inputs.front().bytes();
    if (resized_.size() > 0) {
      resized_.read(index * bytes, sample[0], bytes);
    } else {
      decode(files_[index].path, static_cast<uint8_t*>(sample[0]));
    }
    if (!labels_.empty()) *static_cast<int64_t*>(sample[1]) = labels_[index];
    return index + 1 < size_;
  }

  std::string place(int64_t index, size_t /*field*/) const override { return files_[index].path; }
  std::string sample_file(int64_t index) const override { return files_[index].path; }

 private:
  void number_classes() {
    ClassNumbers classes;
    for (const ImageFile& file : files_) {
      if (file.class_name.empty()) {
        throw invalid("the image has no class; name a folder that holds one folder for each class")
            .at(file.path);
      }
      labels_.push_back(classes.number_of(file.class_name));
    }
    class_names_ = classes.names();
    layout_.labels = {{layout_.inputs.front().name, DType::kI64}};
  }

  void decode(const std::string& path, uint8_t* pixels) const {
    const Shape& shape = layout_.inputs.front().shape;
    try {
      const DecodedImage image = decode_image(InputFile(path).read_all(kMaxImageFileBytes),
                                              kDecodeMargin * std::max(shape[1], shape[2]));
      std::vector<float> resized(shape.count());
      ImageResizer(image.layout, shape).resize(image.pixels.data(), resized.data());
      for (const float level : resized) *pixels++ = static_cast<uint8_t>(std::lrint(level));
    } catch (const Error& error) {
      throw error.at(path);
    }
  }

  std::vector<ImageFile> files_;
  std::vector<int64_t> labels_;
  Spool resized_;
};

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool is_image_name(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

std::shared_ptr<Dataset> open_images(const std::vector<std::string>& paths,
                                     const SampleRequest& request) {
  return std::make_shared<Images>(paths, request);
}

}  // namespace nntrainer
