#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Native
{
    /// <summary>The loaded library, and the handles that this domain holds in it. Any thread may use it.</summary>
    internal static class Library
    {
        private const string Remedy = "Build it with `evenstep build PACKAGE --target c`";

        private static readonly Dictionary<ulong, Func<ulong, Abi.Status>> held = new Dictionary<ulong, Func<ulong, Abi.Status>>();

        // A Go library stays loaded while an editor reloads its scripts, and its sessions would play on.
        static Library()
        {
            AppDomain.CurrentDomain.DomainUnload += (_, _) => ReleaseAll();
#if UNITY_EDITOR
            UnityEditor.AssemblyReloadEvents.beforeAssemblyReload += ReleaseAll;
#endif
        }

        public static int Held
        {
            get { lock (held) return held.Count; }
        }

        /// <summary>Throws unless the library is there and speaks this package's version.</summary>
        public static void Require()
        {
            try { Require(Abi.evenstep_abi_version()); }
            catch (Exception cause) when (cause is DllNotFoundException || cause is EntryPointNotFoundException || cause is BadImageFormatException)
            {
                throw new DllNotFoundException(
                    $"Evenstep's native library is missing, or is for another platform. {Remedy}, and put it beside the program; for Unity add --unity -o Assets/Plugins/Evenstep.", cause);
            }
        }

        public static void Require(uint version)
        {
            if (version >> 16 == Abi.Version >> 16 && version >= Abi.Version) return;
            throw new NotSupportedException(
                $"Evenstep's native library has the interface {version >> 16}.{version & 0xFFFF}, and this package needs {Abi.Version >> 16}.{Abi.Version & 0xFFFF}. " +
                $"{Remedy} from the same release, and restart the editor.");
        }

        public static ulong Hold(ulong handle, Func<ulong, Abi.Status> release)
        {
            lock (held) held[handle] = release;
            return handle;
        }

        /// <summary>Does nothing the second time. <paramref name="instead"/> replaces the function given to <see cref="Hold"/>.</summary>
        public static void Release(ulong handle, Func<ulong, Abi.Status>? instead = null)
        {
            Func<ulong, Abi.Status>? release;
            lock (held) held.Remove(handle, out release);
            if (release != null) (instead ?? release)(handle);
        }

        public static void ReleaseAll()
        {
            List<ulong> handles;
            lock (held) handles = new List<ulong>(held.Keys);
            foreach (ulong handle in handles) Release(handle);
        }
    }
}
