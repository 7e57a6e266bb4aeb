#pragma once

#include "base/keys/description.h"

namespace nntrainer {

/// Has iniparser replace the text after each `=` with the value that it spells. Each entry must
/// make a well-formed line, because iniparser reports faults on stderr.
void parse_ini_values(Description& description);

}  // namespace nntrainer
