import java.util.Arrays;
import java.util.Locale;

/** The peers' command line, the same as that of timewheel.c. A peer's tick is fixed. */
final class Workloads {
    static <Task, Handle> void run(Timers<Task, Handle> timers, String[] arguments) throws Exception {
        // The figures are JSON, whatever the user's decimal mark.
        Locale.setDefault(Locale.ROOT);
        int[] numbers = Arrays.stream(arguments).skip(1).mapToInt(Integer::parseInt).toArray();
        switch (arguments[0]) {
            case "rpc" -> new Rpc<>(timers).run(numbers[0], numbers[1], numbers[2]);
            case "lateness" -> Lateness.run(timers, numbers[0], numbers[1]);
            case "idle" -> Idle.run(timers, numbers[0]);
            default -> throw new IllegalArgumentException("unknown workload " + arguments[0]);
        }
    }
}
