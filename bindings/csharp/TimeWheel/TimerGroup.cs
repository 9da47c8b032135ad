#nullable enable
using System;

namespace TimeWheel
{
    /// <summary>The timers that share a <see cref="TimerOptions.Group"/>, and their clock.</summary>
    public readonly struct TimerGroup
    {
        private readonly TimerOwner? owner;
        private readonly ulong group;

        internal TimerGroup(TimerOwner owner, ulong group) => (this.owner, this.group) = (owner, group);

        private TimerOwner Owner => owner ?? throw new InvalidOperationException("Get a group from a wheel or a scheduler.");

        /// <summary>Cancels the members and counts them. The clock is an ordinary one again.</summary>
        public long Cancel() => Owner.Query(Operation.CancelGroup, group);

        /// <summary>Pauses the present members, and counts them.</summary>
        public long Pause() => Owner.Query(Operation.PauseGroup, group);

        /// <summary>Resumes the members, and counts them.</summary>
        public long Resume() => Owner.Query(Operation.ResumeGroup, group);

        /// <summary>Stops the clock, for later members too, until each freeze has been thawed.</summary>
        public void Freeze() => Owner.Query(Operation.FreezeGroup, group);

        /// <summary>Takes back one freeze. False: the group was not frozen.</summary>
        public bool Thaw() => Owner.Call(Operation.ThawGroup, group, 0, out _) == Native.TW_OK;

        /// <summary>Runs the clock at this ratio to the owner's. Each term is from 1 to 1,000,000.</summary>
        public void SetRate(int numerator, int denominator) =>
            Owner.Call(Operation.SetGroupRate, group, (long)numerator << 32 | (uint)denominator, out _);
    }
}
