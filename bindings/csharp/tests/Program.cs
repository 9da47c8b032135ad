using System.Reflection;

// Runs the public methods of every class named ...Tests. One that takes a Rig runs on a wheel and on a scheduler.
static class Program
{
    public const string ThrowUnhandled = "--throw-unhandled";

    public static string Header { get; private set; } = "";

    static int Main(string[] args)
    {
        if (args[0] == ThrowUnhandled) SchedulerTests.ThrowWithNoHandler();
        Header = Path.GetFullPath(args[0]);
        var results = new List<bool>();
        var tests = typeof(Program).Assembly.GetTypes().Where(type => type.Name.EndsWith("Tests"))
            .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static));
        foreach (MethodInfo test in tests)
        {
            if (test.GetParameters().Length == 0) results.Add(Passes(test));
            else results.AddRange([Passes(test, new Rig(onWheel: true)), Passes(test, new Rig(onWheel: false))]);
        }
        Console.WriteLine($"C#: {results.Count(passed => passed)} of {results.Count} tests passed");
        return results.Contains(false) ? 1 : 0;
    }

    static bool Passes(MethodInfo test, params Rig[] rigs)
    {
        try
        {
            Finish(Task.Factory.StartNew(() => test.Invoke(null, [.. rigs]), TaskCreationOptions.LongRunning));
            foreach (Rig rig in rigs) rig.Owner.Dispose();
            return true;
        }
        catch (Exception error)
        {
            Console.Error.WriteLine($"FAILED {test.DeclaringType}.{test.Name} {rigs.FirstOrDefault()?.Owner}\n{error.InnerException ?? error}");
            return false;
        }
    }
}

// A wheel, or a scheduler on a manual clock.
sealed class Rig(bool onWheel, long maxPending = 0)
{
    public TimerOwner Owner { get; } = onWheel
        ? new Wheel(maxPending)
        : new Scheduler(new SchedulerOptions { Mode = SchedulerMode.ManualClock, MaxPending = maxPending });

    public Rig Another(long maxPending = 0) => new(onWheel, maxPending);

    public PassResult RunTo(long milliseconds, int budget = 0)
    {
        if (Owner is Wheel wheel) return wheel.AdvanceTo(Ms(milliseconds), budget);
        var scheduler = (Scheduler)Owner;
        scheduler.SetTime(Ms(milliseconds));
        return scheduler.Poll(budget: budget);
    }
}
