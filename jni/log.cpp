// Passes the library's messages to Native.log.

#include "java_values.h"

namespace nntrainer::jni {
namespace {

struct Log {
  JavaVM* machine;
  jclass type;
  jmethodID method;
};

/// The first parameter is a JNIEnv** in the NDK and a void** in a JDK.
template <typename Place>
bool attach(JavaVM* machine, jint (JavaVM::*call)(Place*, void*), JNIEnv** env) {
  return (machine->*call)(reinterpret_cast<Place*>(env), nullptr) == JNI_OK;
}

void pass_on(nntrainer_log_level_e level, const char* message, void* user_data) {
  if (level == NNTRAINER_LOG_ERROR) return;  // each is thrown as well
  const Log& log = *static_cast<const Log*>(user_data);
  JNIEnv* env = nullptr;
  const bool is_java =
      log.machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) == JNI_OK;
  if (!is_java && !attach(log.machine, &JavaVM::AttachCurrentThreadAsDaemon, &env)) return;
  // What a listener threw stays pending while its run winds down, and no call may be made under it.
  if (!env->ExceptionCheck()) {
    enter(env, [&] {
      jbyteArray bytes = to_bytes(env, message);
      env->CallStaticVoidMethod(log.type, log.method,
                                static_cast<jboolean>(level == NNTRAINER_LOG_WARNING), bytes);
      env->ExceptionClear();
      env->DeleteLocalRef(bytes);
    });
    env->ExceptionClear();
  }
  if (!is_java) log.machine->DetachCurrentThread();
}

}  // namespace
}  // namespace nntrainer::jni

using namespace nntrainer::jni;

extern "C" JNIEXPORT void JNICALL Java_org_nntrainer_Native_startLog(JNIEnv* env, jclass type) {
  enter(env, [&] {
    static Log log{};
    env->GetJavaVM(&log.machine);
    log.method = checked(env, env->GetStaticMethodID(type, "log", "(Z[B)V"));
    log.type = static_cast<jclass>(checked(env, env->NewGlobalRef(type)));
    check(env, nntrainer_set_log_callback(pass_on, &log));
  });
}
