#nullable enable
using System;

namespace TimeWheel
{
    /// <summary>Names a timer. Dropping it cancels nothing. A default or stale handle finds no timer.</summary>
    public readonly struct TimerHandle : IEquatable<TimerHandle>
    {
        private readonly TimerOwner? owner;
        private readonly ulong id;
        // The slot to vacate after a cancel, if no release function does that.
        private readonly int slot;

        internal TimerHandle(TimerOwner owner, ulong id, int slot = CallbackTable.NoSlot)
        {
            this.owner = owner;
            this.id = id;
            this.slot = slot;
        }

        /// <summary>The time to the next run, on its group's clock; null if the timer has ended.</summary>
        public TimeSpan? Remaining =>
            Call(Operation.Remaining, 0, out long time) == Outcome.NotFound ? (TimeSpan?)null : owner!.ToSpan(time);

        /// <summary>Ends the timer: no further run will start. It does not wait for one in progress.</summary>
        public Outcome Cancel() => Call(Operation.Cancel, slot, out _);

        /// <summary>Cancels, and waits for a run on another thread. Running: it could not wait without a deadlock.</summary>
        public Outcome CancelAndWait() => Call(Operation.CancelAndWait, slot, out _);

        /// <summary>Sets the next run to <paramref name="delay"/> from now.</summary>
        public Outcome Reset(TimeSpan delay) => Call(Operation.Reset, owner?.ToTime(delay) ?? 0, out _);

        /// <summary>Stops the countdown, and keeps the time remaining.</summary>
        public Outcome Pause() => Call(Operation.Pause, 0, out _);

        /// <summary>Counts a paused timer's time remaining from now.</summary>
        public Outcome Resume() => Call(Operation.Resume, 0, out _);

        /// <summary>Whether both name the same timer.</summary>
        public static bool operator ==(TimerHandle left, TimerHandle right) => left.Equals(right);

        /// <summary>Whether they name different timers.</summary>
        public static bool operator !=(TimerHandle left, TimerHandle right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(TimerHandle other) => owner == other.owner && id == other.id;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is TimerHandle other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => id.GetHashCode();

        private Outcome Call(Operation operation, long argument, out long result)
        {
            result = 0;
            return owner == null ? Outcome.NotFound : (Outcome)owner.Call(operation, id, argument, out result);
        }
    }
}
