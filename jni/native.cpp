// The methods of org.nntrainer.Native, over the C API.

#include <jni.h>
#include <nntrainer-extensions.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <new>
#include <vector>

namespace {

/// Unwinds to the entry point once a Java exception is pending.
struct JavaException {};

/// After any JNI call that can throw.
void check_java(JNIEnv* env) {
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

jbyteArray to_bytes(JNIEnv* env, const char* text) {
  const auto length = static_cast<jsize>(std::strlen(text));
  jbyteArray bytes = checked(env, env->NewByteArray(length));
  env->SetByteArrayRegion(bytes, 0, length, reinterpret_cast<const jbyte*>(text));
  return bytes;
}

/// Java has added the final NUL.
std::vector<char> to_text(JNIEnv* env, jbyteArray bytes) {
  std::vector<char> text(env->GetArrayLength(bytes));
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()),
                          reinterpret_cast<jbyte*>(text.data()));
  return text;
}

void check(JNIEnv* env, int status) {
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

jobject to_java(JNIEnv* env, const nntrainer_entry_s& entry) {
  const std::vector<jlong> extents(entry.shape, entry.shape + entry.rank);
  jlongArray shape = checked(env, env->NewLongArray(entry.rank));
  if (entry.rank > 0) env->SetLongArrayRegion(shape, 0, entry.rank, extents.data());
  return construct(env, "org/nntrainer/TensorInfo", "([B[J)V", to_bytes(env, entry.name), shape);
}

ml_train_model_h to_model(jlong handle) {
  return std::bit_cast<ml_train_model_h>(static_cast<uintptr_t>(handle));
}

jlong to_handle(ml_train_model_h model) {
  return static_cast<jlong>(std::bit_cast<uintptr_t>(model));
}

constexpr jint kOtherReferences = 16;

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

/// The buffers of an org.nntrainer.Samples, which that object keeps alive.
class Samples {
 public:
  Samples(JNIEnv* env, jobject samples) {
    if (samples == nullptr) return;
    jclass type = env->GetObjectClass(samples);
    const auto field = [&](const char* name, const char* signature) {
      return checked(env, env->GetFieldID(type, name, signature));
    };
    auto* buffers = static_cast<jobjectArray>(
        env->GetObjectField(samples, field("buffers", "[Ljava/lang/Object;")));
    auto* types = static_cast<jintArray>(env->GetObjectField(samples, field("types", "[I")));
    for (jsize k = 0; k < env->GetArrayLength(buffers); ++k) {
      jint element = 0;
      env->GetIntArrayRegion(types, k, 1, &element);
      jobject buffer = checked(env, env->GetObjectArrayElement(buffers, k));
      if (element == NNTRAINER_FLOAT32) {
        checked(env, env->EnsureLocalCapacity(k + kOtherReferences));
        const nntrainer_output_s floats = floats_.emplace_back(env, buffer, JNI_ABORT).view;
        arrays_.push_back({floats.data, floats.count, NNTRAINER_FLOAT32, 0, nullptr});
        continue;
      }
      arrays_.push_back({env->GetDirectBufferAddress(buffer),
                         static_cast<size_t>(env->GetDirectBufferCapacity(buffer)),
                         static_cast<nntrainer_type_e>(element), 0, nullptr});
      env->DeleteLocalRef(buffer);
    }
    const size_t inputs = env->GetIntField(samples, field("inputCount", "I"));
    samples_ = {static_cast<size_t>(env->GetIntField(samples, field("count", "I"))), arrays_.data(),
                inputs, arrays_.data() + inputs, arrays_.size() - inputs};
  }

  /// Null for Java's null.
  const nntrainer_samples_s* get() const { return samples_.count > 0 ? &samples_ : nullptr; }

 private:
  std::deque<Floats> floats_;
  std::vector<nntrainer_array_s> arrays_;
  nntrainer_samples_s samples_{};
};

struct Listener {
  JNIEnv* env;
  jobject object;
  ml_train_model_h model;

  jmethodID method(const char* name, const char* signature) const {
    return checked(env, env->GetMethodID(env->GetObjectClass(object), name, signature));
  }

  /// Runs `call` in a frame of its own. What it throws stays pending while the run winds down.
  template <typename Call>
  void notify(const Call& call) const {
    constexpr jint kReferences = 4;
    if (!env->ExceptionCheck() && env->PushLocalFrame(kReferences) == JNI_OK) {
      enter(env, call);
      env->PopLocalFrame(nullptr);
    }
    if (env->ExceptionCheck()) nntrainer_model_cancel(model);
  }
};

void on_progress(const nntrainer_progress_s* now, void* user_data) {
  const auto& listener = *static_cast<const Listener*>(user_data);
  listener.notify([&] {
    jobject progress =
        construct(listener.env, "org/nntrainer/Progress", "(JJJJJDDDZJ)V", now->epoch, now->epochs,
                  now->step, now->samples, now->epoch_samples, now->loss, now->valid_loss,
                  now->valid_accuracy, static_cast<jboolean>(now->epoch_done), now->tokens);
    listener.env->CallVoidMethod(
        listener.object, listener.method("onProgress", "(Lorg/nntrainer/Progress;)V"), progress);
  });
}

bool on_token(int32_t token, const char* text, void* user_data) {
  const auto& listener = *static_cast<const Listener*>(user_data);
  bool goes_on = false;
  listener.notify([&] {
    jbyteArray bytes = to_bytes(listener.env, text);
    goes_on = listener.env->CallBooleanMethod(listener.object, listener.method("add", "(I[B)Z"),
                                              token, bytes) != 0;
  });
  return goes_on;
}

void on_sample(const int32_t* tokens, const uint8_t* scored, size_t count, void* user_data) {
  const auto& listener = *static_cast<const Listener*>(user_data);
  JNIEnv* env = listener.env;
  listener.notify([&] {
    const auto length = static_cast<jsize>(count);
    jintArray ids = checked(env, env->NewIntArray(length));
    jbooleanArray flags = checked(env, env->NewBooleanArray(length));
    env->SetIntArrayRegion(ids, 0, length, tokens);
    env->SetBooleanArrayRegion(flags, 0, length, scored);
    env->CallVoidMethod(listener.object, listener.method("onSample", "([I[Z)V"), ids, flags);
  });
}

}  // namespace

#define NATIVE(name) JNIEXPORT JNICALL Java_org_nntrainer_Native_##name

extern "C" {

jlong NATIVE(fromFile)(JNIEnv* env, jclass, jbyteArray path) {
  return enter(env, [&] {
    ml_train_model_h model = nullptr;
    check(env, ml_train_model_construct_with_conf(to_text(env, path).data(), &model));
    return to_handle(model);
  });
}

jlong NATIVE(fromString)(JNIEnv* env, jclass, jbyteArray ini, jbyteArray directory) {
  return enter(env, [&] {
    ml_train_model_h model = nullptr;
    check(env, nntrainer_model_construct_from_string(to_text(env, ini).data(),
                                                     to_text(env, directory).data(), &model));
    return to_handle(model);
  });
}

jboolean NATIVE(destroy)(JNIEnv*, jclass, jlong model) {
  return ml_train_model_destroy(to_model(model)) == ML_ERROR_NONE;
}

void NATIVE(cancel)(JNIEnv*, jclass, jlong model) { nntrainer_model_cancel(to_model(model)); }

void NATIVE(compile)(JNIEnv* env, jclass, jlong model) {
  enter(env, [&] { check(env, nntrainer_model_compile(to_model(model))); });
}

void NATIVE(set)(JNIEnv* env, jclass, jlong model, jbyteArray section, jbyteArray key,
                 jbyteArray value) {
  enter(env, [&] {
    check(env, nntrainer_model_set(to_model(model), to_text(env, section).data(),
                                   to_text(env, key).data(), to_text(env, value).data()));
  });
}

jbyteArray NATIVE(summary)(JNIEnv* env, jclass, jlong model) {
  return enter(env, [&] {
    char* text = nullptr;
    check(env, ml_train_model_get_summary(to_model(model), ML_TRAIN_SUMMARY_MODEL, &text));
    const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
    return to_bytes(env, text);
  });
}

jlong NATIVE(epoch)(JNIEnv* env, jclass, jlong model) {
  return enter(env, [&] {
    int64_t epoch = 0;
    check(env, nntrainer_model_get_epoch(to_model(model), &epoch));
    return epoch;
  });
}

jint NATIVE(count)(JNIEnv* env, jclass, jlong model, jint list) {
  return enter(env, [&] {
    size_t count = 0;
    check(env, nntrainer_model_count(to_model(model), static_cast<nntrainer_list_e>(list), &count));
    return static_cast<jint>(count);
  });
}

jobject NATIVE(describe)(JNIEnv* env, jclass, jlong model, jint list, jint index) {
  return enter(env, [&] {
    nntrainer_entry_s entry{};
    check(env, nntrainer_model_describe(to_model(model), static_cast<nntrainer_list_e>(list), index,
                                        &entry));
    return to_java(env, entry);
  });
}

jobject NATIVE(describePrediction)(JNIEnv* env, jclass, jlong model, jobject samples, jint index) {
  return enter(env, [&] {
    nntrainer_entry_s entry{};
    check(env, nntrainer_model_describe_prediction(to_model(model), Samples(env, samples).get(),
                                                   index, &entry));
    return to_java(env, entry);
  });
}

void NATIVE(getTensor)(JNIEnv* env, jclass, jlong model, jbyteArray name, jobject floats) {
  enter(env, [&] {
    const Floats values(env, floats, 0);
    check(env, nntrainer_model_get_tensor(to_model(model), to_text(env, name).data(),
                                          values.view.data, values.view.count));
  });
}

void NATIVE(setTensor)(JNIEnv* env, jclass, jlong model, jbyteArray name, jobject floats) {
  enter(env, [&] {
    const Floats values(env, floats, JNI_ABORT);
    check(env, nntrainer_model_set_tensor(to_model(model), to_text(env, name).data(),
                                          values.view.data, values.view.count));
  });
}

void NATIVE(addClass)(JNIEnv* env, jclass, jlong model, jbyteArray name) {
  enter(env,
        [&] { check(env, nntrainer_model_add_class(to_model(model), to_text(env, name).data())); });
}

jboolean NATIVE(fit)(JNIEnv* env, jclass, jlong model, jobject train, jobject valid,
                     jobject listener) {
  return enter(env, [&] {
    Listener context{env, listener, to_model(model)};
    const int status =
        nntrainer_model_fit(context.model, Samples(env, train).get(), Samples(env, valid).get(),
                            listener != nullptr ? on_progress : nullptr, &context);
    check_java(env);
    if (status != NNTRAINER_ERROR_CANCELLED) check(env, status);
    return status == ML_ERROR_NONE;
  });
}

jfloat NATIVE(trainStep)(JNIEnv* env, jclass, jlong model, jobject samples) {
  return enter(env, [&] {
    float loss = 0;
    check(env, nntrainer_model_train_step(to_model(model), Samples(env, samples).get(), &loss));
    return loss;
  });
}

jobject NATIVE(evaluate)(JNIEnv* env, jclass, jlong model, jobject samples) {
  return enter(env, [&] {
    nntrainer_score_s score{};
    check(env, nntrainer_model_evaluate(to_model(model), Samples(env, samples).get(), &score));
    return construct(env, "org/nntrainer/Score", "(JDD)V", score.samples, score.loss,
                     score.accuracy);
  });
}

void NATIVE(predict)(JNIEnv* env, jclass, jlong model, jobject samples, jobjectArray floats) {
  enter(env, [&] {
    const jsize count = env->GetArrayLength(floats);
    checked(env, env->EnsureLocalCapacity(count + kOtherReferences));
    std::deque<Floats> held;
    std::vector<nntrainer_output_s> outputs(count);
    for (jsize k = 0; k < count; ++k)
      outputs[k] =
          held.emplace_back(env, checked(env, env->GetObjectArrayElement(floats, k)), 0).view;
    check(env, nntrainer_model_predict(to_model(model), Samples(env, samples).get(), outputs.data(),
                                       outputs.size()));
  });
}

void NATIVE(generate)(JNIEnv* env, jclass, jlong model, jobjectArray texts, jobject answer) {
  enter(env, [&] {
    std::vector<std::vector<char>> held(env->GetArrayLength(texts));
    for (size_t k = 0; k < held.size(); ++k) {
      jobject text = checked(env, env->GetObjectArrayElement(texts, static_cast<jsize>(k)));
      held[k] = to_text(env, static_cast<jbyteArray>(text));
      env->DeleteLocalRef(text);
    }
    std::vector<nntrainer_message_s> messages(held.size() / 2);
    for (size_t k = 0; k < messages.size(); ++k)
      messages[k] = {held[2 * k].data(), held[2 * k + 1].data()};
    Listener context{env, answer, to_model(model)};
    const int status = nntrainer_model_generate(context.model, messages.data(), messages.size(),
                                                on_token, &context, nullptr);
    check_java(env);
    if (status != NNTRAINER_ERROR_CANCELLED) check(env, status);
  });
}

void NATIVE(tokenize)(JNIEnv* env, jclass, jlong model, jbyteArray path, jobject listener) {
  enter(env, [&] {
    Listener context{env, listener, to_model(model)};
    const int status =
        nntrainer_model_tokenize(context.model, to_text(env, path).data(), on_sample, &context);
    check_java(env);
    check(env, status);
  });
}

void NATIVE(export)(JNIEnv* env, jclass, jlong model, jbyteArray path, jboolean only_trained,
                    jint quantized_bits) {
  enter(env, [&] {
    check(env, nntrainer_model_export(to_model(model), to_text(env, path).data(), only_trained,
                                      quantized_bits));
  });
}

void NATIVE(save)(JNIEnv* env, jclass, jlong model, jbyteArray path, jint what) {
  enter(env, [&] {
    check(env, nntrainer_model_save_weights(to_model(model), to_text(env, path).data(),
                                            static_cast<nntrainer_save_e>(what)));
  });
}

void NATIVE(load)(JNIEnv* env, jclass, jlong model, jbyteArray path, jboolean partial) {
  enter(env, [&] {
    check(env, nntrainer_model_load_weights(to_model(model), to_text(env, path).data(), partial));
  });
}

void NATIVE(loadFromDescriptor)(JNIEnv* env, jclass, jlong model, jint descriptor, jlong offset,
                                jlong length, jbyteArray name) {
  enter(env, [&] {
    check(env, nntrainer_model_load_weights_from_descriptor(
                   to_model(model), descriptor, offset, length, to_text(env, name).data(), false));
  });
}

void NATIVE(attachFile)(JNIEnv* env, jclass, jbyteArray path, jint descriptor, jlong offset,
                        jlong length) {
  enter(env, [&] {
    check(env, nntrainer_attach_file(to_text(env, path).data(), descriptor, offset, length));
  });
}

void NATIVE(detachFile)(JNIEnv* env, jclass, jbyteArray path) {
  enter(env, [&] { check(env, nntrainer_detach_file(to_text(env, path).data())); });
}

}  // extern "C"
