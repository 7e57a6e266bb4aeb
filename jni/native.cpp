// The methods of org.nntrainer.Native, over the C API.

#include <bit>
#include <cstdlib>
#include <memory>

#include "samples.h"

using namespace nntrainer::jni;

namespace {

template <typename Held>
using Owner = std::unique_ptr<Held, void (*)(Held*)>;

jlongArray to_longs(JNIEnv* env, const int64_t* numbers, size_t count) {
  const std::vector<jlong> longs(numbers, numbers + count);
  jlongArray array = checked(env, env->NewLongArray(static_cast<jsize>(count)));
  if (count > 0) env->SetLongArrayRegion(array, 0, static_cast<jsize>(count), longs.data());
  return array;
}

/// An Object[] of what `element` makes of each index.
template <typename Element>
jobjectArray to_objects(JNIEnv* env, size_t count, const Element& element) {
  jclass type = checked(env, env->FindClass("java/lang/Object"));
  jobjectArray array = checked(env, env->NewObjectArray(static_cast<jsize>(count), type, nullptr));
  for (size_t k = 0; k < count; ++k) {
    jobject each = element(k);
    env->SetObjectArrayElement(array, static_cast<jsize>(k), each);
    check_java(env);
    env->DeleteLocalRef(each);
  }
  return array;
}

jobjectArray to_texts(JNIEnv* env, const char* const* texts, size_t count) {
  return to_objects(env, texts != nullptr ? count : 0, [&](size_t k) {
    return texts[k] != nullptr ? to_bytes(env, texts[k]) : nullptr;
  });
}

jobject to_java(JNIEnv* env, const nntrainer_entry_s& entry) {
  return construct(env, "org/nntrainer/TensorInfo", "([B[J)V", to_bytes(env, entry.name),
                   to_longs(env, entry.shape, entry.rank));
}

jobject to_java(JNIEnv* env, const nntrainer_metrics_s& all) {
  std::vector<const char*> pairs;
  std::vector<int64_t> counts;
  for (size_t k = 0; k < all.confusion_count; ++k) {
    pairs.insert(pairs.end(), {all.confusion[k].label, all.confusion[k].predicted});
    counts.push_back(all.confusion[k].count);
  }
  return construct(env, "org/nntrainer/Score", "(JDDJDDDDDD[Ljava/lang/Object;[J)V",
                   all.score.samples, all.score.loss, all.score.accuracy, all.tokens, all.mae,
                   all.rmse, all.r2, all.f1, all.macro_f1, all.rejected,
                   to_texts(env, pairs.data(), pairs.size()),
                   to_longs(env, counts.data(), counts.size()));
}

jobject to_java(JNIEnv* env, const nntrainer_answers_s& all) {
  const auto values = [&](size_t k) {
    if (all.outputs[k].count > INT32_MAX) throw std::bad_array_new_length();
    const auto count = static_cast<jsize>(all.outputs[k].count);
    jfloatArray array = checked(env, env->NewFloatArray(count));
    env->SetFloatArrayRegion(array, 0, count, static_cast<const float*>(all.outputs[k].data));
    return array;
  };
  const auto shape = [&](size_t k) {
    return to_longs(env, all.outputs[k].shape, all.outputs[k].rank);
  };
  return construct(
      env, "org/nntrainer/Answers",
      "(I[Ljava/lang/Object;[Ljava/lang/Object;[Ljava/lang/Object;[Ljava/lang/Object;)V",
      static_cast<jint>(all.count), to_objects(env, all.output_count, values),
      to_objects(env, all.output_count, shape), to_texts(env, all.classes, all.count),
      to_texts(env, all.sources, all.count));
}

ml_train_model_h to_model(jlong handle) {
  return std::bit_cast<ml_train_model_h>(static_cast<uintptr_t>(handle));
}

jlong to_handle(ml_train_model_h model) {
  return static_cast<jlong>(std::bit_cast<uintptr_t>(model));
}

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

void NATIVE(pause)(JNIEnv*, jclass, jlong model) { nntrainer_model_pause(to_model(model)); }

void NATIVE(resume)(JNIEnv*, jclass, jlong model) { nntrainer_model_resume(to_model(model)); }

void NATIVE(releaseMemory)(JNIEnv* env, jclass, jlong model) {
  enter(env, [&] { check(env, nntrainer_model_release_memory(to_model(model))); });
}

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
    const Owner<void> owner(text, std::free);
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
    const nntrainer_metrics_s* metrics = nullptr;
    check(env, nntrainer_model_measure(to_model(model), Samples(env, samples).get(), &metrics));
    const Owner<const nntrainer_metrics_s> owner(metrics, nntrainer_metrics_destroy);
    return to_java(env, *metrics);
  });
}

jobject NATIVE(answer)(JNIEnv* env, jclass, jlong model, jobject samples) {
  return enter(env, [&] {
    const nntrainer_answers_s* answers = nullptr;
    check(env, nntrainer_model_answer(to_model(model), Samples(env, samples).get(), &answers));
    const Owner<const nntrainer_answers_s> owner(answers, nntrainer_answers_destroy);
    return to_java(env, *answers);
  });
}

jobject NATIVE(plan)(JNIEnv* env, jclass, jlong model) {
  return enter(env, [&] {
    nntrainer_plan_s plan{};
    check(env, nntrainer_model_plan(to_model(model), &plan));
    return construct(env, "org/nntrainer/Plan", "(JJJJ)V", plan.parameters,
                     plan.trainable_parameters, plan.planned_bytes, plan.smallest_budget_bytes);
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

void NATIVE(attachBytes)(JNIEnv* env, jclass, jbyteArray path, jbyteArray bytes) {
  enter(env, [&] {
    const std::vector<char> copy = to_text(env, bytes);
    check(env, nntrainer_attach_bytes(to_text(env, path).data(), copy.data(), copy.size()));
  });
}

void NATIVE(setScratchFolder)(JNIEnv* env, jclass, jbyteArray folder) {
  enter(env, [&] { check(env, nntrainer_set_scratch_folder(to_text(env, folder).data())); });
}

jbyteArray NATIVE(version)(JNIEnv* env, jclass) {
  return enter(env, [&] { return to_bytes(env, nntrainer_version()); });
}

void NATIVE(detachFile)(JNIEnv* env, jclass, jbyteArray path) {
  enter(env, [&] { check(env, nntrainer_detach_file(to_text(env, path).data())); });
}

}  // extern "C"
