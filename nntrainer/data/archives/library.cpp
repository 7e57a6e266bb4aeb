#include <minizip/unzip.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.h"
#include "data/preprocessing/file_cursor.h"
#include "data/preprocessing/readers.h"
#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

constexpr size_t kMostMembers = 1000;
constexpr uint64_t kBestDeflateRatio = 1032;

zlib_filefunc64_def calls_for(FileCursor& cursor) {
  zlib_filefunc64_def calls{};
  calls.opaque = &cursor;
  calls.zopen64_file = [](void* self, const void*, int) { return self; };
  calls.zclose_file = calls.zerror_file = [](void*, void*) { return 0; };
  calls.ztell64_file = [](void* self, void*) -> ZPOS64_T { return FileCursor::of(self).position; };
  calls.zseek64_file = [](void* self, void*, ZPOS64_T offset, int origin) -> long {
    return FileCursor::of(self).seek(static_cast<int64_t>(offset), origin) ? 0 : -1;
  };
  calls.zread_file = [](void* self, void*, void* to, uLong bytes) -> uLong {
    return FileCursor::of(self).read(to, static_cast<int64_t>(bytes));
  };
  return calls;
}

Error damaged() { return invalid("this is not a whole .npz file; write it with numpy.savez"); }

class Archive {
 public:
  explicit Archive(const InputFile& file) : cursor_{file} {
    zlib_filefunc64_def calls = calls_for(cursor_);
    zip_.reset(unzOpen2_64("", &calls));
    if (!zip_) throw damaged();
    for (int status = unzGoToFirstFile(zip_.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(zip_.get())) {
      std::string name(256, '\0');
      unz_file_info64 info{};
      unz64_file_pos place{};
      if (status != UNZ_OK ||
          unzGetCurrentFileInfo64(zip_.get(), &info, name.data(), name.size() - 1, nullptr, 0,
                                  nullptr, 0) != UNZ_OK ||
          unzGetFilePos64(zip_.get(), &place) != UNZ_OK ||
          info.uncompressed_size / kBestDeflateRatio > static_cast<uint64_t>(file.size())) {
        throw damaged();
      }
      name.resize(name.find('\0'));
      if (name.ends_with(".npy")) name.resize(name.size() - 4);
      names_.push_back(name);
      if (names_.size() > kMostMembers)
        throw invalid("it has more arrays than the limit of ", kMostMembers);
      members_[lower_case(name)] = {place, static_cast<int64_t>(info.uncompressed_size)};
    }
  }

  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const { return members_.contains(name); }

  /// Shuffling needs random access, so it is unpacked once.
  InputFile unpack(const std::string& name) {
    const auto& [place, bytes] = members_.at(name);
    if (unzGoToFilePos64(zip_.get(), &place) != UNZ_OK || unzOpenCurrentFile(zip_.get()) != UNZ_OK)
      throw damaged();
    Spool spool;
    std::vector<char> piece(64 << 10);
    for (int count = 0; (count = unzReadCurrentFile(zip_.get(), piece.data(), piece.size())) > 0;)
      spool.append(piece.data(), count);
    // Closing compares the checksum.
    if (unzCloseCurrentFile(zip_.get()) != UNZ_OK || spool.size() != bytes)
      throw invalid("the array ", name, " is damaged");
    return spool.as_file(cat(cursor_.file.name(), " (", name, ")"));
  }

 private:
  FileCursor cursor_;
  std::unique_ptr<void, int (*)(unzFile)> zip_{nullptr, unzClose};
  std::vector<std::string> names_;
  std::map<std::string, std::pair<unz64_file_pos, int64_t>> members_;
};

std::vector<InputFile> unpack_npz(const InputFile& file, bool for_training, bool labelled) {
  Archive archive(file);
  const std::string part = for_training ? "train" : "test";
  const std::pair<std::string, std::string> pairs[] = {
      {"x_" + part, "y_" + part}, {"x", "y"}, {"arr_0", "arr_1"}};
  for (const auto& [inputs, labels] : pairs) {
    if (!archive.has(inputs)) continue;
    if (!labelled) return {archive.unpack(inputs)};
    if (!archive.has(labels))
      throw invalid("it has ", inputs, ", but no labels under the name ", labels);
    return {archive.unpack(inputs), archive.unpack(labels)};
  }
  if (archive.names().size() == 1) return {archive.unpack(lower_case(archive.names().front()))};
  throw invalid("it holds ", archive.names().empty() ? "nothing" : some_of(archive.names()),
                "; name the arrays x and y, or x_", part, " and y_", part);
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_archives() {
  static constexpr nntrainer::ArchiveReader kCalls{nntrainer::unpack_npz};
  return &kCalls;
}
