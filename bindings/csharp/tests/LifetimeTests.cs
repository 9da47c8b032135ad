static class LifetimeTests
{
    public static void StateLivesExactlyAsLongAsItsTimer(Rig rig)
    {
        Rig full = rig.Another(maxPending: 1);
        full.Owner.Schedule(Ms(1), () => { });
        True(IsCollected(Lend(state => Throws<TimerLimitException>(() => full.Owner.Schedule(Ms(1), _ => { }, state)))));
        full.Owner.Dispose();

        Action<Rig, TimerHandle>[] endings = [(it, _) => it.RunTo(1), (_, timer) => timer.Cancel(), (it, _) => it.Owner.Dispose()];
        Action<TimerRun>[] callbacks = [_ => { }, run => { run.Timer.Reset(Ms(1)); run.Timer.Cancel(); }];
        TimerOptions[] kinds = [default, new() { Group = 1 }, new() { Period = Ms(1), MaxRuns = 1 }];
        foreach (var (end, callback, kind) in from a in endings from b in callbacks from c in kinds select (a, b, c))
        {
            Rig fresh = rig.Another();
            TimerHandle timer = default;
            WeakReference lent = Lend(state => timer = fresh.Owner.Schedule(Ms(1), callback, state, kind));
            True(!IsCollected(lent));
            end(fresh, timer);
            True(IsCollected(lent));
            fresh.Owner.Dispose();
        }
    }

    public static void ACallbackMayDispose(Rig rig)
    {
        rig.Owner.Schedule(Ms(1), rig.Owner.Dispose);
        Task later = rig.Owner.Delay(Ms(2));
        TimerHandle timer = rig.Owner.Every(Ms(2), () => { });
        Equal(1, rig.RunTo(2).Fired);
        True(later.IsCanceled);
        Equal(Outcome.NotFound, timer.Cancel());
        Throws<ObjectDisposedException>(() => rig.Owner.Schedule(Ms(1), () => { }));
    }

    public static void DisposalMayRaceWithUse(Rig rig)
    {
        for (int round = 0; round < 50; round++)
        {
            Rig used = rig.Another();
            var delays = new List<Task>();
            using var started = new ManualResetEventSlim();
            Task user = Task.Run(() => Throws<ObjectDisposedException>(() =>
            {
                for (int now = 1; ; now++)
                {
                    delays.Add(used.Owner.Delay(Ms(3)));
                    used.RunTo(now);
                    started.Set();
                }
            }));
            started.Wait();
            Parallel.Invoke(used.Owner.Dispose, used.Owner.Dispose);
            Finish(user);
            True(delays.All(delay => delay.IsCompleted));
        }
    }

    public static void AForgottenOwnerIsFinalized(Rig rig)
    {
        True(IsCollected(Lend(state =>
        {
            TimerOwner forgotten = rig.Another().Owner;
            forgotten.Schedule(Ms(1), _ => forgotten.Dispose(), state, new() { Group = 1 });
        })));
    }

    public static void AnOwnerRevivedByAFinalizerIsDisposed(Rig rig)
    {
        TimerHandle revived = default;
        OnAnotherThread(() => _ = new Entity(rig.Another().Owner.Schedule(Ms(1), () => { }), timer => revived = timer));
        True(SpinWait.SpinUntil(() => { Collect(); return revived != default; }, Patience));
        using var successor = new Wheel();
        successor.Schedule(Ms(1), () => { });
        Equal((Outcome.NotFound, 1L), (revived.Cancel(), successor.Pending));
    }

    public static void DisposalByACallbackTakesEffectAtOnce(Rig rig)
    {
        rig.Owner.Schedule(Ms(1), run =>
        {
            rig.Owner.Dispose();
            Equal(Outcome.NotFound, run.Timer.Cancel());
            Throws<ObjectDisposedException>(() => _ = rig.Owner.Now);
            Throws<ObjectDisposedException>(() => rig.RunTo(2));
        });
        Equal(1, rig.RunTo(1).Fired);
    }

    public static void EveryAcceptedAdvanceCounts()
    {
        using var wheel = new Wheel();
        long accepted = 0;
        Parallel.For(0, 50_000, _ =>
        {
            try { wheel.Advance(Ms(1)); }
            catch (InvalidOperationException) { return; }
            Interlocked.Increment(ref accepted);
        });
        Equal(Ms(accepted), wheel.Now);
        wheel.Schedule(TimeSpan.FromDays(1), () => { });
        wheel.Schedule(TimeSpan.MaxValue, () => { });
        Equal(1, wheel.Advance(TimeSpan.MaxValue).Fired);
    }

    public static void AWheelRefusesASecondThread()
    {
        using var wheel = new Wheel();
        wheel.Schedule(Ms(1), run => OnAnotherThread(() =>
        {
            Throws<InvalidOperationException>(() => wheel.Schedule(Ms(1), () => { }));
            Throws<InvalidOperationException>(() => wheel.Advance(Ms(1)));
            Throws<InvalidOperationException>(() => run.Timer.Cancel());
        }));
        Equal(1, wheel.Advance(Ms(1)).Fired);

        long accepted = 0;
        Parallel.For(0, 20_000, _ =>
        {
            try { wheel.Schedule(Ms(1), () => { }); }
            catch (InvalidOperationException) { return; }
            Interlocked.Increment(ref accepted);
        });
        OnAnotherThread(() => Equal(accepted, wheel.Advance(Ms(1)).Fired));
    }

    sealed class Entity(TimerHandle timer, Action<TimerHandle> cancelLater)
    {
        ~Entity() => cancelLater(timer);
    }
}
