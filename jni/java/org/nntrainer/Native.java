package org.nntrainer;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * The C API, one method for each function. A failure calls {@link #failure} and throws the result.
 *
 * <p>Text crosses as UTF-8 bytes, because JNI's own strings spell some characters differently. An
 * {@code Object} of floats is a {@code float[]} or a whole direct {@code FloatBuffer}.
 */
final class Native {
  private static final int CANCELLED = -125;

  static {
    System.loadLibrary("nntrainer_jni");
    startLog();
    // Android has no /tmp, and makes this the app's cache folder.
    File folder = new File(System.getProperty("java.io.tmpdir", ""));
    if (System.getenv("TMPDIR") == null && folder.isDirectory() && folder.canWrite()) {
      setScratchFolder(encode(folder.getPath()));
    }
  }

  /** Collects the pieces of an answer, and passes them on. */
  static final class Answer {
    final StringBuilder text = new StringBuilder();
    private final Message.TokenListener listener;

    Answer(Message.TokenListener listener) {
      this.listener = listener;
    }

    boolean add(int token, byte[] bytes) {
      String piece = decode(bytes);
      text.append(piece);
      return listener == null || listener.onToken(token, piece);
    }
  }

  private Native() {}

  static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0) throw new IllegalArgumentException("text contains a NUL");
    return (text + '\0').getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] text) {
    return new String(text, StandardCharsets.UTF_8);
  }

  /** Each is a byte[] or null. */
  static List<String> decodeAll(Object[] texts) {
    List<String> decoded = new ArrayList<>();
    for (Object text : texts) decoded.add(text == null ? null : decode((byte[]) text));
    return Collections.unmodifiableList(decoded);
  }

  static void log(boolean isWarning, byte[] message) {
    Logger.getLogger("org.nntrainer").log(isWarning ? Level.WARNING : Level.FINE, decode(message));
  }

  static Throwable failure(int code, byte[] message) {
    if (code == CANCELLED) return new CancellationException(decode(message));
    return new NNTrainerException(code, decode(message));
  }

  private static native void startLog();

  static native byte[] version();

  static native void setScratchFolder(byte[] folder);

  static native long fromFile(byte[] path);

  static native long fromString(byte[] ini, byte[] directory);

  /** Does not throw. False if the model is gone, or is running on this thread. */
  static native boolean destroy(long model);

  /** Does not throw. */
  static native void cancel(long model);

  /** Does not throw. */
  static native void pause(long model);

  /** Does not throw. */
  static native void resume(long model);

  static native void releaseMemory(long model);

  static native Plan plan(long model);

  static native void compile(long model);

  static native void set(long model, byte[] section, byte[] key, byte[] value);

  static native byte[] summary(long model);

  static native long epoch(long model);

  static native int count(long model, int list);

  static native TensorInfo describe(long model, int list, int index);

  static native TensorInfo describePrediction(long model, Samples samples, int index);

  static native void getTensor(long model, byte[] name, Object floats);

  static native void setTensor(long model, byte[] name, Object floats);

  static native void addClass(long model, byte[] name);

  /** False if it was cancelled. */
  static native boolean fit(long model, Samples train, Samples valid, Progress.Listener listener);

  static native float trainStep(long model, Samples samples);

  static native Score evaluate(long model, Samples samples);

  static native Answers answer(long model, Samples samples);

  static native void predict(long model, Samples samples, Object[] floats);

  /** {@code texts} has the role and then the content of each message. */
  static native void generate(long model, byte[][] texts, Answer answer);

  static native void tokenize(long model, byte[] path, Message.SampleListener listener);

  static native void export(long model, byte[] path, boolean onlyTrained, int quantizedBits);

  static native void save(long model, byte[] path, int what);

  static native void load(long model, byte[] path, boolean partial);

  static native void attachFile(byte[] path, int descriptor, long offset, long length);

  static native void attachBytes(byte[] path, byte[] bytes);

  static native void detachFile(byte[] path);

  static native void loadFromDescriptor(
      long model, int descriptor, long offset, long length, byte[] name);
}
