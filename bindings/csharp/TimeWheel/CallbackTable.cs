#nullable enable
using System;

namespace TimeWheel
{
    // Keeps each timer's callback and state alive. The library holds only the slot's number.
    internal sealed class CallbackTable
    {
        public const int NoSlot = -1;

        private Entry[] entries = new Entry[16];
        // A stack as long as the table, so that ending a timer never allocates.
        private int[] vacant = new int[16];
        private int vacancies;

        public int SlotsUsed { get; private set; }

        public bool IsEmpty => vacancies == SlotsUsed;

        public Entry this[int slot] => entries[slot];

        public int Add(Action<TimerRun> callback, object? state)
        {
            if (vacancies == 0 && SlotsUsed == entries.Length) Grow();
            int slot = vacancies > 0 ? vacant[--vacancies] : SlotsUsed++;
            ref Entry entry = ref entries[slot];
            entry.Callback = callback;
            entry.State = state;
            return slot;
        }

        // Gives the slot's delay, if it has one, for the caller to end outside any lock.
        public PendingDelay? Remove(int slot)
        {
            Entry entry = entries[slot];
            entries[slot] = default;
            vacant[vacancies++] = slot;
            return ReferenceEquals(entry.Callback, PendingDelay.Fire) ? (PendingDelay?)entry.State : null;
        }

        private void Grow()
        {
            vacant = new int[entries.Length * 2];
            Array.Resize(ref entries, vacant.Length);
        }

        public struct Entry
        {
            public Action<TimerRun>? Callback;
            public object? State;
        }
    }
}
