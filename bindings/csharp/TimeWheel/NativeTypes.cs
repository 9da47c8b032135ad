#nullable enable
using System;
using System.Runtime.InteropServices;

namespace TimeWheel
{
    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal delegate void tw_callback(IntPtr userData, ref tw_event run);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    internal delegate void tw_release(IntPtr userData, IntPtr context, ulong id, int why);

    [StructLayout(LayoutKind.Sequential)]
    internal struct tw_event
    {
        public ulong id;
        public IntPtr user_data, callback, context, wheel, scheduler;
        public long due, now;
        public ulong run, missed, group, flags, tag, reserved;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct tw_timer_spec
    {
        public uint size, flags;
        public long first, period;
        public ulong cadence, max_runs, group;
        public IntPtr callback, release, user_data;
        public ulong tag;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct tw_wheel_options
    {
        public uint size, flags;
        public long start;
        public ulong capacity, max_pending;
        public IntPtr context, release;
        public ulong id_space;
        public long late, slow;
        public IntPtr on_lag;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct tw_scheduler_options
    {
        public uint size, flags;
        public long tick;
        public ulong max_pending, threads;
        public IntPtr context, release, thread_name;
        public ulong id_space;
        public long late, slow;
        public IntPtr on_lag;
    }

    // IL2CPP knows this attribute by its name, so the binding needs no reference to Unity.
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type signature) => Signature = signature;

        public Type Signature { get; }
    }
}
