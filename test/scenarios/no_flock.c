/* Preloaded, it stands for Android's external storage, which may have no locks. */

#include <errno.h>

int flock(int descriptor, int operation) {
  (void)descriptor;
  (void)operation;
  errno = ENOSYS;
  return -1;
}
