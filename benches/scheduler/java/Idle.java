import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.concurrent.TimeUnit;

/** The twin of idle.h. */
final class Idle {
    private static long liveBytes() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    private static void announceAndWait(String phase) throws IOException {
        System.out.println(phase);
        if (System.in.read() != '\n') {
            throw new IOException("expected an empty line of input");
        }
    }

    static <Task> void run(Timers<Task, ?> timers, int count) throws IOException {
        Task nothing = timers.task(() -> {});
        // The first reading loads classes, which are not the timers' bytes.
        liveBytes();
        long bytesBefore = liveBytes();
        for (int timer = 0; timer < count; timer++) {
            timers.schedule(nothing, TimeUnit.HOURS.toNanos(1));
        }
        timers.catchUp();
        double bytes = liveBytes() - bytesBefore;
        announceAndWait("filled");
        announceAndWait("idle");
        System.out.printf("{\"bytes_per_timer\": %.2f, \"timers\": %d}%n", bytes / count, timers.stop());
    }
}
