#nullable enable
using System;
using System.Runtime.InteropServices;

namespace TimeWheel
{
    // Keeps each timer's callback and state alive. The library holds only a number that stands for the slot.
    //
    // It prefetches that number as an address before a run, which hides a cache miss in a large table. So the number
    // is where the slot was when the timer was added, with the table's generation in its low bits. Nothing reads
    // through it: if the table has moved, only the prefetch is wasted.
    internal sealed class CallbackTable
    {
        public const int NoSlot = -1;
        private const int EntryShift = 4, Generations = 1 << EntryShift;
        // A smaller table stays in the cache. Each doubling beyond it starts a generation.
        private const int SmallTable = 1 << 14;

        private Entry[] entries = new Entry[16];
        // A stack as long as the table, so that ending a timer never allocates.
        private int[] vacant = new int[16];
        private int vacancies;
        private readonly nint[] origins = new nint[Generations];
        private int generation;

        public int SlotsUsed { get; private set; }

        public bool IsEmpty => vacancies == SlotsUsed;

        public Entry this[int slot] => entries[slot];

        public nint ToUserData(int slot) => origins[generation] + ((nint)slot << EntryShift) + generation;

        public int ToSlot(nint userData) => (int)((nuint)(userData - origins[userData & (Generations - 1)]) >> EntryShift);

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
            if (entries.Length <= SmallTable || generation == Generations - 1) return;
            origins[++generation] = (nint)Marshal.UnsafeAddrOfPinnedArrayElement(entries, 0) & -Generations;
        }

        public struct Entry
        {
            public Action<TimerRun>? Callback;
            public object? State;
        }
    }
}
