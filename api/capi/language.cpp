#include <nntrainer-extensions.h>

#include <cstring>

#include "guard.h"
#include "handles.h"
#include "samples.h"

using namespace nntrainer::capi;

int nntrainer_model_generate(ml_train_model_h model, const nntrainer_message_s* messages,
                             size_t count, nntrainer_token_cb callback, void* user_data,
                             char** text) {
  return with_model(model, [&](ml::train::Model& self) {
    std::string answer;
    self.generate(messages_of(messages, count), [&](int32_t token, std::string piece) {
      std::erase(piece, '\0');  // which would end a C string
      answer += piece;
      return callback == nullptr || callback(token, piece.c_str(), user_data);
    });
    if (text == nullptr) return;
    *text = strdup(answer.c_str());
    if (*text == nullptr) throw std::bad_alloc();
  });
}

int nntrainer_model_tokenize(ml_train_model_h model, const char* path, nntrainer_sample_cb callback,
                             void* user_data) {
  return with_model(model, [&](ml::train::Model& self) {
    required(callback, "callback");
    self.tokenize(required(path, "path"), [&](const nntrainer::TokenizedSample& sample) {
      callback(sample.tokens.data(), sample.scored.data(), sample.tokens.size(), user_data);
    });
  });
}
