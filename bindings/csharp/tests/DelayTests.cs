static class DelayTests
{
    public static void AnAwaitResumesInThePass(Rig rig)
    {
        async Task<int> Script()
        {
            await rig.Owner.Delay(Ms(10));
            return Environment.CurrentManagedThreadId;
        }
        Task<int> script = Script();
        rig.RunTo(9);
        True(!script.IsCompleted);
        rig.RunTo(10);
        True(script.IsCompleted && script.Result == Environment.CurrentManagedThreadId);
    }

    public static void ATokenCancelsFromAnyThread(Rig rig)
    {
        using var source = new CancellationTokenSource();
        Task delay = rig.Owner.Delay(Timeout.InfiniteTimeSpan, source.Token);
        Equal(0, rig.RunTo(1).Fired);
        rig.Owner.Schedule(Ms(1), () => OnAnotherThread(source.Cancel));
        rig.RunTo(2);
        True(delay.IsCanceled || rig.Owner.NextWakeup == Ms(2));
        rig.RunTo(2);
        Equal(source.Token, Throws<OperationCanceledException>(() => Finish(delay)).CancellationToken);
        True(rig.Owner.Delay(Ms(1), source.Token).IsCanceled);
        Equal(0, rig.Owner.Pending);
    }

    public static void GroupsAndDisposalCancel(Rig rig)
    {
        Task first = rig.Owner.Delay(Ms(1), group: 1), second = rig.Owner.Delay(Ms(1), group: 2), third = rig.Owner.Delay(Ms(1));
        rig.Owner.Group(1).Cancel();
        True(first.IsCanceled && !second.IsCompleted);
        rig.Owner.Dispose();
        True(second.IsCanceled && third.IsCanceled);
    }

    public static void ATokenDoesNotKeepAFinishedDelay(Rig rig)
    {
        using var source = new CancellationTokenSource();
        WeakReference? task = null;
        OnAnotherThread(() =>
        {
            task = new WeakReference(rig.Owner.Delay(Ms(1), source.Token));
            rig.RunTo(1);
        });
        True(IsCollected(task!));
    }

    public static void CancellingRacesWithFiring()
    {
        using var scheduler = new Scheduler(new() { Threads = 2, Tick = TimeSpan.FromTicks(10) });
        Parallel.For(0, 2000, number =>
        {
            var source = new CancellationTokenSource();
            ThreadPool.QueueUserWorkItem(_ => source.Cancel());
            scheduler.Delay(number % 2 == 0 ? TimeSpan.Zero : TimeSpan.FromHours(1), source.Token);
        });
        True(scheduler.Join(Patience));
    }
}
