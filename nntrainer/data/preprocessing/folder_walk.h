#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/system/file.h"
#include "data/recognition/file_kinds.h"
#include "data/samples/class_names.h"

namespace nntrainer {

/// Gets a file's path, and the name of its class folder or else nothing.
using FileVisitor = std::function<void(const std::string& path, const std::string& class_name)>;

/// Visits the files under a folder in the order of their names, or else `path` itself. Hidden ones
/// are passed over.
void list_files(const std::string& path, int64_t memory_limit, const FileVisitor& visit);

/// That of most samples under it. Images, if it has none.
FileKind usual_kind(const std::string& folder, int64_t memory_limit);

/// Samples that are a file each, with the classes of their folders.
class FileSamples : public Dataset {
 public:
  std::string place(int64_t index, size_t /*field*/) const override { return sample_file(index); }
  std::string sample_file(int64_t index) const override;

 protected:
  /// Lists the files of that kind, and gives the layout a label if they are `labelled`.
  void list(const std::vector<std::string>& paths, FileKind kind, bool labelled,
            int64_t memory_limit);
  /// Fills any label, and returns what `read` does.
  bool read_label(int64_t index, SampleBuffers sample) const;

 private:
  struct Record {
    int64_t path_offset;
    int64_t path_bytes;
    int64_t label;
  };

  Record record(int64_t index) const;

  Spool paths_;
  Spool records_;
};

}  // namespace nntrainer
