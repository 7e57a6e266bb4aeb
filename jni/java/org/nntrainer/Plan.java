package org.nntrainer;

/** What it takes to train a model at its batch size or, if it cannot train, to run it. */
public final class Plan {
  /** All its numbers. */
  public final long parameters;
  /** Those that gradients change. */
  public final long trainableParameters;
  /** Under its memory budget, if it has one. */
  public final long plannedBytes;
  /** With less, it is refused. */
  public final long smallestBudgetBytes;

  Plan(long parameters, long trainableParameters, long plannedBytes, long smallestBudgetBytes) {
    this.parameters = parameters;
    this.trainableParameters = trainableParameters;
    this.plannedBytes = plannedBytes;
    this.smallestBudgetBytes = smallestBudgetBytes;
  }
}
