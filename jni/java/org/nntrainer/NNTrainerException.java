package org.nntrainer;

/** Bad input or a failed run. The message says where, what was found and what would work. */
public final class NNTrainerException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int code;

  NNTrainerException(int code, String message) {
    super(message);
    this.code = code;
  }

  /** The C API's return code, such as -22 for an invalid parameter. */
  public int code() {
    return code;
  }
}
