/* Learns XOR through the C API, saves the weights, and predicts from a second model.
 *   cc -std=c99 train.c $(pkg-config --cflags --libs capi-ml-training) && ./a.out */

#include <nntrainer-extensions.h>
#include <stdio.h>
#include <stdlib.h>

static const float kInputs[] = {0, 0, 0, 1, 1, 0, 1, 1};
static const int32_t kClasses[] = {0, 1, 1, 0};

static void check(int status) {
  if (status == ML_ERROR_NONE) return;
  fprintf(stderr, "%s\n", nntrainer_last_error());
  exit(1);
}

static void add_layer(ml_train_model_h model, const char* properties) {
  ml_train_layer_h layer;
  check(ml_train_layer_create(&layer, ML_TRAIN_LAYER_TYPE_FC));
  check(ml_train_layer_set_property(layer, properties, NULL));
  check(ml_train_model_add_layer(model, layer));
}

static ml_train_model_h make_model(void) {
  ml_train_model_h model;
  check(ml_train_model_construct(&model));
  add_layer(model, "name=hidden | input_shape=2 | unit=16 | activation=tanh");
  add_layer(model, "name=output | unit=2 | activation=softmax");
  return model;
}

static void train(const nntrainer_samples_s* samples, const char* weights) {
  ml_train_model_h model = make_model();
  ml_train_optimizer_h optimizer;
  ml_train_dataset_h dataset;
  check(ml_train_optimizer_create(&optimizer, ML_TRAIN_OPTIMIZER_TYPE_ADAM));
  check(ml_train_optimizer_set_property(optimizer, "learning_rate=0.05", NULL));
  check(ml_train_model_set_optimizer(model, optimizer));
  check(ml_train_dataset_create(&dataset));
  check(nntrainer_dataset_add_memory(dataset, ML_TRAIN_DATASET_MODE_TRAIN, samples));
  check(ml_train_model_set_dataset(model, dataset));
  check(ml_train_model_compile(model, "loss=cross", "batch_size=4", NULL));
  check(ml_train_model_run(model, "epochs=200", NULL));
  check(ml_train_model_save(model, weights, ML_TRAIN_MODEL_FORMAT_BIN));
  check(ml_train_model_destroy(model));
}

int main(void) {
  const nntrainer_array_s input = {.data = kInputs, .count = 8};
  const nntrainer_array_s label = {.data = kClasses, .count = 4, .type = NNTRAINER_INT32};
  const nntrainer_samples_s samples = {4, &input, 1, &label, 1};
  train(&samples, "xor.safetensors");

  float probabilities[8];
  const nntrainer_output_s output = {probabilities, 8};
  ml_train_model_h model = make_model();
  check(nntrainer_model_compile(model));
  check(nntrainer_model_load_weights(model, "xor.safetensors", false));
  check(nntrainer_model_predict(model, &samples, &output, 1));

  ml_tensors_info_h info;
  ml_tensor_dimension dimension;
  check(ml_train_model_get_output_tensors_info(model, &info));
  check(ml_tensors_info_get_tensor_dimension(info, 0, dimension));
  for (unsigned int k = 0; k < 4; ++k) printf("%.0f", probabilities[k * dimension[3] + 1]);
  printf("\n");
  check(ml_tensors_info_destroy(info));
  check(ml_train_model_destroy(model));
  return 0;
}
