// Java's exceptions, texts and arrays as the native methods meet them.
#pragma once

#include <jni.h>
#include <nntrainer-extensions.h>

#include <cstring>
#include <new>
#include <vector>

namespace nntrainer::jni {

/// Unwinds to the entry point once a Java exception is pending.
struct JavaException {};

/// After any JNI call that can throw.
inline void check_java(JNIEnv* env) {
  if (env->ExceptionCheck()) throw JavaException();
}

template <typename T>
T checked(JNIEnv* env, T result) {
  check_java(env);
  return result;
}

template <typename Body>
auto enter(JNIEnv* env, const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const JavaException&) {
    return decltype(body())();
  } catch (const std::exception& error) {
    if (jclass type = env->FindClass("java/lang/OutOfMemoryError"))
      env->ThrowNew(type, error.what());
    return decltype(body())();
  }
}

inline jbyteArray to_bytes(JNIEnv* env, const char* text) {
  const auto length = static_cast<jsize>(std::strlen(text));
  jbyteArray bytes = checked(env, env->NewByteArray(length));
  env->SetByteArrayRegion(bytes, 0, length, reinterpret_cast<const jbyte*>(text));
  return bytes;
}

/// Java has added the final NUL.
inline std::vector<char> to_text(JNIEnv* env, jbyteArray bytes) {
  std::vector<char> text(env->GetArrayLength(bytes));
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()),
                          reinterpret_cast<jbyte*>(text.data()));
  return text;
}

inline void check(JNIEnv* env, int status) {
  if (status == ML_ERROR_NONE) return;
  jclass type = checked(env, env->FindClass("org/nntrainer/Native"));
  jmethodID failure =
      checked(env, env->GetStaticMethodID(type, "failure", "(I[B)Ljava/lang/Throwable;"));
  jbyteArray message = to_bytes(env, nntrainer_last_error());
  env->Throw(static_cast<jthrowable>(
      checked(env, env->CallStaticObjectMethod(type, failure, status, message))));
  throw JavaException();
}

template <typename... Arguments>
jobject construct(JNIEnv* env, const char* name, const char* signature, Arguments... arguments) {
  jclass type = checked(env, env->FindClass(name));
  jmethodID constructor = checked(env, env->GetMethodID(type, "<init>", signature));
  return checked(env, env->NewObject(type, constructor, arguments...));
}

inline constexpr jint kOtherReferences = 16;

/// The elements of a float[] or a direct FloatBuffer. `mode` is that of ReleaseFloatArrayElements.
class Floats {
 public:
  Floats(JNIEnv* env, jobject floats, jint mode) : env_(env), mode_(mode) {
    jclass array_type = checked(env, env->FindClass("[F"));
    const bool is_array = env->IsInstanceOf(floats, array_type);
    env->DeleteLocalRef(array_type);
    if (!is_array) {
      view = {static_cast<float*>(env->GetDirectBufferAddress(floats)),
              static_cast<size_t>(env->GetDirectBufferCapacity(floats))};
      return;
    }
    array_ = static_cast<jfloatArray>(floats);
    view.count = env->GetArrayLength(array_);
    view.data = checked(env, env->GetFloatArrayElements(array_, nullptr));
  }
  ~Floats() {
    if (array_ != nullptr) env_->ReleaseFloatArrayElements(array_, view.data, mode_);
  }
  Floats(const Floats&) = delete;
  Floats& operator=(const Floats&) = delete;

  nntrainer_output_s view{};

 private:
  JNIEnv* env_;
  jint mode_;
  jfloatArray array_ = nullptr;
};

}  // namespace nntrainer::jni
