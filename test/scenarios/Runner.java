import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.nntrainer.Answers;
import org.nntrainer.AttachedFile;
import org.nntrainer.Message;
import org.nntrainer.Model;
import org.nntrainer.NNTrainer;
import org.nntrainer.Plan;
import org.nntrainer.Samples;
import org.nntrainer.Score;

/** The Java runner; see README.md. */
public final class Runner {
  private static PrintStream out;
  private static Model model;
  private static Samples samples;
  private static Samples valid;

  private static void show(Object... fields) {
    out.println(Stream.of(fields).map(String::valueOf).collect(Collectors.joining("\t")));
  }

  private static double[] doubles(String field) {
    return Stream.of(field.split(" ")).mapToDouble(Double::parseDouble).toArray();
  }

  private static float[] floats(String field) {
    double[] numbers = doubles(field);
    float[] floats = new float[numbers.length];
    for (int k = 0; k < floats.length; ++k) floats[k] = (float) numbers[k];
    return floats;
  }

  private static short[] shorts(String field) {
    double[] numbers = doubles(field);
    short[] shorts = new short[numbers.length];
    for (int k = 0; k < shorts.length; ++k) shorts[k] = (short) numbers[k];
    return shorts;
  }

  private static Samples with(boolean isInput, String kind, String[] fields) {
    switch (kind) {
      case "floats":
        return isInput ? samples.input(floats(fields[0])) : samples.label(floats(fields[0]));
      case "doubles":
        return isInput ? samples.input(doubles(fields[0])) : samples.label(doubles(fields[0]));
      case "ints":
        int[] ints = Stream.of(fields[0].split(" ")).mapToInt(Integer::parseInt).toArray();
        return isInput ? samples.input(ints) : samples.label(ints);
      case "texts":
        return isInput ? samples.input(fields) : samples.label(fields);
      case "files":
        File[] files = Stream.of(fields).map(File::new).toArray(File[]::new);
        return isInput ? samples.input(files) : samples.label(files);
      case "sequences":
        float[][] each = Stream.of(fields).map(Runner::floats).toArray(float[][]::new);
        return isInput ? samples.inputSequences(each) : samples.labelSequences(each);
      case "sounds":
        return samples.inputSounds(Integer.parseInt(fields[0]), Integer.parseInt(fields[1]),
            Stream.of(fields).skip(2).map(Runner::shorts).toArray(short[][]::new));
      default:
        List<List<Message>> chats = new ArrayList<>();
        for (int k = 0; k < fields.length; k += 2) {
          chats.add(Arrays.asList(
              new Message("user", fields[k]), new Message("assistant", fields[k + 1])));
        }
        return Samples.ofChats(chats);
    }
  }

  private static void answer() {
    Answers answers = model.answer(samples);
    int width = answers.outputs[0].length / answers.count;
    for (int k = 0; k < answers.count; ++k) {
      String name = answers.classes.isEmpty() ? null : answers.classes.get(k);
      List<Object> fields = new ArrayList<>(Arrays.asList("answer", name == null ? "-" : name));
      for (int j = 0; j < width; ++j) fields.add(answers.outputs[0][k * width + j]);
      show(fields.toArray());
    }
  }

  private static void run(String[] line) {
    switch (line[0]) {
      case "scratch":
        NNTrainer.setScratchFolder(new File(line[1]));
        break;
      case "attach":
        new AttachedFile(new File(line[1]), Integer.parseInt(line[2]), Long.parseLong(line[3]),
            Long.parseLong(line[4]));
        break;
      case "open":
        Map<String, String> settings = new LinkedHashMap<>();
        for (int k = 2; k < line.length; k += 3) {
          settings.put(line[k] + "." + line[k + 1], line[k + 2]);
        }
        if (model != null) model.close();
        model = Model.fromFile(new File(line[1]), settings);
        break;
      case "samples":
        samples = new Samples(Integer.parseInt(line[1]));
        break;
      case "input":
      case "label":
        samples = with(line[0].equals("input"), line[1], Arrays.copyOfRange(line, 2, line.length));
        break;
      case "validate":
        valid = samples;
        break;
      case "fit":
        model.train(samples, valid, now -> {
          if (now.epochDone) show("epoch", now.loss, now.validLoss);
        });
        valid = null;
        break;
      case "score":
        Score score = model.evaluate(samples);
        show("score", score.samples, score.loss, score.mae, score.rejected);
        score.confusion.forEach(
            (label, row) -> row.forEach((predicted, count) -> show("pair", label, predicted, count)));
        break;
      case "answer":
        answer();
        break;
      case "generate":
        show("text", model.generate(line[1]));
        break;
      case "plan":
        Plan plan = model.plan();
        show("plan", plan.parameters, plan.plannedBytes);
        break;
      case "add_class":
        model.addClass(line[1]);
        break;
      case "save":
        model.save(new File(line[1]));
        break;
      case "delta":
        model.saveDelta(new File(line[1]));
        break;
      case "load":
        model.load(new File(line[1]));
        break;
      default:
        model.export(new File(line[1]), line[2].equals("1"), 0);
    }
  }

  public static void main(String[] arguments) throws IOException {
    out = new PrintStream(System.out, true, "UTF-8");
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
        .lines()
        .forEach(line -> run(line.split("\t", -1)));
  }
}
