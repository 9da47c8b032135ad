#nullable enable
using System;
using static TimeWheel.Native;

namespace TimeWheel
{
    /// <summary>What a repeating timer does when it is late.</summary>
    public enum Cadence
    {
        /// <summary>It runs once, reports the periods missed, and keeps its phase.</summary>
        Skip = TW_CADENCE_SKIP,
        /// <summary>It runs once for every period.</summary>
        CatchUp = TW_CADENCE_CATCH_UP,
        /// <summary>The next run is a whole period after this one finishes.</summary>
        FixedDelay = TW_CADENCE_FIXED_DELAY,
    }

    /// <summary>The answer to a change to a timer.</summary>
    public enum Outcome
    {
        /// <summary>The change is made.</summary>
        Done = TW_OK,
        /// <summary>The timer had ended already.</summary>
        NotFound = TW_NOT_FOUND,
        /// <summary>A run is in progress, and the change applies when it finishes.</summary>
        Running = TW_RUNNING,
    }

    /// <summary>Describes any timer. The default is one run, in no group.</summary>
    public struct TimerOptions
    {
        /// <summary>The time between runs. Zero: one run.</summary>
        public TimeSpan Period { get; set; }
        /// <summary>What a repeating timer does when it is late.</summary>
        public Cadence Cadence { get; set; }
        /// <summary>A repeating timer ends after this many runs. 0: no limit.</summary>
        public long MaxRuns { get; set; }
        /// <summary>An entity, a connection, a match. 0: none.</summary>
        public ulong Group { get; set; }
        /// <summary>The timer ignores its group's freezes and rate.</summary>
        public bool Unscaled { get; set; }

        internal readonly bool IsPlain => Period.Ticks == 0 && Cadence == 0 && MaxRuns == 0 && Group == 0 && !Unscaled;
    }

    /// <summary>One run of a timer, as its callback sees it.</summary>
    public readonly struct TimerRun
    {
        internal TimerRun(TimerHandle timer, object? state, TimeSpan due, in tw_event run)
        {
            Timer = timer;
            State = state;
            Due = due;
            Number = (long)run.run;
            Missed = (long)run.missed;
            IsLast = (run.flags & TW_EVENT_LAST) != 0;
        }

        /// <summary>The timer that is running.</summary>
        public TimerHandle Timer { get; }
        /// <summary>As given when the timer was scheduled.</summary>
        public object? State { get; }
        /// <summary>The deadline of this run, on the owner's clock.</summary>
        public TimeSpan Due { get; }
        /// <summary>1 for the first run since the timer was scheduled or reset.</summary>
        public long Number { get; }
        /// <summary>The periods that were skipped.</summary>
        public long Missed { get; }
        /// <summary>No further run is planned.</summary>
        public bool IsLast { get; }
    }

    /// <summary>What one advance or poll did.</summary>
    public readonly struct PassResult
    {
        internal PassResult(long fired, bool outOfBudget) => (Fired, OutOfBudget) = (fired, outOfBudget);

        /// <summary>The number of runs.</summary>
        public long Fired { get; }
        /// <summary>The budget ran out, so timers may still be due. The next call goes on with them.</summary>
        public bool OutOfBudget { get; }
    }
}
