package org.nntrainer;

/** How a model did on some samples. */
public final class Score {
  /** How many there were. */
  public final long samples;
  /** Their mean, or that of a language model's scored tokens. */
  public final double loss;
  /** From 0 to 1, or NaN for a regression. */
  public final double accuracy;

  Score(long samples, double loss, double accuracy) {
    this.samples = samples;
    this.loss = loss;
    this.accuracy = accuracy;
  }

  /** Of a language model. */
  public double perplexity() {
    return Math.exp(loss);
  }
}
