package org.nntrainer;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;

/**
 * Samples in memory: {@code new Samples(count).input(pixels).label(classes)}. Each method returns a
 * new object with one more input or label.
 *
 * <p>An array holds one input or label of all the samples, row-major, one sample after another. A
 * label may be one class number for each sample. Bytes are unsigned, and as an input of floats
 * they are an image, which is scaled to 0..1.
 *
 * <p>Arrays are copied. Of a buffer, the elements from its position to its limit count; if it is
 * direct and in the native byte order they are read in place at each use, and else they are copied.
 */
public final class Samples {
  // As nntrainer_type_e.
  private static final int FLOAT32 = 0;
  private static final int INT32 = 1;
  private static final int INT64 = 2;
  private static final int UINT8 = 3;

  // Up to so many, two copies take less time than one new direct buffer.
  private static final int FEW_FLOATS = 1 << 18;

  // Read by the native code: the inputs, then the labels.
  private final int count;
  private final int inputCount;
  private final Object[] buffers;  // each a direct buffer or a float[]
  private final int[] types;

  /** That many samples, with no inputs or labels yet. */
  public Samples(int count) {
    this(count, 0, new Object[0], new int[0]);
    if (count < 1) throw new IllegalArgumentException("count is " + count + "; use at least 1");
  }

  private Samples(int count, int inputCount, Object[] buffers, int[] types) {
    this.count = count;
    this.inputCount = inputCount;
    this.buffers = buffers;
    this.types = types;
  }

  public int count() {
    return count;
  }

  public Samples input(float[] values) {
    return input(FloatBuffer.wrap(values));
  }

  public Samples input(int[] values) {
    return input(IntBuffer.wrap(values));
  }

  public Samples input(long[] values) {
    return input(LongBuffer.wrap(values));
  }

  public Samples input(byte[] values) {
    return input(ByteBuffer.wrap(values));
  }

  /** Takes a FloatBuffer, IntBuffer, LongBuffer or ByteBuffer. */
  public Samples input(Buffer values) {
    if (inputCount < buffers.length) throw new IllegalStateException("give inputs before labels");
    return with(values, inputCount + 1);
  }

  public Samples label(float[] values) {
    return label(FloatBuffer.wrap(values));
  }

  public Samples label(int[] values) {
    return label(IntBuffer.wrap(values));
  }

  /** Takes a FloatBuffer, IntBuffer, LongBuffer or ByteBuffer. */
  public Samples label(Buffer values) {
    return with(values, inputCount);
  }

  private Samples with(Buffer values, int inputs) {
    int last = buffers.length;
    Samples more =
        new Samples(count, inputs, Arrays.copyOf(buffers, last + 1), Arrays.copyOf(types, last + 1));
    if (values instanceof FloatBuffer) {
      boolean isFew = !values.isDirect() && values.remaining() <= FEW_FLOATS;
      more.buffers[last] = isFew ? copied((FloatBuffer) values) : direct((FloatBuffer) values);
      more.types[last] = FLOAT32;
    } else if (values instanceof IntBuffer) {
      more.buffers[last] = direct((IntBuffer) values);
      more.types[last] = INT32;
    } else if (values instanceof LongBuffer) {
      more.buffers[last] = direct((LongBuffer) values);
      more.types[last] = INT64;
    } else if (values instanceof ByteBuffer) {
      more.buffers[last] = direct((ByteBuffer) values);
      more.types[last] = UINT8;
    } else {
      throw new IllegalArgumentException(values + " is no buffer of floats, ints, longs or bytes");
    }
    return more;
  }

  private static float[] copied(FloatBuffer values) {
    float[] copy = new float[values.remaining()];
    values.duplicate().get(copy);
    return copy;
  }

  // Each gives a direct buffer whose whole capacity is the remaining elements.

  static FloatBuffer direct(FloatBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values, 4).asFloatBuffer().put(values.duplicate());
  }

  private static IntBuffer direct(IntBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values, 4).asIntBuffer().put(values.duplicate());
  }

  private static LongBuffer direct(LongBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values, 8).asLongBuffer().put(values.duplicate());
  }

  private static ByteBuffer direct(ByteBuffer values) {
    return values.isDirect() ? values.slice() : allocate(values, 1).put(values.duplicate());
  }

  static boolean isNative(Buffer values, ByteOrder order) {
    return values.isDirect() && order == ByteOrder.nativeOrder();
  }

  private static ByteBuffer allocate(Buffer values, int elementBytes) {
    if (values.remaining() > Integer.MAX_VALUE / elementBytes) {
      throw new IllegalArgumentException(values + " is above the 2 GiB that a buffer holds");
    }
    return ByteBuffer.allocateDirect(values.remaining() * elementBytes)
        .order(ByteOrder.nativeOrder());
  }
}
