package org.nntrainer;

import java.util.Arrays;

/** The name and shape of an input, label, output or stored tensor. */
public final class TensorInfo {
  public final String name;
  private final long[] shape;

  TensorInfo(byte[] name, long[] shape) {
    this.name = Native.decode(name);
    this.shape = shape;
  }

  /** An extent that the samples decide is -1. */
  public long[] shape() {
    return shape.clone();
  }

  /** The number of elements. It is negative if the samples decide it. */
  public int count() {
    long count = 1;
    for (long extent : shape) {
      if (extent < 0) return -1;
      count *= extent;
    }
    if (count > Integer.MAX_VALUE) throw new ArithmeticException(this + " does not fit an array");
    return (int) count;
  }

  @Override
  public String toString() {
    return name + " " + Arrays.toString(shape);
  }
}
