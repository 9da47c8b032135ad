#nullable enable
using System;
using System.Runtime.InteropServices;
using static TimeWheel.Native;

namespace TimeWheel
{
    /// <summary>A timer was refused, because as many are pending as the owner allows.</summary>
    public sealed class TimerLimitException : InvalidOperationException
    {
        internal TimerLimitException(string? message) : base(message) { }
    }

    internal static class Errors
    {
        public static int Check(int status) => status >= 0 ? status : throw From(status);

        public static ulong NotNegative(long value, string name) =>
            value >= 0 ? (ulong)value : throw new ArgumentOutOfRangeException(name, "It must not be negative.");

        private static Exception From(int status)
        {
            string? cause = Marshal.PtrToStringAnsi(tw_last_error());
            return status switch
            {
                TW_ERR_ARGUMENT => new ArgumentException(cause),
                TW_ERR_FULL => new TimerLimitException(cause),
                TW_ERR_MEMORY => new OutOfMemoryException(cause),
                TW_ERR_STOPPED => new ObjectDisposedException(null, cause),
                _ => new InvalidOperationException(cause),
            };
        }
    }
}
