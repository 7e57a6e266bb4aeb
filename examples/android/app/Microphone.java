package org.nntrainer.example;

import android.media.AudioFormat;
import android.media.AudioRecord;
import android.media.MediaRecorder;

/** Gives sound as WakeWord takes it. The app must have been granted RECORD_AUDIO. */
final class Microphone implements AutoCloseable {
  private final AudioRecord record = new AudioRecord(MediaRecorder.AudioSource.VOICE_RECOGNITION,
      WakeWord.RATE, AudioFormat.CHANNEL_IN_MONO, AudioFormat.ENCODING_PCM_16BIT, 4 * WakeWord.RATE);

  Microphone() {
    record.startRecording();
  }

  /** Waits for that many frames. */
  short[] next(int count) {
    short[] frames = new short[count];
    if (record.read(frames, 0, count) != count) throw new IllegalStateException("no microphone");
    return frames;
  }

  @Override
  public void close() {
    record.release();
  }
}
