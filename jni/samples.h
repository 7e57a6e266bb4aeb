#pragma once

#include <deque>

#include "java_values.h"

namespace nntrainer::jni {

/// The buffers of an org.nntrainer.Samples, which that object keeps alive.
class Samples {
 public:
  Samples(JNIEnv* env, jobject samples);

  /// Null for Java's null.
  const nntrainer_samples_s* get() const { return samples_.count > 0 ? &samples_ : nullptr; }

 private:
  /// What the elements of one input or label are, unless they are numbers.
  struct Elements {
    std::vector<const char*> texts;
    std::vector<nntrainer_array_s> sequences;
    std::vector<nntrainer_sound_s> sounds;
    std::vector<nntrainer_message_s> messages;
    std::vector<nntrainer_chat_s> chats;
  };

  nntrainer_array_s unpack(const nntrainer_array_s& packed, const std::vector<jint>& details);

  std::deque<Floats> floats_;
  std::deque<Elements> elements_;
  std::vector<nntrainer_array_s> arrays_;
  nntrainer_samples_s samples_{};
};

}  // namespace nntrainer::jni
