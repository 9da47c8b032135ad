import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The twin of rpc.h. */
final class Rpc<Task, Handle> {
    private static final long TIMEOUT_NS = TimeUnit.SECONDS.toNanos(5);
    private static final int WARM_UP_ROUNDS = 4;
    private static final int WARM_UP_SHARE = 12;

    private final Timers<Task, Handle> timers;
    private final Task onTimeout;
    private final AtomicLong timedOut = new AtomicLong();
    private final List<Producer> producers = new ArrayList<>();

    Rpc(Timers<Task, Handle> timers) {
        this.timers = timers;
        onTimeout = timers.task(timedOut::incrementAndGet);
    }

    private final class Producer {
        // A Handle[] cannot be made, and a list would add a step that the C side does not have.
        final Object[] handles;
        long stream;
        long cancelled;
        long checksum;

        Producer(int number, int inFlight) {
            stream = number;
            handles = new Object[inFlight];
            for (int timer = 0; timer < inFlight; timer++) {
                handles[timer] = timers.schedule(onTimeout, TIMEOUT_NS);
            }
        }

        @SuppressWarnings("unchecked")
        boolean replace(int chosen) {
            boolean wasPending = timers.cancel((Handle) handles[chosen]);
            handles[chosen] = timers.schedule(onTimeout, TIMEOUT_NS);
            return wasPending;
        }

        void produce(int pairs) {
            // Locals, because neighbouring producers share cache lines.
            long state = stream, cancelledNow = 0, sum = 0;
            for (int left = pairs; left > 0; left--) {
                state += RandomStream.STRIDE;
                int chosen = RandomStream.below(state, handles.length);
                cancelledNow += replace(chosen) ? 1 : 0;
                sum += chosen;
            }
            stream = state;
            cancelled += cancelledNow;
            checksum += sum;
        }
    }

    private void runRound(int pairs) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (Producer producer : producers) {
            threads.add(new Thread(() -> producer.produce(pairs / producers.size())));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        timers.catchUp();
    }

    private static long processCpuNs() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    void run(int count, int inFlight, int pairs) throws InterruptedException {
        for (int number = 0; number < count; number++) {
            producers.add(new Producer(number, inFlight / count));
        }
        for (int round = 0; round < WARM_UP_ROUNDS; round++) {
            runRound(pairs / WARM_UP_SHARE);
        }

        long cpuBefore = processCpuNs(), wallBefore = System.nanoTime();
        runRound(pairs);
        double wallNs = System.nanoTime() - wallBefore, cpuNs = processCpuNs() - cpuBefore;

        long ended = timers.stop() + timedOut.get() + producers.stream().mapToLong(each -> each.cancelled).sum();
        System.out.printf(
                "{\"cpu_ns\": %.1f, \"wall_ns\": %.1f, \"timed_out\": %d, \"timers\": %d, \"checksum\": %d}%n",
                cpuNs / pairs, wallNs / pairs, timedOut.get(), ended,
                producers.stream().mapToLong(each -> each.checksum).sum());
    }
}
