package org.nntrainer.example;

import java.io.File;
import java.util.Arrays;
import org.nntrainer.Model;
import org.nntrainer.Samples;

/** Sorts photos into the classes that the app came with, and into those that its user adds. */
public final class PhotoSorter implements AutoCloseable {
  private final Model model;
  private final File learnt;

  /**
   * @param shipped holds model.ini, a frozen network under a softmax head, and base.safetensors from
   *     training that head. The weights let old classes be rehearsed without their photos
   * @param folder the app's own, for what it learns
   */
  public PhotoSorter(File shipped, File folder) {
    learnt = new File(folder, "photos.safetensors");
    model = Model.fromFile(new File(shipped, "model.ini"));
    try {
      model.load(new File(shipped, "base.safetensors"));
      if (learnt.exists()) model.load(learnt);
      model.set("reject", 0.02);
    } catch (RuntimeException error) {
      model.close();
      throw error;
    }
  }

  /** Learns a class from a dozen photos or more. If this throws, open another sorter. */
  public void teach(String name, File... photos) {
    if (!model.classNames().contains(name)) model.addClass(name);
    String[] labels = new String[photos.length];
    Arrays.fill(labels, name);
    if (model.train(Samples.ofFiles(photos).label(labels))) model.saveDelta(learnt);
  }

  /** Null if the photo is like none of the classes. */
  public String classOf(File photo) {
    return model.answer(Samples.ofFiles(photo)).classes.get(0);
  }

  /** For when the app leaves the screen. */
  public void rest() {
    model.releaseMemory();
  }

  @Override
  public void close() {
    model.close();
  }
}
