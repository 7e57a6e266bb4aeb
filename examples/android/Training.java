package org.nntrainer.example;

import java.io.File;
import java.util.Random;
import org.nntrainer.Model;
import org.nntrainer.Progress;
import org.nntrainer.Samples;

/** Learns whether a point lies in a circle. It uses nothing of Android, so a desktop can run it. */
final class Training implements Progress.Listener {
  static final String INI = "[model]\nloss = cross\nepochs = 100\nbatch_size = 32\nthreads = 1\n"
      + "[optimizer]\ntype = adam\nlearning_rate = 0.01\n"
      + "[hidden]\ntype = fully_connected\ninput_shape = 2\nunit = 32\nactivation = relu\n"
      + "[output]\ntype = fully_connected\nunit = 2\nactivation = softmax\n";

  private final File folder;
  private volatile boolean stopped;
  private Model running;

  Training(File folder) {
    this.folder = folder;
  }

  static File weights(File folder) {
    return new File(folder, "circle.safetensors");
  }

  /** An app would read what it has collected. A checkpoint needs the same samples each time. */
  static Samples samples() {
    Random random = new Random(1);
    int[] inside = new int[2000];
    float[] points = new float[2 * inside.length];
    for (int k = 0; k < inside.length; ++k) {
      points[2 * k] = 2 * random.nextFloat() - 1;
      points[2 * k + 1] = 2 * random.nextFloat() - 1;
      inside[k] = Math.hypot(points[2 * k], points[2 * k + 1]) < 0.8 ? 1 : 0;
    }
    return new Samples(inside.length).input(points).label(inside);
  }

  /** Goes on from wherever an earlier run was stopped or killed. False if this one is stopped. */
  boolean run() {
    try (Model model = Model.fromString(INI)) {
      running = model.set("checkpoint", new File(folder, "circle.checkpoint"));
      if (!model.train(samples(), null, this)) return false;
      model.save(weights(folder));
      return true;
    }
  }

  void stop() {
    stopped = true;
  }

  @Override
  public void onProgress(Progress progress) {
    if (stopped) running.cancel();
  }

  /** On a desktop: trains in the folder named, and prints the accuracy. */
  public static void main(String[] arguments) {
    File folder = new File(arguments[0]);
    new Training(folder).run();
    try (Model model = Model.fromString(INI)) {
      model.load(weights(folder));
      System.out.println(model.evaluate(samples()).accuracy);
    }
  }
}
