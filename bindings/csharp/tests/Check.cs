using System.Diagnostics;
using System.Runtime.CompilerServices;

static class Check
{
    // Only a hang takes this long.
    public static readonly TimeSpan Patience = TimeSpan.FromSeconds(30);

    public static TimeSpan Ms(long milliseconds) => new(milliseconds * TimeSpan.TicksPerMillisecond);

    public static void True(bool condition, [CallerArgumentExpression(nameof(condition))] string text = "")
    {
        if (!condition) throw new Exception($"not true: {text}");
    }

    public static void Equal<T>(T expected, T actual) =>
        True(EqualityComparer<T>.Default.Equals(expected, actual), $"expected {expected}, got {actual}");

    public static T Throws<T>(Action action) where T : Exception
    {
        try { action(); }
        catch (T error) { return error; }
        throw new Exception($"no {typeof(T).Name} was thrown");
    }

    public static void Finish(Task task)
    {
        True(Task.WaitAny([task], Patience) == 0, "it finishes");
        task.GetAwaiter().GetResult();
    }

    public static void OnAnotherThread(Action action) => Finish(Task.Factory.StartNew(action, TaskCreationOptions.LongRunning));

    public static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    // Hands a new object to `use`, and keeps no reference to it.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static WeakReference Lend(Action<object> use)
    {
        var state = new object();
        use(state);
        return new WeakReference(state);
    }

    public static bool IsCollected(WeakReference reference)
    {
        Collect();
        return !reference.IsAlive;
    }

    public static void Prints(Func<Task> example, string expected)
    {
        TextWriter console = Console.Out, printed = new StringWriter { NewLine = "\n" };
        Console.SetOut(printed);
        try { Finish(example()); }
        finally { Console.SetOut(console); }
        Equal(expected, printed.ToString());
    }

    public static (int Status, string Output, string Errors) Execute(string program, string[] arguments, string input = "")
    {
        using var process = Process.Start(new ProcessStartInfo(program, arguments)
        {
            RedirectStandardInput = true, RedirectStandardOutput = true, RedirectStandardError = true,
        })!;
        Task<string> output = process.StandardOutput.ReadToEndAsync(), errors = process.StandardError.ReadToEndAsync();
        process.StandardInput.Write(input);
        process.StandardInput.Close();
        process.WaitForExit();
        return (process.ExitCode, output.Result, errors.Result);
    }
}
