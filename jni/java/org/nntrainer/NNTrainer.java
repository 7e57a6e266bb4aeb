package org.nntrainer;

import java.io.File;

/** What holds for the whole process. Warnings go to the java.util.logging logger org.nntrainer. */
public final class NNTrainer {
  private NNTrainer() {}

  /** Such as 1.0.0. */
  public static String version() {
    return Native.decode(Native.version());
  }

  /**
   * Names the folder for temporary files, such as decoded samples. Until then it is $TMPDIR, or else
   * java.io.tmpdir, which on Android is the app's cache folder.
   */
  public static void setScratchFolder(File folder) {
    Native.setScratchFolder(Native.encode(folder.getPath()));
  }
}
