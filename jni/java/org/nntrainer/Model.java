package org.nntrainer;

import static org.nntrainer.Native.encode;

import java.io.File;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A network with its weights and training state. Close it to free them.
 *
 * <p>Any thread may call any method. Calls take turns, except that {@link #cancel}, {@link
 * #pause}, {@link #resume} and {@link #close} act on a call that is running. Bad input and failed runs throw {@link
 * NNTrainerException}; a model that has been closed throws {@link IllegalStateException}.
 */
public final class Model implements AutoCloseable {
  // As nntrainer_list_e.
  private static final int INPUTS = 0;
  private static final int LABELS = 1;
  private static final int OUTPUTS = 2;
  private static final int TENSORS = 3;
  private static final int TRAINED = 4;
  private static final int CLASSES = 5;
  // As nntrainer_save_e.
  private static final int WEIGHTS = 0;
  private static final int CHECKPOINT = 1;
  private static final int DELTA = 2;

  // The C API looks each handle up, so a call that races with close() fails and cannot crash.
  private final long handle;
  private volatile boolean closed;

  private Model(long handle, Map<String, ?> settings) {
    this.handle = handle;
    boolean ready = false;
    try {
      for (Map.Entry<String, ?> entry : settings.entrySet()) set(entry.getKey(), entry.getValue());
      Native.compile(handle);
      ready = true;
    } finally {
      if (!ready) close();
    }
  }

  /** From an .ini, .onnx, .tflite or .gguf file, or a Hugging Face folder. */
  public static Model fromFile(File file) {
    return fromFile(file, Collections.<String, Object>emptyMap());
  }

  /** Likewise, with keys changed as by {@link #set}, including those that shape the weights. */
  public static Model fromFile(File file, Map<String, ?> settings) {
    return new Model(Native.fromFile(encode(file.getPath())), settings);
  }

  /** From the text of an INI file, whose relative paths start from the current directory. */
  public static Model fromString(String ini) {
    return fromString(ini, new File(""));
  }

  /** From the text of an INI file, whose relative paths start from {@code directory}. */
  public static Model fromString(String ini, File directory) {
    return fromString(ini, directory, Collections.<String, Object>emptyMap());
  }

  /** Likewise, with keys changed as by {@link #fromFile(File, Map)}. */
  public static Model fromString(String ini, File directory, Map<String, ?> settings) {
    return new Model(Native.fromString(encode(ini), encode(directory.getPath())), settings);
  }

  /**
   * Changes a key and keeps the weights.
   *
   * @param key a key of [model], such as epochs, threads, memory_budget or checkpoint; or
   *     section.key, such as optimizer.learning_rate
   * @param value used as text; null restores the default
   */
  public Model set(String key, Object value) {
    int dot = key.lastIndexOf('.');
    Native.set(open(), encode(dot < 0 ? "model" : key.substring(0, dot)),
        encode(key.substring(dot + 1)), encode(value == null ? "" : value.toString()));
    return this;
  }

  /** Trains without validation samples or a listener. */
  public boolean train(Samples samples) {
    return train(Objects.requireNonNull(samples), null, null);
  }

  /**
   * Trains for the model's epochs. With the key checkpoint, it resumes from that file if it exists
   * and keeps it current.
   *
   * @param samples null for the files that the model names
   * @param valid scored after each epoch, or null
   * @param listener or null
   * @return false if the run was cancelled or the model closed
   */
  public boolean train(Samples samples, Samples valid, Progress.Listener listener) {
    try {
      return Native.fit(open(), samples, valid, listener);
    } finally {
      if (closed) Native.destroy(handle);
    }
  }

  /** One step with all the samples as its batch. Returns the loss before the update. */
  public float trainStep(Samples samples) {
    return Native.trainStep(open(), Objects.requireNonNull(samples));
  }

  /** Scores the samples, or if they are null, the test or validation file that the model names. */
  public Score evaluate(Samples samples) {
    return Native.evaluate(open(), samples);
  }

  /** The outputs for the samples, with the classes that they pick. */
  public Answers answer(Samples samples) {
    return Native.answer(open(), Objects.requireNonNull(samples));
  }

  /** Returns each output of the model, for all the samples one after another. */
  public float[][] predict(Samples samples) {
    if (!samples.arePlainArrays()) return answer(samples).outputs;
    float[][] outputs = new float[Native.count(open(), OUTPUTS)][];
    for (int k = 0; k < outputs.length; ++k) {
      outputs[k] = new float[Native.describePrediction(open(), samples, k).count()];
    }
    Native.predict(open(), samples, outputs);
    return outputs;
  }

  /**
   * Fills a direct buffer in the native byte order for each output, from position to limit. The
   * samples are arrays or buffers.
   */
  public void predict(Samples samples, FloatBuffer... outputs) {
    Object[] slices = new Object[outputs.length];
    for (int k = 0; k < outputs.length; ++k) slices[k] = writable(outputs[k]);
    Native.predict(open(), Objects.requireNonNull(samples), slices);
  }

  /** A language model's answer to one turn of a user. */
  public String generate(String prompt) {
    return generate(Collections.singletonList(new Message("user", prompt)), null);
  }

  /**
   * A language model's next turn, by keys such as max_tokens, temperature, stop and raw. The start
   * that a conversation shares with the previous call is not read again.
   *
   * @param listener or null
   * @return the answer, or as much as there was when the listener or {@link #cancel} ended it
   */
  public String generate(List<Message> messages, final Message.TokenListener listener) {
    byte[][] texts = new byte[2 * messages.size()][];
    for (int k = 0; k < messages.size(); ++k) {
      texts[2 * k] = encode(messages.get(k).role);
      texts[2 * k + 1] = encode(messages.get(k).content);
    }
    Native.Answer answer = new Native.Answer(listener);
    try {
      Native.generate(open(), texts, answer);
    } finally {
      if (closed) Native.destroy(handle);
    }
    return answer.text.toString();
  }

  /** Shows what a language model would train on in a file of samples. */
  public void tokenize(File file, Message.SampleListener listener) {
    try {
      Native.tokenize(open(), encode(file.getPath()), Objects.requireNonNull(listener));
    } finally {
      if (closed) Native.destroy(handle);
    }
  }

  /**
   * Ends the call that is running after its current batch, and returns at once. Training then
   * returns false; scoring and prediction throw CancellationException. Later calls are unaffected.
   */
  public void cancel() {
    Native.cancel(handle);
  }

  /**
   * Makes training, under way or yet to start, wait before its next step, and returns at once.
   * Meanwhile any checkpoint is current and memory is released.
   */
  public void pause() {
    Native.pause(handle);
  }

  /** Ends a pause, as {@link #cancel} and {@link #close} also do. */
  public void resume() {
    Native.resume(handle);
  }

  /** Frees all but the weights and the optimizer's state. The next call makes what it needs. */
  public void releaseMemory() {
    Native.releaseMemory(open());
  }

  /** The memory that the model needs, as the tool's check works it out. */
  public Plan plan() {
    return Native.plan(open());
  }

  /** With the shape of one sample. */
  public List<TensorInfo> inputs() {
    return list(INPUTS);
  }

  /** With the shape of one sample. */
  public List<TensorInfo> labels() {
    return list(LABELS);
  }

  /** With the shape of one sample. */
  public List<TensorInfo> outputs() {
    return list(OUTPUTS);
  }

  /** Every stored tensor, with the name and layout that it has in a .safetensors file. */
  public List<TensorInfo> tensors() {
    return list(TENSORS);
  }

  /** Those that training changes, moving statistics included: what a federated client sends. */
  public List<TensorInfo> trainedTensors() {
    return list(TRAINED);
  }

  /** Empty unless training saw labels that were names. */
  public List<String> classNames() {
    List<String> names = new ArrayList<>();
    for (TensorInfo entry : list(CLASSES)) names.add(entry.name);
    return names;
  }

  /**
   * Gives the head one more output. The logits of the others stay as they are.
   *
   * @param name null for a class that goes by its number
   */
  public void addClass(String name) {
    Native.addClass(open(), encode(name == null ? "" : name));
  }

  /** Completed epochs. */
  public long epoch() {
    return Native.epoch(open());
  }

  /** The layers and their shapes, for people to read. */
  public String summary() {
    return Native.decode(Native.summary(open()));
  }

  /** A copy of a stored tensor. */
  public float[] getTensor(String name) {
    int count = 0;  // for an unknown name, which the native call reports
    for (TensorInfo tensor : tensors()) {
      if (tensor.name.equals(name)) count = tensor.count();
    }
    float[] values = new float[count];
    Native.getTensor(open(), encode(name), values);
    return values;
  }

  /** Fills a direct buffer in the native byte order, from position to limit. */
  public void getTensor(String name, FloatBuffer values) {
    Native.getTensor(open(), encode(name), writable(values));
  }

  public void setTensor(String name, float[] values) {
    Native.setTensor(open(), encode(name), Objects.requireNonNull(values));
  }

  /** Takes the elements from position to limit. */
  public void setTensor(String name, FloatBuffer values) {
    Native.setTensor(open(), encode(name), Buffers.direct(values));
  }

  /** Writes the weights to a .safetensors or .bin file, which is replaced whole or not at all. */
  public void save(File file) {
    Native.save(open(), encode(file.getPath()), WEIGHTS);
  }

  /** Likewise, with the optimizer's state and the counters. */
  public void saveCheckpoint(File file) {
    Native.save(open(), encode(file.getPath()), CHECKPOINT);
  }

  /** Writes only what trained to a .safetensors file, which loads onto the same base alone. */
  public void saveDelta(File file) {
    Native.save(open(), encode(file.getPath()), DELTA);
  }

  /**
   * Writes the format that the name tells: .onnx, or for a language model, .gguf or a folder.
   *
   * @param onlyTrained writes a delta, or a language model's adapter for llama.cpp or PEFT
   * @param quantizedBits 8 or 4 stores frozen matrices as such integers; 0 leaves them
   */
  public void export(File file, boolean onlyTrained, int quantizedBits) {
    Native.export(open(), encode(file.getPath()), onlyTrained, quantizedBits);
  }

  /** Reads any file that a model saves, or a PEFT folder. One that is refused changes nothing. */
  public void load(File file) {
    Native.load(open(), encode(file.getPath()), false);
  }

  /** Loads the tensors whose names and shapes match, and leaves the others. */
  public void loadMatching(File file) {
    Native.load(open(), encode(file.getPath()), true);
  }

  /**
   * Reads weights from a stretch of an open file, such as an uncompressed Android asset.
   *
   * @param descriptor as from ParcelFileDescriptor.getFd(); it stays open
   * @param length in bytes, or -1 for the rest of the file
   * @param name stands in messages, and its extension tells the format
   */
  public void load(int descriptor, long offset, long length, String name) {
    Native.loadFromDescriptor(open(), descriptor, offset, length, encode(name));
  }

  /** Cancels a call that is running, waits for it and frees the model. It may be called again. */
  @Override
  public void close() {
    closed = true;
    // From a listener the model cannot go yet, so the call that runs destroys it on its way out.
    if (!Native.destroy(handle)) cancel();
  }

  private long open() {
    if (closed) throw new IllegalStateException("the model is closed");
    return handle;
  }

  private List<TensorInfo> list(int which) {
    List<TensorInfo> entries = new ArrayList<>();
    for (int k = 0, count = Native.count(open(), which); k < count; ++k) {
      entries.add(Native.describe(open(), which, k));
    }
    return entries;
  }

  private static FloatBuffer writable(FloatBuffer values) {
    if (values.isReadOnly() || !Buffers.isNative(values, values.order())) {
      throw new IllegalArgumentException("use a writable direct buffer in the native byte order");
    }
    return values.slice();
  }
}
