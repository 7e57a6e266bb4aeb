/* A stand-in for Tizen's header, with only what the library uses. */
#pragma once

extern "C" {

enum log_priority { DLOG_DEBUG = 3, DLOG_INFO, DLOG_WARN, DLOG_ERROR };

int dlog_print(log_priority priority, const char* tag, const char* format, ...);
}
