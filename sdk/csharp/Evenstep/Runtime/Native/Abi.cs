#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Evenstep.Native
{
    /// <summary>The functions of evenstep.h, under its names. Every argument is blittable, so a call copies nothing.</summary>
    internal static partial class Abi
    {
#if UNITY_IOS && !UNITY_EDITOR
        private const string Library = "__Internal";
#else
        private const string Library = "evenstep";
#endif
        private const CallingConvention Cdecl = CallingConvention.Cdecl;

        public const uint Version = 0x00010000;

        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern uint evenstep_abi_version();
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_last_error(out Error error);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_new(ref Config config, out ulong session);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_connect(ulong session, uint timeoutMs);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_close(ulong session);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_abandon(ulong session);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_wake(ulong session);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_set_token(ulong session, IntPtr token);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_get_info(ulong session, ref SessionInfo info);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_session_user_id(ulong session, ref byte buffer, nint capacity, out nint size);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_poll(ulong session, uint timeoutMs, ref Event next);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_task_cancel(ulong task);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_subscribe(ulong session, ref Type type);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_send(ulong target, ref Type type, ulong key, ref byte body, nint size);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_call(ulong target, ref Type type, ref byte body, nint size, uint timeoutMs, out ulong task);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_seat_get_info(ulong seat, ref SeatInfo info);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_seat_view(ulong seat, ref Type type, ref byte buffer, nint capacity, out nint size);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_upload(ulong session, ref Type type, ref byte description, nint size, ulong total, out ulong task);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_upload_write(ulong task, ref byte data, nint size, out nint taken);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_upload_end(ulong task);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_download_accept(ulong task, ref byte prefix, nint size);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_program_builtin(out ulong program);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_program_load(ref byte module, nint size, uint flags, out ulong program);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_program_get_info(ulong program, ref ProgramInfo info);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_program_release(ulong program);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_listen(ulong session, ulong program, ref BattleOptions options);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_offline(ulong program, ulong seed, uint players, ref byte data, nint size, uint tickRate, out ulong battle);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_get_info(ulong battle, ref BattleInfo info);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_set_held(ulong battle, ref byte input, nint size);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_command(ulong battle, ushort kind, ref long arguments, nint count, out ulong id);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_frame(ulong battle, ref Frame frame);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_get_stats(ulong battle, ref BattleStats stats);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_peers(ulong battle, ref Peer peers, nint capacity, out nint count);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_outcome(ulong battle, ref Outcome outcome);
        [DllImport(Library, CallingConvention = Cdecl)]
        public static extern Status evenstep_battle_release(ulong battle);
    }
}
