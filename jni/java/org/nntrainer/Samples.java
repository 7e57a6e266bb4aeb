package org.nntrainer;

import java.io.File;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Samples: {@code new Samples(count).input(pixels).label(classes)}. Each method returns a new object
 * with one more input or label.
 *
 * <p>An array holds one input or label of all the samples, row-major, one sample after another. A
 * label may be one class number or name for each sample. Bytes are unsigned, and as an input of
 * floats they are an image, which is scaled to 0..1.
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
  private static final int FLOAT64 = 4;
  private static final int INT16 = 5;
  private static final int TEXTS = 6;
  private static final int FILES = 7;
  private static final int SEQUENCES = 8;
  private static final int SOUNDS = 9;
  private static final int CHATS = 10;

  // Up to so many, two copies take less time than one new direct buffer.
  private static final int FEW_FLOATS = 1 << 18;
  // The type of the numbers, the sample rate and the channels come before each sample's length.
  private static final int FIRST_LENGTH = 3;

  /** One input or label, as the native code takes it. */
  private static final class Column {
    final int type;
    final Object buffer;
    final int[] details;

    Column(int type, Object buffer, int lengths) {
      this.type = type;
      this.buffer = buffer;
      this.details = type < TEXTS ? null : new int[FIRST_LENGTH + lengths];
    }
  }

  // Read by the native code: the inputs, then the labels.
  private final int count;
  private final int inputCount;
  private final Object[] buffers;  // each a direct buffer or a float[]
  private final int[] types;
  private final int[][] details;

  /** That many samples, with no inputs or labels yet. */
  public Samples(int count) {
    if (count < 1) throw new IllegalArgumentException("count is " + count + "; use at least 1");
    this.count = count;
    inputCount = 0;
    buffers = new Object[0];
    types = new int[0];
    details = new int[0][];
  }

  private Samples(Samples before, Column column, boolean isInput) {
    int last = before.buffers.length;
    if (isInput && before.inputCount < last) {
      throw new IllegalStateException("give inputs before labels");
    }
    count = before.count;
    inputCount = before.inputCount + (isInput ? 1 : 0);
    buffers = Arrays.copyOf(before.buffers, last + 1);
    types = Arrays.copyOf(before.types, last + 1);
    details = Arrays.copyOf(before.details, last + 1);
    buffers[last] = column.buffer;
    types[last] = column.type;
    details[last] = column.details;
  }

  /**
   * Files or folders that the tool reads. They hold many samples, with their labels unless others
   * are added; or a photo or a sound each.
   */
  public static Samples ofFiles(File... files) {
    return new Samples(files.length).input(files);
  }

  /** A language model's conversations, which need no labels. */
  public static Samples ofChats(List<? extends List<Message>> chats) {
    List<String> texts = new ArrayList<>();
    for (List<Message> chat : chats) {
      for (Message message : chat) texts.addAll(Arrays.asList(message.role, message.content));
    }
    Column column = new Column(CHATS, Buffers.packed(texts), chats.size());
    int next = FIRST_LENGTH;
    for (List<Message> chat : chats) column.details[next++] = chat.size();
    return new Samples(new Samples(chats.size()), column, true);
  }

  /** As it was given. That of {@link #ofFiles} is the number of files. */
  public int count() {
    return count;
  }

  public Samples input(float[] values) {
    return input(FloatBuffer.wrap(values));
  }

  public Samples input(double[] values) {
    return input(DoubleBuffer.wrap(values));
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

  /** Takes a buffer of any kind of numbers. */
  public Samples input(Buffer values) {
    return new Samples(this, numbers(values), true);
  }

  /** A model's texts, or the cells of a table, with the same number for each sample. */
  public Samples input(String... texts) {
    return new Samples(this, texts(TEXTS, Arrays.asList(texts)), true);
  }

  /** As {@link #ofFiles}, for a model with several inputs. */
  public Samples input(File... files) {
    return new Samples(this, files(files), true);
  }

  /** One sequence for each sample, with any number of steps, one after another. */
  public Samples inputSequences(float[]... sequences) {
    return new Samples(this, ragged(SEQUENCES, FLOAT32, sequences, 0, 1), true);
  }

  /** Likewise, such as tokens. */
  public Samples inputSequences(int[]... sequences) {
    return new Samples(this, ragged(SEQUENCES, INT32, sequences, 0, 1), true);
  }

  /**
   * One sound for each sample, as AudioRecord gives it. It is mixed to one channel, resampled, and
   * cut or filled up with silence, as a file would be.
   */
  public Samples inputSounds(int sampleRate, int channels, short[]... sounds) {
    return new Samples(this, ragged(SOUNDS, INT16, sounds, sampleRate, channels), true);
  }

  /** Likewise, from -1 to 1. */
  public Samples inputSounds(int sampleRate, int channels, float[]... sounds) {
    return new Samples(this, ragged(SOUNDS, FLOAT32, sounds, sampleRate, channels), true);
  }

  public Samples label(float[] values) {
    return label(FloatBuffer.wrap(values));
  }

  public Samples label(double[] values) {
    return label(DoubleBuffer.wrap(values));
  }

  public Samples label(int[] values) {
    return label(IntBuffer.wrap(values));
  }

  /** Takes a buffer of any kind of numbers. */
  public Samples label(Buffer values) {
    return new Samples(this, numbers(values), false);
  }

  /** The name of each sample's class. */
  public Samples label(String... names) {
    return new Samples(this, texts(TEXTS, Arrays.asList(names)), false);
  }

  /** The labels of inputs that are files too. */
  public Samples label(File... files) {
    return new Samples(this, files(files), false);
  }

  /** The targets of each step. */
  public Samples labelSequences(float[]... sequences) {
    return new Samples(this, ragged(SEQUENCES, FLOAT32, sequences, 0, 1), false);
  }

  /** The class number of each step. */
  public Samples labelSequences(int[]... sequences) {
    return new Samples(this, ragged(SEQUENCES, INT32, sequences, 0, 1), false);
  }

  boolean arePlainArrays() {
    for (int k = 0; k < inputCount; ++k) {
      if (types[k] > FLOAT64) return false;
    }
    return true;
  }

  private static Column numbers(Buffer values) {
    if (values instanceof FloatBuffer) {
      if (values.isDirect() || values.remaining() > FEW_FLOATS) {
        return new Column(FLOAT32, Buffers.direct((FloatBuffer) values), 0);
      }
      float[] copy = new float[values.remaining()];
      ((FloatBuffer) values).duplicate().get(copy);
      return new Column(FLOAT32, copy, 0);
    }
    if (values instanceof DoubleBuffer) {
      return new Column(FLOAT64, Buffers.direct((DoubleBuffer) values), 0);
    }
    if (values instanceof ShortBuffer) {
      return new Column(INT16, Buffers.direct((ShortBuffer) values), 0);
    }
    if (values instanceof IntBuffer) {
      return new Column(INT32, Buffers.direct((IntBuffer) values), 0);
    }
    if (values instanceof LongBuffer) {
      return new Column(INT64, Buffers.direct((LongBuffer) values), 0);
    }
    if (values instanceof ByteBuffer) {
      return new Column(UINT8, Buffers.direct((ByteBuffer) values), 0);
    }
    throw new IllegalArgumentException(values + " is no buffer of numbers");
  }

  private static Column texts(int type, List<String> texts) {
    return new Column(type, Buffers.packed(texts), 0);
  }

  private static Column files(File[] files) {
    List<String> paths = new ArrayList<>();
    for (File file : files) paths.add(file.getPath());
    return texts(FILES, paths);
  }

  private static Column ragged(int type, int element, Object[] each, int sampleRate, int channels) {
    long total = 0;
    for (Object array : each) {
      int length = Array.getLength(array);
      if (channels < 1 || length % channels != 0) {
        throw new IllegalArgumentException(length + " numbers are not of " + channels + " channels");
      }
      total += length;
    }
    ByteBuffer all = Buffers.allocate(total, element == INT16 ? 2 : 4);
    ShortBuffer shorts = all.asShortBuffer();
    IntBuffer ints = all.asIntBuffer();
    FloatBuffer floats = all.asFloatBuffer();
    Column column = new Column(type, all, each.length);
    System.arraycopy(new int[] {element, sampleRate, channels}, 0, column.details, 0, FIRST_LENGTH);
    for (int k = 0; k < each.length; ++k) {
      column.details[FIRST_LENGTH + k] = Array.getLength(each[k]);
      if (element == INT16) shorts.put((short[]) each[k]);
      if (element == INT32) ints.put((int[]) each[k]);
      if (element == FLOAT32) floats.put((float[]) each[k]);
    }
    return column;
  }
}
