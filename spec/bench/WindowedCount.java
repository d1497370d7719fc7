// The peer of cases/kafka-windows.js. It prints the seconds from its first message until it has had
// them all and has emitted each closed window. Its start and its last commit are not timed.
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;

public class WindowedCount {
  public static void main(String[] args) throws Exception {
    String address = args[0], from = args[1], to = args[2], dir = args[3], store = args[4];
    long sizeMs = Long.parseLong(args[5]);
    long messages = Long.parseLong(args[6]), inClosedWindows = Long.parseLong(args[7]);

    var settings = new Properties();
    settings.put("bootstrap.servers", address);
    settings.put("application.id", "count-" + to);
    settings.put("processing.guarantee", "exactly_once_v2");
    // As often as rx-sluice commits. Its own default is ten times as often.
    settings.put("commit.interval.ms", "1000");
    settings.put("replication.factor", "1");
    settings.put("state.dir", dir);

    AtomicLong began = new AtomicLong(), seen = new AtomicLong(), counted = new AtomicLong();
    var done = new CountDownLatch(2);
    var kind = store.equals("in_memory") ? Materialized.StoreType.IN_MEMORY : Materialized.StoreType.ROCKS_DB;
    var builder = new StreamsBuilder();
    builder
        .stream(from, Consumed.with(Serdes.String(), Serdes.ByteArray()))
        .peek((key, value) -> {
          long count = seen.incrementAndGet();
          if (count == 1) began.set(System.nanoTime());
          if (count == messages) done.countDown();
        })
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeWithNoGrace(Duration.ofMillis(sizeMs)))
        .count(Materialized.as(kind))
        .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
        .toStream()
        .peek((window, count) -> {
          if (counted.addAndGet(count) == inClosedWindows) done.countDown();
        })
        .map((window, count) -> KeyValue.pair(window.key() + " " + window.window().start(), count))
        .to(to, Produced.with(Serdes.String(), Serdes.Long()));

    try (var streams = new KafkaStreams(builder.build(), settings)) {
      streams.setStateListener((state, before) -> {
        if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
      });
      streams.start();
      done.await();
      System.out.println((System.nanoTime() - began.get()) / 1e9);
    }
  }
}
