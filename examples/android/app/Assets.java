package org.nntrainer.example;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.File;
import java.io.IOException;
import org.nntrainer.AttachedFile;

/** Lets models read the APK's assets in place. They must be stored uncompressed (noCompress). */
final class Assets {
  private Assets() {}

  /** Gives the path that stands for a folder of assets from now on. */
  static File attach(AssetManager assets, String name) throws IOException {
    File folder = new File("/assets", name);
    for (String file : assets.list(name)) {
      try (AssetFileDescriptor asset = assets.openFd(name + "/" + file)) {
        new AttachedFile(new File(folder, file), asset.getParcelFileDescriptor().getFd(),
            asset.getStartOffset(), asset.getLength());
      }
    }
    return folder;
  }
}
