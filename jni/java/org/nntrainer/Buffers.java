package org.nntrainer;

import java.io.ByteArrayOutputStream;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;

/** Makes direct buffers in the native byte order, whose whole capacity the native code reads. */
final class Buffers {
  private Buffers() {}

  // Each has the remaining elements, which it shares if it can.

  static FloatBuffer direct(FloatBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values.remaining(), 4).asFloatBuffer().put(values.duplicate());
  }

  static DoubleBuffer direct(DoubleBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values.remaining(), 8).asDoubleBuffer().put(values.duplicate());
  }

  static ShortBuffer direct(ShortBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values.remaining(), 2).asShortBuffer().put(values.duplicate());
  }

  static IntBuffer direct(IntBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values.remaining(), 4).asIntBuffer().put(values.duplicate());
  }

  static LongBuffer direct(LongBuffer values) {
    return isNative(values, values.order())
        ? values.slice()
        : allocate(values.remaining(), 8).asLongBuffer().put(values.duplicate());
  }

  static ByteBuffer direct(ByteBuffer values) {
    return values.isDirect()
        ? values.slice()
        : allocate(values.remaining(), 1).put(values.duplicate());
  }

  /** As UTF-8, each with a final NUL. */
  static ByteBuffer packed(List<String> texts) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (String text : texts) {
      byte[] bytes = Native.encode(text);
      all.write(bytes, 0, bytes.length);
    }
    return allocate(all.size(), 1).put(all.toByteArray());
  }

  static boolean isNative(Buffer values, ByteOrder order) {
    return values.isDirect() && order == ByteOrder.nativeOrder();
  }

  static ByteBuffer allocate(long count, int elementBytes) {
    if (count > Integer.MAX_VALUE / elementBytes) {
      throw new IllegalArgumentException(count + " elements are above the 2 GiB of a buffer");
    }
    return ByteBuffer.allocateDirect((int) count * elementBytes).order(ByteOrder.nativeOrder());
  }
}
