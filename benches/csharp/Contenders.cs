using System.Collections.Concurrent;
using System.Diagnostics;

abstract class TimeWheelGame : Game
{
    readonly Action<TimerRun> onRun;

    protected TimeWheelGame() => onRun = run => OnFired((Timed)run.State!);

    protected abstract TimerOwner Owner { get; }

    protected static TimeSpan Ms(long milliseconds) => new(milliseconds * TimeSpan.TicksPerMillisecond);

    protected override Entity NewEntity() => new Timed();

    protected override void Start(Entity entity, int delayMs) => ((Timed)entity).Timer = Owner.Schedule(Ms(delayMs), onRun, entity);

    protected override void Restart(Entity entity, int delayMs) => ((Timed)entity).Timer.Reset(Ms(delayMs));

    sealed class Timed : Entity
    {
        public TimerHandle Timer;
    }
}

sealed class WheelGame : TimeWheelGame
{
    readonly Wheel wheel = new();

    protected override TimerOwner Owner => wheel;

    protected override void RunFrame(long nowMs) => wheel.AdvanceTo(Ms(nowMs));
}

sealed class SchedulerGame : TimeWheelGame
{
    readonly Scheduler scheduler = new(new SchedulerOptions { Mode = SchedulerMode.ManualClock });

    protected override TimerOwner Owner => scheduler;

    protected override void RunFrame(long nowMs)
    {
        scheduler.SetTime(Ms(nowMs));
        scheduler.Poll();
    }
}

// A heap cannot move an entry cheaply, so a restart adds another, and the old one is skipped when it comes up.
sealed class HeapGame : Game
{
    readonly PriorityQueue<(Entity Entity, int Round), long> heap = new();
    long now;

    protected override Entity NewEntity() => new();

    protected override void Start(Entity entity, int delayMs) => heap.Enqueue((entity, entity.Round), now + delayMs);

    protected override void Restart(Entity entity, int delayMs) => Start(entity, delayMs);

    protected override void RunFrame(long nowMs)
    {
        now = nowMs;
        while (heap.TryPeek(out var entry, out long due) && due <= now)
        {
            heap.Dequeue();
            if (entry.Round == entry.Entity.Round) OnFired(entry.Entity);
        }
    }
}

// One Timer for each entity, used again and again. It fires on the thread pool, and hands over to the game's thread.
sealed class ThreadingTimerGame : Game
{
    readonly ConcurrentQueue<Entity> due = new();
    readonly Stopwatch clock = new();
    readonly TimerCallback handOver;

    public ThreadingTimerGame() => handOver = state => due.Enqueue((Entity)state!);

    protected override Entity NewEntity()
    {
        var entity = new Timed();
        entity.Timer = new Timer(handOver, entity, Timeout.Infinite, Timeout.Infinite);
        return entity;
    }

    protected override void Start(Entity entity, int delayMs) => ((Timed)entity).Timer!.Change(delayMs, Timeout.Infinite);

    protected override void Restart(Entity entity, int delayMs) => Start(entity, delayMs);

    protected override void RunFrame(long nowMs)
    {
        clock.Start();
        Thread.Sleep((int)Math.Max(0, nowMs - clock.ElapsedMilliseconds));
        while (due.TryDequeue(out Entity? entity)) OnFired(entity);
    }

    sealed class Timed : Entity
    {
        public Timer? Timer;
    }
}
