// The C++ runner; see README.md.

#include <model.h>

#include <cmath>
#include <deque>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "base/system/file.h"

namespace {

using nntrainer::Column;
using nntrainer::NumberFormat;
using nntrainer::Numbers;
using Fields = std::vector<std::string>;

template <typename... Rest>
void show(const char* kind, const Rest&... fields) {
  std::cout << kind << std::setprecision(17);
  ((std::cout << '\t' << fields), ...);
  std::cout << '\n';
}

/// In `rows` rows, or if that is 0, in rows of `width`.
template <typename Number>
Numbers numbers(const std::string& field, int64_t rows, int64_t width = 1) {
  static std::deque<std::vector<Number>> kept;
  std::vector<Number>& all = kept.emplace_back();
  std::istringstream in(field);
  for (Number number{}; in >> number;) all.push_back(number);
  const auto family =
      std::is_integral_v<Number> ? NumberFormat::Family::kSigned : NumberFormat::Family::kFloat;
  const int64_t count = std::ssize(all);
  const nntrainer::Shape shape = rows > 0    ? nntrainer::Shape{rows, count / rows}
                                 : width > 1 ? nntrainer::Shape{count / width, width}
                                             : nntrainer::Shape{count};
  return {all.data(), {family, sizeof(Number)}, shape};
}

Column column(int64_t count, const std::string& kind, const Fields& fields) {
  if (kind == "floats") return Column::array(numbers<float>(fields[0], count));
  if (kind == "doubles") return Column::array(numbers<double>(fields[0], count));
  if (kind == "ints") return Column::array(numbers<int32_t>(fields[0], count));
  if (kind == "texts") return Column::texts(fields, std::ssize(fields) / count);
  if (kind == "files") return Column::files(fields);
  std::vector<Numbers> each;
  if (kind == "sequences") {
    for (const std::string& field : fields) each.push_back(numbers<float>(field, 0));
    return Column::sequences(each);
  }
  if (kind == "sounds") {
    for (size_t k = 2; k < fields.size(); ++k)
      each.push_back(numbers<int16_t>(fields[k], 0, std::stoi(fields[1])));
    return Column::sounds(each, std::stoi(fields[0]));
  }
  std::vector<std::vector<nntrainer::Message>> chats;
  for (size_t k = 0; k < fields.size(); k += 2)
    chats.push_back({{"user", fields[k]}, {"assistant", fields[k + 1]}});
  return Column::chats(chats);
}

class Script {
 public:
  void run(const Fields& line) {
    const std::string& command = line[0];
    if (command == "scratch") nntrainer::set_scratch_folder(line[1]);
    if (command == "attach") {
      nntrainer::attach_file(nntrainer::InputFile(std::stoi(line[2]), std::stoi(line[3]),
                                                  std::stoi(line[4]), line[1]));
    }
    if (command == "open") open(line);
    if (command == "samples") {
      count_ = std::stoi(line[1]);
      samples_ = {};
    }
    if (command == "input" || command == "label") {
      (command == "input" ? samples_.inputs : samples_.labels)
          .push_back(column(count_, line[1], {line.begin() + 2, line.end()}));
    }
    if (command == "validate") valid_ = dataset();
    if (command == "fit") {
      for (const auto& epoch : model_->fit(dataset().get(), valid_.get()).history)
        show("epoch", epoch.loss, epoch.valid_loss.value_or(NAN));
      valid_.reset();
    }
    if (command == "score") score();
    if (command == "answer") answer();
    if (command == "generate") show("text", model_->generate({{"user", line[1]}}).text);
    if (command == "plan") show("plan", model_->plan().parameters, model_->plan().planned_bytes);
    if (command == "add_class") model_->addClass(line[1]);
    if (command == "save") model_->saveWeights(line[1]);
    if (command == "delta") model_->saveDelta(line[1]);
    if (command == "load") model_->loadWeights(line[1]);
    if (command == "export") model_->exportTo(line[1], {.only_trained = line[2] == "1"});
  }

 private:
  std::unique_ptr<ml::train::Dataset> dataset() const { return ml::train::createDataset(samples_); }

  void open(const Fields& line) {
    model_ = ml::train::createModel();
    model_->loadFromConfig(line[1]);
    for (size_t k = 2; k < line.size(); k += 3) model_->set(line[k], line[k + 1], line[k + 2]);
    model_->compile(ml::train::ExecutionMode::INFERENCE);
  }

  void score() {
    const nntrainer::Scores scores = model_->evaluate(dataset().get());
    show("score", scores.samples, scores.loss, scores.mae, scores.rejected);
    const auto name = [&](int64_t k) {
      return scores.names.empty() ? std::to_string(k) : scores.names[k];
    };
    for (const auto& [pair, times] : scores.confusion)
      show("pair", name(pair.first), name(pair.second), times);
  }

  void answer() {
    const nntrainer::Answers all = model_->answer(*dataset());
    const float* output = all.outputs[0].data();
    for (int64_t k = 0; k < all.count; ++k) {
      std::cout << "answer\t"
                << (all.classes.empty() || all.classes[k].empty() ? "-" : all.classes[k]);
      for (int64_t j = 0; j < all.outputs[0].count() / all.count; ++j)
        std::cout << '\t' << std::setprecision(9) << *output++;
      std::cout << '\n';
    }
  }

  std::unique_ptr<ml::train::Model> model_;
  int64_t count_ = 0;
  nntrainer::Samples samples_;
  std::unique_ptr<ml::train::Dataset> valid_;
};

}  // namespace

int main() try {
  Script script;
  for (std::string text; std::getline(std::cin, text);) {
    Fields line;
    std::istringstream in(text + '\t');
    for (std::string field; std::getline(in, field, '\t');) line.push_back(field);
    script.run(line);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
