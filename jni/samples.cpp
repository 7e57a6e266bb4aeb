#include "samples.h"

#include <span>

namespace nntrainer::jni {
namespace {

// The positions in an entry of Samples.details.
enum Detail : uint8_t { kElementType, kSampleRate, kChannels, kFirstLength };

std::vector<jint> details_at(JNIEnv* env, jobjectArray all, jsize index) {
  auto* array = static_cast<jintArray>(checked(env, env->GetObjectArrayElement(all, index)));
  std::vector<jint> details(env->GetArrayLength(array));
  env->GetIntArrayRegion(array, 0, static_cast<jsize>(details.size()), details.data());
  env->DeleteLocalRef(array);
  return details;
}

template <typename Element>
nntrainer_array_s array_of(const std::vector<Element>& elements, nntrainer_type_e type) {
  return {static_cast<const void*>(elements.data()), elements.size(), type, 0, nullptr};
}

}  // namespace

Samples::Samples(JNIEnv* env, jobject samples) {
  if (samples == nullptr) return;
  jclass type = env->GetObjectClass(samples);
  const auto field = [&](const char* name, const char* signature) {
    return checked(env, env->GetFieldID(type, name, signature));
  };
  auto* buffers = static_cast<jobjectArray>(
      env->GetObjectField(samples, field("buffers", "[Ljava/lang/Object;")));
  auto* types = static_cast<jintArray>(env->GetObjectField(samples, field("types", "[I")));
  for (jsize k = 0; k < env->GetArrayLength(buffers); ++k) {
    checked(env, env->EnsureLocalCapacity(k + kOtherReferences));
    jint element = 0;
    env->GetIntArrayRegion(types, k, 1, &element);
    jobject buffer = checked(env, env->GetObjectArrayElement(buffers, k));
    if (element == NNTRAINER_FLOAT32) {
      const nntrainer_output_s floats = floats_.emplace_back(env, buffer, JNI_ABORT).view;
      arrays_.push_back({floats.data, floats.count, NNTRAINER_FLOAT32, 0, nullptr});
      continue;
    }
    arrays_.push_back({env->GetDirectBufferAddress(buffer),
                       static_cast<size_t>(env->GetDirectBufferCapacity(buffer)),
                       static_cast<nntrainer_type_e>(element), 0, nullptr});
    env->DeleteLocalRef(buffer);
    if (element < NNTRAINER_TEXTS) continue;
    auto* details =
        static_cast<jobjectArray>(env->GetObjectField(samples, field("details", "[[I")));
    arrays_.back() = unpack(arrays_.back(), details_at(env, details, k));
  }
  const size_t inputs = env->GetIntField(samples, field("inputCount", "I"));
  samples_ = {static_cast<size_t>(env->GetIntField(samples, field("count", "I"))), arrays_.data(),
              inputs, arrays_.data() + inputs, arrays_.size() - inputs};
}

nntrainer_array_s Samples::unpack(const nntrainer_array_s& packed,
                                  const std::vector<jint>& details) {
  Elements& all = elements_.emplace_back();
  const auto* next = static_cast<const char*>(packed.data);
  const std::span lengths = std::span(details).subspan(kFirstLength);
  if (packed.type == NNTRAINER_SEQUENCES || packed.type == NNTRAINER_SOUNDS) {
    const auto element = static_cast<nntrainer_type_e>(details[kElementType]);
    const jint channels = details[kChannels];
    for (const size_t length : lengths) {
      all.sequences.push_back({next, length, element, 0, nullptr});
      all.sounds.push_back({next, length / channels, channels, details[kSampleRate], element});
      next += length * (element == NNTRAINER_INT16 ? sizeof(jshort) : sizeof(jint));
    }
    return packed.type == NNTRAINER_SOUNDS ? array_of(all.sounds, packed.type)
                                           : array_of(all.sequences, packed.type);
  }
  for (const char* const end = next + packed.count; next < end; next += std::strlen(next) + 1)
    all.texts.push_back(next);
  if (packed.type != NNTRAINER_CHATS) return array_of(all.texts, packed.type);
  for (size_t k = 0; k < all.texts.size(); k += 2)
    all.messages.push_back({all.texts[k], all.texts[k + 1]});
  const nntrainer_message_s* first = all.messages.data();
  for (const size_t length : lengths) {
    all.chats.push_back({first, length});
    first += length;
  }
  return array_of(all.chats, packed.type);
}

}  // namespace nntrainer::jni
