import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import javax.imageio.ImageIO;
import org.nntrainer.Message;
import org.nntrainer.Model;
import org.nntrainer.Samples;
import org.nntrainer.example.ChatTuner;
import org.nntrainer.example.PhotoSorter;
import org.nntrainer.example.WakeWord;

/** Run by scripts/test-java with a scratch folder. With a second argument it only tunes. */
public final class ExamplesTest {
  private static final Random RANDOM = new Random(1);
  private static final List<List<Message>> CHATS = Arrays.asList(
      Arrays.asList(new Message("user", "Key?"), new Message("assistant", "Pot \uD83E\uDEB4")),
      Arrays.asList(new Message("user", "Car?"), new Message("assistant", "Level 3")));

  private static File folder;

  private static void check(boolean condition) {
    if (!condition) throw new AssertionError();
  }

  /** Each a little off the colour, with some noise. */
  private static File[] photos(String path, int count, int... colour) throws IOException {
    File[] files = new File[count];
    for (int k = 0; k < count; ++k) {
      int[] own = Arrays.stream(colour).map(level -> level + RANDOM.nextInt(count)).toArray();
      BufferedImage image = new BufferedImage(20, 12, BufferedImage.TYPE_INT_RGB);
      for (int pixel = 0; pixel < 240; ++pixel) {
        image.setRGB(pixel % 20, pixel / 20, (own[0] << 16 | own[1] << 8 | own[2]) + pixel % 3);
      }
      files[k] = new File(folder, path + "/" + k + ".png");
      files[k].getParentFile().mkdirs();
      ImageIO.write(image, "png", files[k]);
    }
    return files;
  }

  private static void photosGainAClassAndKeepTheOldOnes() throws IOException {
    photos("old/red", 20, 200, 30, 30);
    photos("old/green", 20, 30, 200, 30);
    File ini = new File(folder, "model.ini");
    Files.write(ini.toPath(), Arrays.asList("[model]", "loss = cross", "epochs = 30", "batch_size = 8",
        "[optimizer]", "type = adam", "learning_rate = 0.1", "[colour]", "type = pooling2d",
        "input_shape = 3:8:8", "pooling = global_average", "flatten = true", "[head]",
        "type = fully_connected", "unit = 2", "activation = softmax"));
    try (Model model = Model.fromFile(ini)) {
      model.train(Samples.ofFiles(new File(folder, "old")));
      model.save(new File(folder, "base.safetensors"));
    }
    File red = photos("red", 1, 210, 40, 40)[0];
    File blue = photos("blue", 1, 40, 40, 210)[0];
    File white = photos("white", 1, 240, 240, 240)[0];
    try (PhotoSorter sorter = new PhotoSorter(folder, folder)) {
      check("red".equals(sorter.classOf(red)) && sorter.classOf(blue) == null);
      sorter.teach("sky", photos("sky", 20, 30, 30, 200));
    }
    try (PhotoSorter sorter = new PhotoSorter(folder, folder)) {
      check("sky".equals(sorter.classOf(blue)) && sorter.classOf(white) == null);
      sorter.teach("snow", photos("snow", 20, 230, 230, 230));
    }
    try (PhotoSorter sorter = new PhotoSorter(folder, folder)) {
      check("red".equals(sorter.classOf(red)) && "sky".equals(sorter.classOf(blue)));
      sorter.rest();
      check("snow".equals(sorter.classOf(white)));
    }
  }

  /** A glide of half a second, at a random time, over noise. */
  private static short[] glide(int seconds, double fromHertz, double toHertz) {
    short[] frames = new short[seconds * WakeWord.RATE];
    int length = WakeWord.RATE / 2;
    int start = RANDOM.nextInt(frames.length - length);
    double phase = 0;
    for (int k = 0; k < frames.length; ++k) {
      double done = (k - start) / (double) length;
      phase += 2 * Math.PI * (fromHertz + (toHertz - fromHertz) * done) / WakeWord.RATE;
      double swell = done > 0 && done < 1 && toHertz > 0 ? Math.sin(Math.PI * done) : 0;
      frames[k] = (short) (8000 * swell * Math.sin(phase) + 200 * RANDOM.nextGaussian());
    }
    return frames;
  }

  private static boolean listen(WakeWord word, short[] sound) {
    boolean heard = false;
    for (int first = 0; first < sound.length; first += 1000) {
      heard |= word.hears(Arrays.copyOfRange(sound, first, first + 1000), 1000);
    }
    return heard;
  }

  private static void theWakeWordIsHeardAndOthersAreNot() {
    short[][] words = new short[8][];
    short[][] others = new short[8][];
    for (int k = 0; k < 8; ++k) {
      words[k] = glide(1, 400, 1200);
      others[k] = k % 2 == 0 ? glide(1, 3000, 2000) : glide(1, 0, 0);
    }
    try (WakeWord word = new WakeWord(folder)) {
      check(!word.knowsItsWord());
      word.learn(words, others);
    }
    try (WakeWord word = new WakeWord(folder)) {
      check(!listen(word, glide(3, 0, 0)) && !listen(word, glide(3, 3000, 2000)));
      check(listen(word, glide(3, 400, 1200)));
    }
  }

  private static ChatTuner tuner() {
    Map<String, Object> settings = new HashMap<>();
    settings.put("epochs", 200);
    settings.put("max_tokens", 16);
    settings.put("optimizer.learning_rate", 0.01);
    return new ChatTuner(new File("test/data/language"), settings, folder);
  }

  private static void tuningStopsAndGoesOnAlsoWithNewChats() {
    List<Message> question = CHATS.get(0).subList(0, 1);
    String before = tuner().answer(question, null);
    ChatTuner unplugged = tuner();
    unplugged.stop();
    check(!unplugged.tune(new ArrayList<>(CHATS.subList(1, 2))) && !unplugged.tune(CHATS));
    check(tuner().answer(question, null).equals(before));
    check(tuner().tune(CHATS));
    check(tuner().answer(question, null).equals(CHATS.get(0).get(1).content));
  }

  public static void main(String[] arguments) throws IOException {
    folder = new File(arguments[0]);
    if (arguments.length > 1) {
      check(tuner().tune(CHATS));
      return;
    }
    photosGainAClassAndKeepTheOldOnes();
    theWakeWordIsHeardAndOthersAreNot();
    tuningStopsAndGoesOnAlsoWithNewChats();
  }
}
