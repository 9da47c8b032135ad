#nullable enable
using System;

namespace TimeWheel
{
    /// <summary>Who runs a scheduler's callbacks, and on what clock.</summary>
    public enum SchedulerMode
    {
        /// <summary>Its own threads, in real time.</summary>
        Threaded = 0,
        /// <summary>Whoever calls Poll, in real time.</summary>
        HostDriven = (int)Native.TW_HOST_DRIVEN,
        /// <summary>Whoever calls Poll. Time starts at zero, and moves only by SetTime.</summary>
        ManualClock = (int)Native.TW_MANUAL_CLOCK,
    }

    /// <summary>How to make a scheduler.</summary>
    public struct SchedulerOptions
    {
        /// <summary>Who runs the callbacks, and on what clock.</summary>
        public SchedulerMode Mode { get; set; }
        /// <summary>Deadlines round up to a multiple of it. Zero: 1 ms.</summary>
        public TimeSpan Tick { get; set; }
        /// <summary>The threads of a threaded scheduler. 0: one.</summary>
        public int Threads { get; set; }
        /// <summary>New timers are refused while this many are pending. 0: no limit.</summary>
        public long MaxPending { get; set; }
        /// <summary>Gets what a callback throws. Without it, Poll throws that; with no Poll, it is an unhandled exception.</summary>
        public Action<Exception>? OnError { get; set; }
    }
}
