import java.io.InputStream;
import java.util.Arrays;
import java.util.List;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.history.EventLogFileReader;
import org.apache.spark.scheduler.ReplayListenerBus;
import org.apache.spark.status.AppStatusListener;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.status.StageDataWrapper;
import org.apache.spark.util.kvstore.InMemoryStore;
import scala.Option;

/**
 * Replays logs on all cores as FsHistoryProvider.rebuildAppStore does, but without the SQL
 * listener or a UI. It prints the number of ended tasks in each log's status store.
 */
public class SparkReplay {
    private static final Configuration HADOOP = new Configuration();

    public static void main(String[] logs) {
        List<Long> tasks = Arrays.stream(logs).parallel().map(SparkReplay::replay).toList();
        tasks.forEach(System.out::println);
    }

    private static long replay(String log) {
        SparkConf conf = new SparkConf().set("spark.appStateStore.asyncTracking.enable", "false");
        ElementTrackingStore store = new ElementTrackingStore(new InMemoryStore(), conf);
        ReplayListenerBus bus = new ReplayListenerBus();
        bus.addListener(new AppStatusListener(store, conf, false, Option.empty(), Option.empty()));
        Path path = new Path(log);
        try (InputStream events = EventLogFileReader.openEventLog(path, path.getFileSystem(HADOOP))) {
            bus.replay(events, log, false, ReplayListenerBus.SELECT_ALL_FILTER());
            store.close(false);
            long tasks = 0;
            for (StageDataWrapper stage : store.view(StageDataWrapper.class)) {
                tasks += stage.info().numCompleteTasks() + stage.info().numFailedTasks() + stage.info().numKilledTasks();
            }
            return tasks;
        } catch (Exception e) {
            throw new IllegalStateException(log, e);
        }
    }
}
