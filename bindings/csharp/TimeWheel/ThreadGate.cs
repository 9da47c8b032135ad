#nullable enable
using System;
using System.Threading;

namespace TimeWheel
{
    // Lets one thread at a time into a wheel, and picks the one that frees it.
    internal struct ThreadGate
    {
        private const int Closed = int.MinValue;

        // The id of the thread inside, or 0; and the Closed bit.
        private int state;
        private int depth;

        public bool IsClosed => Volatile.Read(ref state) < 0;

        // False: it is closed.
        public bool Enter()
        {
            int thread = Environment.CurrentManagedThreadId;
            int seen = Volatile.Read(ref state);
            if (seen != thread && (seen = Interlocked.CompareExchange(ref state, thread, 0)) != 0)
                return seen < 0 ? false : throw InUse();
            depth++;
            return true;
        }

        // True: it was closed meanwhile, and the caller must free the wheel.
        public bool Exit() => --depth == 0 && Interlocked.Add(ref state, -(state & ~Closed)) == Closed;

        // True: nobody is inside, and the caller must free the wheel.
        public bool Close()
        {
            while (true)
            {
                int seen = Volatile.Read(ref state);
                if (Interlocked.CompareExchange(ref state, seen | Closed, seen) == seen) return seen == 0;
            }
        }

        private static Exception InUse() =>
            new InvalidOperationException("Another thread is using this Wheel. Threads that share timers need a Scheduler.");
    }
}
