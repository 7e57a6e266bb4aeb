import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.nntrainer.Model;
import org.nntrainer.Samples;

/** As caller.c. Each call starts from plain arrays. */
public final class Caller {
  private static final int WARM_UP = 3;

  private static Runnable job(String name, Model model, int count) {
    if (name.equals("generate")) return () -> model.generate("Tell me a long story.");
    float[] x = new float[count * model.inputs().get(0).count()];
    for (int i = 0; i < x.length; ++i) x[i] = i % 251 / 251f;
    float[] y = new float[count];
    if (name.equals("predict")) return () -> model.predict(new Samples(count).input(x));
    if (name.equals("fit")) return () -> model.train(new Samples(count).input(x).label(y));
    return () -> model.trainStep(new Samples(count).input(x).label(y));
  }

  public static void main(String[] arguments) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("threads", 1);
    if (arguments[0].equals("generate")) settings.put("max_tokens", arguments[2]);
    try (Model model = Model.fromFile(new File(arguments[1]), settings)) {
      Runnable call = job(arguments[0], model, Integer.parseInt(arguments[2]));
      List<Long> times = new ArrayList<>();
      long end = System.nanoTime() + 500_000_000;
      while (times.size() < 2 * WARM_UP || System.nanoTime() < end) {
        long start = System.nanoTime();
        call.run();
        times.add(System.nanoTime() - start);
      }
      Collections.sort(times.subList(WARM_UP, times.size()));
      System.out.println("{\"ms\": " + times.get((times.size() + WARM_UP) / 2) / 1e6 + "}");
    }
  }
}
