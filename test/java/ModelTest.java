import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.nntrainer.AttachedFile;
import org.nntrainer.Message;
import org.nntrainer.Model;
import org.nntrainer.NNTrainer;
import org.nntrainer.NNTrainerException;
import org.nntrainer.Progress;
import org.nntrainer.Samples;

/** Run by scripts/test-java, with a scratch folder as its argument. */
public final class ModelTest {
  private static final String INI = "[model]\nloss=cross\nepochs=200\nbatch_size=3\nthreads=2\n"
      + "[optimizer]\ntype=adam\nlearning_rate=0.02\n"
      + "[hidden]\ntype=fully_connected\ninput_shape=2\nunit=16\nactivation=tanh\n"
      + "[output]\ntype=fully_connected\nunit=2\nactivation=softmax\n";
  private static final float[] POINTS = {0, 0, 0, 1, 1, 0, 1, 1};
  private static final int[] CLASSES = {0, 1, 1, 0};
  private static final Samples XOR = new Samples(4).input(POINTS).label(CLASSES);

  private static File folder;

  private static void check(boolean condition) {
    if (!condition) throw new AssertionError();
  }

  private static void checkThrows(Class<?> type, String text, Runnable action) {
    try {
      action.run();
    } catch (RuntimeException error) {
      if (type.isInstance(error) && String.valueOf(error.getMessage()).contains(text)) return;
      throw error;
    }
    throw new AssertionError("nothing was thrown");
  }

  private static FloatBuffer direct(int count, ByteOrder order) {
    return ByteBuffer.allocateDirect(4 * count).order(order).asFloatBuffer();
  }

  private static void trainsSavesLoadsAndPredicts() {
    // Modified UTF-8 would spell the last character of this name differently.
    File weights = new File(folder, "xor \u00e9\ud83d\ude00.safetensors");
    List<Progress> seen = new ArrayList<>();
    try (Model model = Model.fromString(INI)) {
      check(model.train(XOR, XOR, seen::add));
      check(model.epoch() == 200 && model.evaluate(XOR).accuracy == 1);
      model.save(weights);
    }
    Progress last = seen.get(seen.size() - 1);
    check(seen.size() == 600 && last.epochDone && last.step == 400 && last.validAccuracy == 1);
    check(seen.get(0).samples == 3 && seen.get(0).epochSamples == 4 && weights.exists());
    try (Model model = Model.fromString(INI.replaceAll("\\[optimizer][^\\[]*", ""))) {
      model.load(weights);
      float[] output = model.predict(new Samples(4).input(POINTS))[0];
      for (int k = 0; k < 4; ++k) check(output[2 * k + CLASSES[k]] > 0.9);
      check(model.summary().contains("hidden") && model.classNames().isEmpty());
    }
  }

  private static void aLanguageModelLearnsAndAnswers() throws IOException {
    File base = new File("test/data/language");
    File chats = new File(folder, "chats.jsonl");
    File adapter = new File(folder, "adapter");
    String answer = "\ud83d\ude00!";
    Files.write(chats.toPath(),
        ("{\"prompt\": \"Key?\", \"completion\": \"" + answer + "\"}").getBytes("UTF-8"));
    List<Message> question = Collections.singletonList(new Message("user", "Key?"));
    try (Model model = Model.fromFile(base)) {
      model.set("train_set.path", chats).set("test_set.path", chats).set("epochs", 40);
      model.set("optimizer.learning_rate", 0.02).train(null, null, now -> check(now.tokens > 0));
      check(model.evaluate(null).perplexity() < 1.5 && model.generate("Key?").equals(answer));
      List<Boolean> seen = new ArrayList<>();
      model.tokenize(chats, (tokens, scored) -> seen.add(tokens[0] == 256 && !scored[0]));
      check(seen.equals(Collections.singletonList(true)));
      model.export(adapter, true, 0);
    }
    try (Model model = Model.fromFile(base)) {
      model.load(adapter);
      check(model.generate(question, (token, text) -> text.isEmpty()).equals("\ud83d\ude00"));
      checkThrows(IllegalStateException.class, "mine", () -> model.generate(question, (t, text) -> {
        throw new IllegalStateException("mine");
      }));
      check(model.generate("Key?").equals(answer));
    }
  }

  private static void everyKindOfArrayGivesTheSameOutputs() {
    try (Model model = Model.fromString(INI)) {
      float[] expected = model.predict(XOR)[0];
      List<Samples> kinds = new ArrayList<>();
      kinds.add(new Samples(4).input(new int[] {0, 0, 0, 1, 1, 0, 1, 1}));
      kinds.add(new Samples(4).input(new long[] {0, 0, 0, 1, 1, 0, 1, 1}));
      kinds.add(new Samples(4).input(new byte[] {0, 0, 0, -1, -1, 0, -1, -1}));
      for (ByteOrder order : Arrays.asList(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
        FloatBuffer buffer = direct(10, order).put(9).put(POINTS);
        buffer.position(1).limit(9);
        kinds.add(new Samples(4).input(buffer));
        check(buffer.position() == 1);
      }
      FloatBuffer output = direct(9, ByteOrder.nativeOrder());
      output.position(1);
      for (Samples samples : kinds) {
        check(Arrays.equals(model.predict(samples)[0], expected));
        model.predict(samples, output);
        check(output.equals(FloatBuffer.wrap(expected)));
      }
      checkThrows(IllegalArgumentException.class, "direct",
          () -> model.predict(XOR, FloatBuffer.allocate(8)));
      checkThrows(IllegalArgumentException.class, "writable",
          () -> model.predict(XOR, output.asReadOnlyBuffer()));
    }
  }

  private static void tensorsGoByName() throws IOException {
    File file = new File(folder, "model.ini");
    Files.write(file.toPath(), INI.getBytes("UTF-8"));
    try (Model model = Model.fromFile(file, Collections.singletonMap("hidden.trainable", false))) {
      check(model.trainedTensors().toString().equals("[output.weight [2, 16], output.bias [2]]"));
      check(model.tensors().size() == 4 && model.inputs().get(0).count() == 2);
      check(model.labels().get(0).count() == 2 && model.outputs().get(0).name.equals("output"));
      model.setTensor("output.weight", FloatBuffer.allocate(32));
      model.setTensor("output.bias", new float[] {0, (float) Math.log(3)});
      check(Math.abs(model.predict(XOR)[0][1] - 0.75) < 1e-6);
      float[] frozen = model.getTensor("hidden.weight");
      check(Math.abs(model.trainStep(XOR) + Math.log(0.25 * 0.75) / 2) < 1e-6);
      FloatBuffer after = direct(32, ByteOrder.nativeOrder());
      model.getTensor("hidden.weight", after);
      check(after.equals(FloatBuffer.wrap(frozen)));
    }
  }

  private static void aNewClassTravelsInADelta() {
    File delta = new File(folder, "delta.safetensors");
    try (Model model = Model.fromString(INI).set("hidden.trainable", false);
        Model fresh = Model.fromString(INI)) {
      model.addClass("maybe");
      model.trainStep(XOR);
      model.saveDelta(delta);
      fresh.load(delta);
      check(fresh.classNames().equals(Arrays.asList("0", "1", "maybe")));
      check(Arrays.equals(fresh.predict(XOR)[0], model.predict(XOR)[0]));
    }
  }

  private static void errorsCarryTheirMessage() {
    Class<?> ours = NNTrainerException.class;
    checkThrows(ours, "did you mean unit", () -> Model.fromString(INI.replace("unit=2", "units=2")));
    checkThrows(ours, "missing.ini", () -> Model.fromFile(new File("missing.ini")));
    try (Model model = Model.fromString(INI)) {
      checkThrows(ours, "output.bias", () -> model.getTensor("output.bais"));
      checkThrows(ours, "has 2", () -> model.setTensor("output.bias", new float[0]));
      checkThrows(ours, "4 samples", () -> model.predict(new Samples(4).input(new float[7])));
      checkThrows(ours, "labels", () -> model.train(new Samples(4).input(POINTS)));
      checkThrows(ours, "no inputs", () -> model.predict(new Samples(1)));
      checkThrows(ours, "\ud83d\ude00", () -> model.set("epochs", "\ud83d\ude00"));
      checkThrows(NullPointerException.class, "", () -> model.predict(null));
      checkThrows(IllegalArgumentException.class, "NUL", () -> model.set("save", "a\0b"));
      checkThrows(ArithmeticException.class, "mine", () -> model.train(XOR, null, progress -> {
        throw new ArithmeticException("mine");
      }));
      check(model.epoch() == 0 && model.train(XOR));
    }
  }

  private static void aCancelledRunResumes() {
    File checkpoint = new File(folder, "run.checkpoint");
    try (Model whole = Model.fromString(INI);
        Model first = Model.fromString(INI).set("checkpoint", checkpoint).set("epochs", 5);
        Model second = Model.fromString(INI).set("checkpoint", checkpoint).set("epochs", 5)) {
      check(whole.set("epochs", 5).train(XOR));
      check(!first.train(XOR, null, progress -> {
        if (progress.step == 3) first.cancel();
      }));
      check(second.train(XOR, null, progress -> check(progress.step > 3)));
      check(Arrays.equals(second.getTensor("hidden.weight"), whole.getTensor("hidden.weight")));
      whole.saveCheckpoint(new File(folder, "state.safetensors"));
      first.loadMatching(new File(folder, "state.safetensors"));
      check(Arrays.equals(first.getTensor("hidden.weight"), whole.getTensor("hidden.weight")));
    }
  }

  private static void closingIsSafeAtAnyTime() throws Exception {
    Model model = Model.fromString(INI).set("epochs", Integer.MAX_VALUE);
    CountDownLatch started = new CountDownLatch(1);
    FutureTask<Boolean> run =
        new FutureTask<>(() -> model.train(XOR, null, progress -> started.countDown()));
    new Thread(run).start();
    started.await();
    model.close();
    check(!run.get());
    model.close();
    model.cancel();
    checkThrows(IllegalStateException.class, "closed", () -> model.predict(XOR));

    Model other = Model.fromString(INI).set("epochs", Integer.MAX_VALUE);
    check(!other.train(XOR, null, progress -> other.close()));
    checkThrows(IllegalStateException.class, "closed", other::epoch);
  }

  /** A desktop JVM does not tell the number of a descriptor, but Linux does. */
  private static int descriptorOf(File file) throws IOException {
    for (File link : new File("/proc/self/fd").listFiles()) {
      if (link.getCanonicalFile().equals(file.getCanonicalFile())) {
        return Integer.parseInt(link.getName());
      }
    }
    throw new AssertionError(file + " is not open");
  }

  private static void weightsComeFromInsideAnotherFile() throws IOException {
    File weights = new File(folder, "asset.bin");
    File apk = new File(folder, "app.apk");
    try (Model model = Model.fromString(INI); Model fresh = Model.fromString(INI)) {
      model.trainStep(XOR);
      model.save(weights);
      try (OutputStream out = Files.newOutputStream(apk.toPath())) {
        out.write(new byte[7]);
        Files.copy(weights.toPath(), out);
        out.write(new byte[9]);
      }
      try (FileInputStream open = new FileInputStream(apk)) {
        fresh.load(descriptorOf(apk), 7, weights.length(), "asset.bin");
        check(open.available() == apk.length());
      }
      check(Arrays.equals(fresh.predict(XOR)[0], model.predict(XOR)[0]));
    }
  }

  private static void aModelComesFromInsideAnotherFile() throws IOException {
    File model = new File("test/data/tflite/smooth.tflite");
    File apk = new File(folder, "models.apk");
    try (OutputStream out = Files.newOutputStream(apk.toPath())) {
      out.write(new byte[7]);
      Files.copy(model.toPath(), out);
    }
    float[] x = new float[24];
    Arrays.fill(x, 0.5f);
    Samples sample = new Samples(1).input(x);
    File path = new File("assets/smooth.tflite");
    try (FileInputStream open = new FileInputStream(apk);
        AttachedFile asset = new AttachedFile(path, descriptorOf(apk), 7, -1);
        Model attached = Model.fromFile(asset.path());
        Model plain = Model.fromFile(model)) {
      check(open.available() == apk.length());
      check(Arrays.equals(attached.predict(sample)[0], plain.predict(sample)[0]));
    }
    checkThrows(NNTrainerException.class, "cannot open", () -> Model.fromFile(path));
  }

  private static void aPausedRunWaitsAndEndsAsAnUnbrokenOne() throws Exception {
    try (Model whole = Model.fromString(INI); Model model = Model.fromString(INI)) {
      whole.train(XOR);
      CountDownLatch paused = new CountDownLatch(1);
      FutureTask<Boolean> run = new FutureTask<>(() -> model.train(XOR, null, now -> {
        if (now.step != 5) return;
        model.pause();
        paused.countDown();
      }));
      Thread thread = new Thread(run);
      thread.start();
      paused.await();
      thread.join(50);
      check(!run.isDone());
      model.resume();
      check(run.get() && Arrays.equals(model.predict(XOR)[0], whole.predict(XOR)[0]));
    }
  }

  private static void aModelComesFromBytesAndSamplesAreChecked() {
    File path = new File("/nowhere/\uD83D\uDC1D.ini");
    try (AttachedFile ini = new AttachedFile(path, INI.getBytes(StandardCharsets.UTF_8));
        Model model = Model.fromFile(ini.path())) {
      check(model.plan().parameters == 2 * 16 + 16 + 16 * 2 + 2);
      checkThrows(NNTrainerException.class, "label 0",
          () -> model.train(new Samples(4).input(POINTS).label("a", "b", "a")));
      checkThrows(IllegalArgumentException.class, "2 channels",
          () -> new Samples(1).inputSounds(8000, 2, new short[3]));
    }
    checkThrows(NNTrainerException.class, "\uD83D\uDC1D", () -> NNTrainer.setScratchFolder(path));
  }

  public static void main(String[] arguments) throws Exception {
    folder = new File(arguments[0]);
    trainsSavesLoadsAndPredicts();
    aLanguageModelLearnsAndAnswers();
    everyKindOfArrayGivesTheSameOutputs();
    tensorsGoByName();
    aNewClassTravelsInADelta();
    errorsCarryTheirMessage();
    aCancelledRunResumes();
    closingIsSafeAtAnyTime();
    weightsComeFromInsideAnotherFile();
    aModelComesFromInsideAnotherFile();
    aPausedRunWaitsAndEndsAsAnUnbrokenOne();
    aModelComesFromBytesAndSamplesAreChecked();
  }
}
