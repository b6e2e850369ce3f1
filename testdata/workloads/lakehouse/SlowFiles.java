package plant;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.spark.TaskContext;

/** The local file system, on which the first task to open or create a chosen file sleeps. */
public class SlowFiles extends LocalFileSystem {
  private static final AtomicReference<String> armed = new AtomicReference<>();
  private static volatile long delayMillis;
  private static volatile int stageId = -1;

  public SlowFiles() {
    super(new RawLocalFileSystem() {
      @Override
      public void setPermission(Path path, FsPermission permission) {} // would fork a chmod for each file
    });
  }

  /** The pattern is matched against "open PATH" and "create PATH". */
  public static void arm(String pattern, long millis) {
    delayMillis = millis;
    stageId = -1;
    armed.set(pattern);
  }

  /** The stage that slept, or -1. */
  public static int stageId() {
    return stageId;
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    sleepIfArmed("open " + path);
    return super.open(path, bufferSize);
  }

  @Override
  public FSDataOutputStream create(Path path, FsPermission permission, boolean overwrite, int bufferSize,
      short replication, long blockSize, Progressable progress) throws IOException {
    sleepIfArmed("create " + path);
    return super.create(path, permission, overwrite, bufferSize, replication, blockSize, progress);
  }

  private static void sleepIfArmed(String access) throws IOException {
    String pattern = armed.get();
    if (pattern == null || TaskContext.get() == null || !access.matches(pattern) || !armed.compareAndSet(pattern, null)) {
      return;
    }
    stageId = TaskContext.get().stageId();
    try {
      Thread.sleep(delayMillis);
    } catch (InterruptedException e) {
      throw new InterruptedIOException();
    }
  }
}
