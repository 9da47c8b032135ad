static class TimerTests
{
    public static void TimersFireInOrderAndNeverEarly(Rig rig)
    {
        string log = "";
        foreach (int delay in new[] { 30, -1, 10, 20 }) rig.Owner.Schedule(Ms(delay), run => log += $"{run.State} ", delay);
        rig.Owner.Schedule(TimeSpan.MaxValue, () => log += "never");
        Equal(2, rig.RunTo(19).Fired);
        Equal(Ms(19), rig.Owner.Now);
        True(rig.Owner.NextWakeup <= Ms(20));
        rig.RunTo(30);
        Equal(("-1 10 20 30 ", 1L), (log, rig.Owner.Pending));
        Equal(null, rig.Another().Owner.NextWakeup);
    }

    public static void EachTimerKeepsItsStateAsTheTableGrowsAndMoves(Rig rig)
    {
        int next = 0;
        for (int number = 0; number < 100_000; number++)
        {
            rig.Owner.Schedule(Ms(1), run => Equal(next++, run.State), number, new() { Group = (ulong)number % 2 });
            if (number % 40_000 != 0) continue;
            System.Runtime.GCSettings.LargeObjectHeapCompactionMode = System.Runtime.GCLargeObjectHeapCompactionMode.CompactOnce;
            Collect();
        }
        Equal(100_000, rig.RunTo(1).Fired);
    }

    public static void CadencesAndLimitsApply(Rig rig)
    {
        string skip = "", catchUp = "";
        rig.Owner.Schedule(Ms(100), run => skip += $"{run.Due.TotalMilliseconds}:{run.Missed}", null, new() { Period = Ms(100) });
        rig.Owner.Schedule(Ms(100), run => catchUp += $"{run.Number}{run.IsLast}", null,
            new() { Period = Ms(100), Cadence = Cadence.CatchUp, MaxRuns = 2 });
        TimerHandle spaced = rig.Owner.Schedule(Ms(100), () => { }, new() { Period = Ms(100), Cadence = Cadence.FixedDelay });
        rig.RunTo(350);
        Equal(("100:2", "1False2True", Ms(100)), (skip, catchUp, spaced.Remaining));
    }

    public static void HandlesCancelResetAndPause(Rig rig)
    {
        TimerHandle timer = rig.Owner.Schedule(Ms(10), () => { });
        Equal(Outcome.Done, timer.Reset(Ms(50)));
        rig.RunTo(20);
        Equal(Outcome.Done, timer.Pause());
        Equal(0, rig.RunTo(100).Fired);
        Equal(Outcome.Done, timer.Resume());
        Equal(Ms(30), timer.Remaining);
        Equal(Outcome.Done, timer.Cancel());
        True(rig.Owner.Schedule(Ms(1), () => { }) != timer);
        foreach (TimerHandle stale in new[] { timer, default })
            Equal((Outcome.NotFound, Outcome.NotFound, null), (stale.Cancel(), stale.Reset(Ms(1)), stale.Remaining));
        Equal(1, rig.RunTo(200).Fired);
    }

    public static void ARunCanReviveItsTimer(Rig rig)
    {
        string log = "";
        rig.Owner.Schedule(Ms(1), run =>
        {
            log += run.Timer.Reset(Ms(2));
            rig.Owner.Schedule(Ms(1), () => log += " other ");
        });
        for (int now = 1; now <= 3; now++) rig.RunTo(now, budget: 1);
        rig.RunTo(3);
        Equal("Running other Running", log);
    }

    public static void GroupsHaveClocks(Rig rig)
    {
        TimerGroup group = rig.Owner.Group(7);
        TimerHandle member = rig.Owner.Schedule(Ms(300), () => { }, new() { Group = 7 });
        TimerHandle unscaled = rig.Owner.Schedule(Ms(1000), () => { }, new() { Group = 7, Unscaled = true });
        group.Freeze();
        rig.RunTo(500);
        Equal((true, false), (group.Thaw(), group.Thaw()));
        group.SetRate(3, 2);
        rig.RunTo(600);
        Equal((Ms(150), Ms(400)), (member.Remaining, unscaled.Remaining));
        Equal(2, group.Pause());
        Equal(0, rig.RunTo(5000).Fired);
        Equal((2L, 2L, 0L), (group.Resume(), group.Cancel(), rig.Owner.Pending));
    }

    public static void ABudgetSpreadsRunsOverFrames(Rig rig)
    {
        string log = "";
        for (int number = 0; number < 5; number++) rig.Owner.Schedule(Ms(1), run => log += run.State, number);
        PassResult first = rig.RunTo(1, budget: 3), second = rig.RunTo(2, budget: 3);
        Equal((3L, true, 2L, false, "01234"), (first.Fired, first.OutOfBudget, second.Fired, second.OutOfBudget, log));
    }

    public static void BadInputIsRefused(Rig rig)
    {
        TimerOwner owner = rig.Owner;
        Throws<ArgumentNullException>(() => owner.Schedule(Ms(1), (Action)null!));
        Throws<ArgumentOutOfRangeException>(() => owner.Every(TimeSpan.Zero, () => { }));
        Throws<ArgumentOutOfRangeException>(() => rig.RunTo(0, budget: -1));
        Throws<ArgumentException>(() => owner.Group(0).Cancel());
        Throws<ArgumentException>(() => owner.Group(1).SetRate(1, -1));
        True(Throws<ArgumentException>(() => owner.Schedule(Ms(1), () => { }, new() { Period = Ms(-1) })).Message.Contains("period"));
        Equal(0, owner.Pending);
    }

    public static void EveryExceptionReachesTheCaller(Rig rig)
    {
        rig.Owner.Schedule(Ms(1), () => throw new FormatException());
        rig.Owner.Schedule(Ms(2), () => rig.RunTo(3));
        rig.Owner.Schedule(Ms(3), () => { });
        var errors = Throws<AggregateException>(() => rig.RunTo(3)).InnerExceptions;
        True(errors is [FormatException, InvalidOperationException]);
        Equal((0L, 0L), (rig.Owner.Pending, rig.RunTo(4).Fired));
    }

    public static void FiringAllocatesNothing(Rig rig)
    {
        Action<TimerRun>? again = null;
        again = run => rig.Owner.Schedule(Ms(1), again!, run.State);
        for (int count = 0; count < 100; count++)
        {
            rig.Owner.Schedule(Ms(1), again, rig);
            rig.Owner.Every(Ms(1), () => { });
            rig.Owner.Schedule(Ms(count + 1), () => { }, new() { Group = 1 });
        }
        rig.RunTo(1);
        long before = GC.GetAllocatedBytesForCurrentThread(), fired = 0;
        for (int now = 2; now <= 100; now++) fired += rig.RunTo(now).Fired;
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Equal((0L, 99L * 201), (allocated, fired));
    }
}
