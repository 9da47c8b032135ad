import java.util.Arrays;
import java.util.concurrent.CountDownLatch;

/** The twin of lateness.h. */
final class Lateness {
    private static final long LEAD_NS = 200_000_000;
    private static final int WARM_UP_SPEED = 8;

    private static long[] plan(int count, int gapNs) {
        long[] offsets = new long[count];
        Arrays.setAll(offsets, timer ->
                (long) timer * gapNs + RandomStream.below((timer + 1) * RandomStream.STRIDE, gapNs));
        return offsets;
    }

    private static <Task> long[] measure(Timers<Task, ?> timers, long[] offsets) throws InterruptedException {
        long[] lateNs = new long[offsets.length];
        CountDownLatch unfired = new CountDownLatch(offsets.length);
        // Keeps the garbage of earlier rounds from pausing this one.
        System.gc();
        long start = System.nanoTime() + LEAD_NS;
        for (int next = 0; next < offsets.length; next++) {
            int timer = next;
            long due = start + offsets[timer];
            Task noteTime = timers.task(() -> {
                lateNs[timer] = System.nanoTime() - due;
                unfired.countDown();
            });
            timers.schedule(noteTime, due - System.nanoTime());
        }
        unfired.await();
        return lateNs;
    }

    static void run(Timers<?, ?> timers, int count, int gapNs) throws InterruptedException {
        measure(timers, plan(count, gapNs / WARM_UP_SPEED));
        long[] offsets = plan(count, gapNs);
        long[] lateNs = measure(timers, offsets);
        Arrays.sort(lateNs);
        System.out.printf(
                "{\"p50_ns\": %d, \"p99_ns\": %d, \"early\": %d, \"timers\": %d, \"checksum\": %d}%n",
                lateNs[count / 2], lateNs[(int) (count * 99L / 100)],
                Arrays.stream(lateNs).filter(late -> late < 0).count(),
                count - timers.stop(), Arrays.stream(offsets).sum());
    }
}
