package org.nntrainer.example;

import android.app.job.JobParameters;
import android.app.job.JobService;
import android.util.Log;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.nntrainer.NNTrainerException;

/** Android starts this job again after stopping it or killing its process, and training resumes. */
public final class TrainingJob extends JobService {
  // One thread, so that a job that restarts waits for the stopped one to write its checkpoint.
  private static final Executor WORKER = Executors.newSingleThreadExecutor();

  private Training training;

  @Override
  public boolean onStartJob(final JobParameters job) {
    final Training started = training = new Training(getFilesDir());
    WORKER.execute(new Runnable() {
      @Override
      public void run() {
        try {
          if (started.run()) jobFinished(job, false);
        } catch (NNTrainerException error) {
          Log.e("nntrainer", "training failed", error);
          jobFinished(job, false);
        }
      }
    });
    return true;
  }

  @Override
  public boolean onStopJob(JobParameters job) {
    training.stop();
    return true;
  }
}
