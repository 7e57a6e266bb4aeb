package org.nntrainer;

import java.util.Objects;

/** One turn of a conversation with a language model. */
public final class Message {
  /** Receives an answer as it is made. What it throws ends the answer and is thrown on. */
  public interface TokenListener {
    /**
     * @param token the new token, or -1 with text that was held back to the end
     * @param text what the token completes, which may be empty
     * @return false to end the answer
     */
    boolean onToken(int token, String text);
  }

  /** Receives the samples of a file as a language model trains on them. */
  public interface SampleListener {
    /** {@code scored} is true for each token that the loss counts. */
    void onSample(int[] tokens, boolean[] scored);
  }

  /** One of system, user, assistant and tool. */
  public final String role;
  /** It stays text, whatever special tokens it spells. */
  public final String content;

  public Message(String role, String content) {
    this.role = Objects.requireNonNull(role);
    this.content = Objects.requireNonNull(content);
  }
}
