package org.nntrainer.example;

import android.Manifest;
import android.app.Activity;
import android.os.Bundle;
import android.view.View;
import android.widget.Button;
import android.widget.EditText;
import android.widget.LinearLayout;
import android.widget.TextView;
import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.nntrainer.Message;

/** A button for each thing that the three jobs do. None runs on the main thread. */
public final class MainActivity extends Activity {
  private static final Executor WORKER = Executors.newSingleThreadExecutor();
  private static final int EXAMPLES = 8;

  private LinearLayout column;
  private EditText first;
  private EditText second;
  private TextView status;

  private abstract class Action implements View.OnClickListener, Runnable {
    String one;
    String other;

    Action(String title) {
      Button button = new Button(MainActivity.this);
      button.setText(title);
      button.setOnClickListener(this);
      column.addView(button);
    }

    abstract String act() throws IOException;

    @Override
    public void onClick(View view) {
      one = first.getText().toString();
      other = second.getText().toString();
      WORKER.execute(this);
    }

    @Override
    public void run() {
      try {
        show(act());
      } catch (IOException | RuntimeException error) {
        show(error.getMessage());
      }
    }
  }

  @Override
  protected void onCreate(Bundle state) {
    super.onCreate(state);
    requestPermissions(new String[] {Manifest.permission.RECORD_AUDIO}, 0);
    column = new LinearLayout(this);
    column.setOrientation(LinearLayout.VERTICAL);
    column.addView(first = new EditText(this));
    column.addView(second = new EditText(this));
    column.addView(status = new TextView(this));
    first.setHint("A folder of photos, a photo or a question");
    second.setHint("The answer");
    setContentView(column);

    new Action("Learn the folder as a class") {
      @Override
      String act() throws IOException {
        try (PhotoSorter sorter = sorter()) {
          sorter.teach(one, new File(getExternalFilesDir(null), one).listFiles());
          return "Learnt " + one;
        }
      }
    };
    new Action("Sort the photo") {
      @Override
      String act() throws IOException {
        try (PhotoSorter sorter = sorter()) {
          String name = sorter.classOf(new File(getExternalFilesDir(null), one));
          return name == null ? "None of the classes" : name;
        }
      }
    };
    new Action("Wait for the wake word") {
      @Override
      String act() {
        try (WakeWord word = new WakeWord(getFilesDir())) {
          if (!word.knowsItsWord()) word.learn(record("Say the word"), record("Say another, or nothing"));
          show("Listening");
          try (Microphone microphone = new Microphone()) {
            for (int part = WakeWord.RATE / 10; !isFinishing();) {
              if (word.hears(microphone.next(part), part)) break;
            }
          }
          return "Heard it";
        }
      }
    };
    new Action("Learn the answer while charging") {
      @Override
      String act() {
        ChatTuningJob.remember(MainActivity.this, one, other);
        return "Kept";
      }
    };
    new Action("Ask") {
      @Override
      String act() throws IOException {
        return ChatTuningJob.tuner(MainActivity.this)
            .answer(Collections.singletonList(new Message("user", one)), null);
      }
    };
  }

  private PhotoSorter sorter() throws IOException {
    return new PhotoSorter(Assets.attach(getAssets(), "photos"), getFilesDir());
  }

  private short[][] record(String request) {
    short[][] clips = new short[EXAMPLES][];
    try (Microphone microphone = new Microphone()) {
      for (int k = 0; k < EXAMPLES; ++k) {
        show(request + " (" + (k + 1) + ")");
        clips[k] = microphone.next(WakeWord.RATE);
      }
    }
    return clips;
  }

  private void show(final String text) {
    runOnUiThread(new Runnable() {
      @Override
      public void run() {
        status.setText(text);
      }
    });
  }
}
