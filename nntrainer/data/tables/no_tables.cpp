#include "data/tables/table.h"

namespace nntrainer {

std::shared_ptr<Dataset> open_table(const InputFile& /*file*/, const Properties& /*keys*/,
                                    const SampleRequest& /*request*/) {
  throw Error(Code::kNotSupported,
              "this build reads no tables; use .npy, or build with -Dtables=enabled");
}

}  // namespace nntrainer
