package org.nntrainer;

import static org.nntrainer.Native.encode;

import java.io.File;
import java.util.Objects;

/**
 * Makes a path stand for a stretch of an open file, such as an uncompressed Android asset, until it
 * is closed. Close it after the models that read it.
 */
public final class AttachedFile implements AutoCloseable {
  private final File path;

  /**
   * @param path by which models read it; it need not exist, and nothing can be saved to it
   * @param descriptor as from ParcelFileDescriptor.getFd(); it may be closed afterwards
   * @param offset where the stretch starts, in bytes
   * @param length its size in bytes, or -1 for the rest of the file
   */
  public AttachedFile(File path, int descriptor, long offset, long length) {
    this.path = path;
    Native.attachFile(encode(path.getPath()), descriptor, offset, length);
  }

  /** The same for a copy of bytes in memory, such as a camera's JPEG. */
  public AttachedFile(File path, byte[] bytes) {
    this.path = path;
    Native.attachBytes(encode(path.getPath()), Objects.requireNonNull(bytes));
  }

  /** The path by which models read it. */
  public File path() {
    return path;
  }

  @Override
  public void close() {
    Native.detachFile(encode(path.getPath()));
  }
}
