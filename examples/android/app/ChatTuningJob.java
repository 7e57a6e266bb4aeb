package org.nntrainer.example;

import android.app.job.JobInfo;
import android.app.job.JobParameters;
import android.app.job.JobScheduler;
import android.app.job.JobService;
import android.content.ComponentName;
import android.content.Context;
import android.content.SharedPreferences;
import android.util.Log;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.nntrainer.Message;
import org.nntrainer.NNTrainerException;

/** Android starts this job again after stopping it or killing its process, and tuning resumes. */
public final class ChatTuningJob extends JobService {
  // One thread, so that a job that restarts waits for the stopped one to write its checkpoint.
  private static final Executor WORKER = Executors.newSingleThreadExecutor();

  private ChatTuner tuner;

  /** Keeps an answer that the user gave, to be learnt when the phone next charges. */
  static void remember(Context context, String question, String answer) {
    facts(context).edit().putString(question, answer).apply();
    context.getSystemService(JobScheduler.class)
        .schedule(new JobInfo.Builder(1, new ComponentName(context, ChatTuningJob.class))
            .setRequiresCharging(true).setPersisted(true).build());
  }

  static ChatTuner tuner(Context context) throws IOException {
    Map<String, Object> settings = new HashMap<>();
    settings.put("epochs", 20);
    settings.put("memory_budget", "512M");
    return new ChatTuner(Assets.attach(context.getAssets(), "chat"), settings, context.getFilesDir());
  }

  private static SharedPreferences facts(Context context) {
    return context.getSharedPreferences("facts", MODE_PRIVATE);
  }

  @Override
  public boolean onStartJob(final JobParameters job) {
    final List<List<Message>> chats = new ArrayList<>();
    for (Map.Entry<String, ?> fact : new TreeMap<>(facts(this).getAll()).entrySet()) {
      chats.add(Arrays.asList(
          new Message("user", fact.getKey()), new Message("assistant", (String) fact.getValue())));
    }
    try {
      tuner = tuner(this);
    } catch (IOException error) {
      Log.e("nntrainer", "the model is missing", error);
      return false;
    }
    final ChatTuner started = tuner;
    WORKER.execute(new Runnable() {
      @Override
      public void run() {
        try {
          if (started.tune(chats)) jobFinished(job, false);
        } catch (NNTrainerException error) {
          Log.e("nntrainer", "tuning failed", error);
          jobFinished(job, false);
        }
      }
    });
    return true;
  }

  @Override
  public boolean onStopJob(JobParameters job) {
    tuner.stop();
    return true;
  }
}
