package org.nntrainer.example;

import android.app.Activity;
import android.app.job.JobInfo;
import android.app.job.JobScheduler;
import android.content.ComponentName;
import android.widget.TextView;
import java.io.File;
import org.nntrainer.Model;
import org.nntrainer.Samples;

/** Asks for training while the phone charges, and predicts once the weights are there. */
public final class MainActivity extends Activity {
  @Override
  protected void onResume() {
    super.onResume();
    TextView text = new TextView(this);
    setContentView(text);
    File weights = Training.weights(getFilesDir());
    if (!weights.exists()) {
      getSystemService(JobScheduler.class)
          .schedule(new JobInfo.Builder(1, new ComponentName(this, TrainingJob.class))
              .setRequiresCharging(true).setPersisted(true).build());
      text.setText("Training runs in the background while the phone charges.");
      return;
    }
    try (Model model = Model.fromString(Training.INI)) {
      model.load(weights);
      float[] output = model.predict(new Samples(1).input(new float[] {0.1f, 0.2f}))[0];
      text.setText("(0.1, 0.2) is inside with probability " + output[1]);
    }
  }
}
