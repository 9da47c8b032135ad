#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;

namespace TimeWheel
{
    // The task behind TimerOwner.Delay. It completes when its timer fires, and is cancelled by any other end.
    internal sealed class PendingDelay : TaskCompletionSource<bool>
    {
        public static readonly Action<TimerRun> Fire = run => ((PendingDelay)run.State!).End(fired: true);

        private readonly TimerOwner owner;
        private readonly CancellationToken token;
        private CancellationTokenRegistration registration;
        private TimerHandle timer;
        private bool ended;

        public PendingDelay(TimerOwner owner, CancellationToken token, TaskCreationOptions options) : base(options)
        {
            this.owner = owner;
            this.token = token;
        }

        public void Watch(TimerHandle scheduled)
        {
            timer = scheduled;
            var made = token.Register(state => ((PendingDelay)state!).OnCancelled(), this);
            lock (this)
            {
                if (!ended)
                {
                    registration = made;
                    return;
                }
            }
            made.Dispose();
        }

        public void End(bool fired)
        {
            lock (this)
            {
                if (ended) return;
                ended = true;
            }
            registration.Dispose();
            if (token.IsCancellationRequested) TrySetCanceled(token);
            else if (fired) TrySetResult(true);
            else TrySetCanceled();
        }

        private void OnCancelled() => owner.CancelFromAnyThread(timer);
    }
}
