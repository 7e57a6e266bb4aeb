package org.nntrainer;

import java.util.Arrays;
import java.util.List;

/** What a model makes of some samples. With the key window there is an answer for each window. */
public final class Answers {
  /** How many answers. */
  public final int count;
  /** Each output of the model, for all the answers one after another. */
  public final float[][] outputs;
  /** Of each output, with the answers along axis 0. */
  public final long[][] shapes;
  /**
   * The name or number of each answer's class, or null where the key reject knows none. Empty unless
   * the model picks one class for each sample.
   */
  public final List<String> classes;
  /** The file that each answer is for, or the index of its sequence. Empty for other samples. */
  public final List<String> sources;

  Answers(int count, Object[] outputs, Object[] shapes, Object[] classes, Object[] sources) {
    this.count = count;
    this.outputs = Arrays.copyOf(outputs, outputs.length, float[][].class);
    this.shapes = Arrays.copyOf(shapes, shapes.length, long[][].class);
    this.classes = Native.decodeAll(classes);
    this.sources = Native.decodeAll(sources);
  }
}
