package org.nntrainer.example;

import java.io.File;
import java.util.List;
import java.util.Map;
import org.nntrainer.Message;
import org.nntrainer.Model;
import org.nntrainer.Progress;
import org.nntrainer.Samples;

/** Tunes a chat model's adapters in as many sittings as it takes, and answers with them. */
public final class ChatTuner {
  private final File base;
  private final Map<String, ?> settings;
  private final File adapters;
  private final File checkpoints;
  private volatile boolean stopped;

  /**
   * @param base a .gguf file or a Hugging Face folder
   * @param settings such as epochs and memory_budget
   * @param folder the app's own, for what it learns
   */
  public ChatTuner(File base, Map<String, ?> settings, File folder) {
    this.base = base;
    this.settings = settings;
    adapters = new File(folder, "adapters.safetensors");
    checkpoints = new File(folder, "tuning");
  }

  /**
   * Goes on from wherever an earlier run on the same chats was stopped or killed. The old adapters
   * answer until the new ones are whole.
   *
   * @return false if it was stopped
   */
  public boolean tune(List<List<Message>> chats) {
    File checkpoint = new File(checkpoints, fingerprint(chats) + ".checkpoint");
    checkpoints.mkdirs();
    for (File other : checkpoints.listFiles()) {
      if (!other.equals(checkpoint)) other.delete();
    }
    try (final Model model = Model.fromFile(base, settings)) {
      model.set("checkpoint", checkpoint).set("checkpoint_every", 10);
      Progress.Listener listener = new Progress.Listener() {
        @Override
        public void onProgress(Progress progress) {
          if (stopped) model.cancel();
        }
      };
      if (!model.train(Samples.ofChats(chats), null, listener)) return false;
      model.saveDelta(adapters);
      return true;
    }
  }

  /** From any thread. The run writes its checkpoint, and ends after the current step. */
  public void stop() {
    stopped = true;
  }

  public String answer(List<Message> chat, Message.TokenListener listener) {
    try (Model model = Model.fromFile(base, settings)) {
      if (adapters.exists()) model.load(adapters);
      return model.generate(chat, listener);
    }
  }

  /** A checkpoint refuses other samples than its own, so each set of chats has its own. */
  private static String fingerprint(List<List<Message>> chats) {
    long hash = 0;
    for (List<Message> chat : chats) {
      for (Message turn : chat) hash = 31 * hash + (turn.role + turn.content).hashCode();
      hash = 31 * hash + chat.size();
    }
    return Long.toHexString(hash);
  }
}
