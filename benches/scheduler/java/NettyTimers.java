import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.concurrent.TimeUnit;

/** Netty's wheel at its finest tick, with its default of 512 slots. */
final class NettyTimers implements Timers<TimerTask, Timeout> {
    private final HashedWheelTimer wheel = new HashedWheelTimer(Timers::newThread, 1, TimeUnit.MILLISECONDS);

    public static void main(String[] arguments) throws Exception {
        Workloads.run(new NettyTimers(), arguments);
    }

    public TimerTask task(Runnable action) {
        return timeout -> action.run();
    }

    public Timeout schedule(TimerTask task, long delayNs) {
        return wheel.newTimeout(task, delayNs, TimeUnit.NANOSECONDS);
    }

    public boolean cancel(Timeout timeout) {
        return timeout.cancel();
    }

    public int stop() {
        return wheel.stop().size();
    }
}
