/* The name under which distributions install it. */
#include "../../src/iniparser.h"
