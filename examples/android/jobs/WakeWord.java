package org.nntrainer.example;

import java.io.File;
import java.util.Arrays;
import org.nntrainer.Model;
import org.nntrainer.Samples;

/** Learns a word in its user's voice, and then listens for it. */
public final class WakeWord implements AutoCloseable {
  /** Of the microphone, in mono. Each example is a second. */
  public static final int RATE = 16000;

  private static final String INI = "[model]\nloss = cross\nepochs = 40\nbatch_size = 8\n"
      + "[optimizer]\ntype = adam\nlearning_rate = 0.01\n"
      + "[train_set]\nclasses = other, word\n"
      + "[mel]\ntype = mel_spectrogram\ninput_shape = 1:1:16000\nsample_rate = 16000\n"
      + "[shift]\ntype = preprocess_time_shift\n"
      + "[conv1]\ntype = conv2d\nfilters = 8\nkernel_size = 3\nstride = 2\n"
      + "[norm]\ntype = batch_normalization\nmomentum = 0.9\nactivation = relu\n"
      + "[conv2]\ntype = conv2d\nfilters = 16\nkernel_size = 9,19\nactivation = relu\n"
      + "[anywhere]\ntype = pooling2d\npooling = global_max\nflatten = true\n"
      + "[heard]\ntype = fully_connected\nunit = 2\nactivation = softmax\n";
  private static final int HOP = RATE / 5;
  private static final float SURE = 0.9f;

  private final Model model = Model.fromString(INI);
  private final File weights;
  private final short[] lastSecond = new short[RATE];
  private int unheard;

  /** @param folder the app's own, for what it learns */
  public WakeWord(File folder) {
    weights = new File(folder, "wake.safetensors");
    if (knowsItsWord()) model.load(weights);
  }

  public boolean knowsItsWord() {
    return weights.exists();
  }

  /** @param others other words, and the room with nobody speaking */
  public void learn(short[][] words, short[][] others) {
    short[][] all = Arrays.copyOf(words, words.length + others.length);
    System.arraycopy(others, 0, all, words.length, others.length);
    String[] labels = new String[all.length];
    for (int k = 0; k < all.length; ++k) labels[k] = k < words.length ? "word" : "other";
    Samples samples = new Samples(all.length).inputSounds(RATE, 1, all).label(labels);
    if (model.train(samples)) model.save(weights);
    model.releaseMemory();
  }

  /** Takes what the microphone gave next, and tells whether the word ended in it. */
  public boolean hears(short[] frames, int count) {
    boolean heard = false;
    for (int first = 0; first < count;) {
      int taken = Math.min(count - first, HOP - unheard);
      System.arraycopy(lastSecond, taken, lastSecond, 0, RATE - taken);
      System.arraycopy(frames, first, lastSecond, RATE - taken, taken);
      first += taken;
      unheard = (unheard + taken) % HOP;
      if (unheard == 0) {
        heard |= model.predict(new Samples(1).inputSounds(RATE, 1, lastSecond))[0][1] > SURE;
      }
    }
    return heard;
  }

  @Override
  public void close() {
    model.close();
  }
}
