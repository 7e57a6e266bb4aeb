package org.nntrainer;

/** Where training stands, after a step or an epoch. */
public final class Progress {
  /** Follows training, on the thread that trains. What it throws ends the run and is thrown on. */
  public interface Listener {
    /** It may read tensors, and cancel or close the model. */
    void onProgress(Progress progress);
  }

  /** Counted from 1. */
  public final long epoch;
  /** The total to reach. */
  public final long epochs;
  /** Completed steps, over all epochs. */
  public final long step;
  /** Done in this epoch. */
  public final long samples;
  /** Samples in an epoch. */
  public final long epochSamples;
  /** The mean of this epoch's batches so far. */
  public final double loss;
  /** NaN unless the epoch is done and there are validation samples. */
  public final double validLoss;
  /** From 0 to 1. Likewise NaN, and also for a regression. */
  public final double validAccuracy;
  /** False after a step; true in one more call after each epoch. */
  public final boolean epochDone;
  /** That a language model has read in this call so far. Else 0. */
  public final long tokens;

  Progress(long epoch, long epochs, long step, long samples, long epochSamples, double loss,
      double validLoss, double validAccuracy, boolean epochDone, long tokens) {
    this.epoch = epoch;
    this.epochs = epochs;
    this.step = step;
    this.samples = samples;
    this.epochSamples = epochSamples;
    this.loss = loss;
    this.validLoss = validLoss;
    this.validAccuracy = validAccuracy;
    this.epochDone = epochDone;
    this.tokens = tokens;
  }
}
