import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The JDK's executor with one thread. It is a heap, and has no tick. */
final class JdkTimers implements Timers<Runnable, Future<?>> {
    private final ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(1, Timers::newThread);

    public static void main(String[] arguments) throws Exception {
        JdkTimers timers = new JdkTimers();
        timers.executor.setRemoveOnCancelPolicy(true);
        Workloads.run(timers, arguments);
    }

    public Runnable task(Runnable action) {
        return action;
    }

    public Future<?> schedule(Runnable task, long delayNs) {
        return executor.schedule(task, delayNs, TimeUnit.NANOSECONDS);
    }

    public boolean cancel(Future<?> future) {
        return future.cancel(false);
    }

    public int stop() {
        return executor.shutdownNow().size();
    }
}
