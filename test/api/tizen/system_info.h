/* A stand-in for Tizen's header, with only what the library uses. */
#pragma once

extern "C" {

enum system_info_error_e {
  SYSTEM_INFO_ERROR_NONE = 0,
  SYSTEM_INFO_ERROR_IO_ERROR = -5,
  SYSTEM_INFO_ERROR_PERMISSION_DENIED = -13,
};

int system_info_get_platform_bool(const char* key, bool* value);
}
