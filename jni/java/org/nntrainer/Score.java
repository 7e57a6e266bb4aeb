package org.nntrainer;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** How a model did on some samples. A figure that does not apply is NaN. */
public final class Score {
  /** How many there were. */
  public final long samples;
  /** Their mean, or that of a language model's scored tokens. */
  public final double loss;
  /** From 0 to 1, or NaN for a regression. */
  public final double accuracy;
  /** That a language model was scored on. Else 0. */
  public final long tokens;
  /** A regression's mean absolute error. */
  public final double mae;
  /** The root of its mean squared error. */
  public final double rmse;
  /** Its coefficient of determination. */
  public final double r2;
  /** Of several labels at once, all together. */
  public final double f1;
  /** The mean of each one's. */
  public final double macroF1;
  /** The share that the key reject answers with no class. */
  public final double rejected;
  /** By the label and then the predicted class, how often each pair occurs. */
  public final Map<String, Map<String, Long>> confusion;

  Score(long samples, double loss, double accuracy, long tokens, double mae, double rmse, double r2,
      double f1, double macroF1, double rejected, Object[] pairs, long[] counts) {
    this.samples = samples;
    this.loss = loss;
    this.accuracy = accuracy;
    this.tokens = tokens;
    this.mae = mae;
    this.rmse = rmse;
    this.r2 = r2;
    this.f1 = f1;
    this.macroF1 = macroF1;
    this.rejected = rejected;
    List<String> names = Native.decodeAll(pairs);
    Map<String, Map<String, Long>> rows = new LinkedHashMap<>();
    for (int k = 0; k < counts.length; ++k) {
      String label = names.get(2 * k);
      if (!rows.containsKey(label)) rows.put(label, new LinkedHashMap<String, Long>());
      rows.get(label).put(names.get(2 * k + 1), counts[k]);
    }
    this.confusion = Collections.unmodifiableMap(rows);
  }

  /** Of a language model. */
  public double perplexity() {
    return Math.exp(loss);
  }
}
