#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;
using Evenstep.Proto;

namespace Evenstep.Native
{
    /// <summary>Moves bytes across the boundary without unsafe code, which a Unity project would have to allow.</summary>
    internal static class Interop
    {
        public static ref byte First(this ReadOnlySpan<byte> bytes) => ref MemoryMarshal.GetReference(bytes);

        public static uint SizeOf<T>() where T : struct => (uint)Sizes<T>.Bytes;

        /// <summary>Appends the library's bytes.</summary>
        public static void Write(this ByteBuffer buffer, Abi.Bytes bytes)
        {
            int count = checked((int)bytes.Size);
            if (count == 0) return;
            buffer.Append(count);
            Marshal.Copy(bytes.Data, buffer.Array, buffer.Length - count, count);
        }

        public static ReadOnlySpan<byte> Load(this ByteBuffer buffer, Abi.Bytes bytes)
        {
            buffer.Clear();
            buffer.Write(bytes);
            return buffer.Span;
        }

        public static T Element<T>(this ByteBuffer scratch, IntPtr array, int index) where T : struct =>
            MemoryMarshal.Read<T>(scratch.Load(new Abi.Bytes { Data = array + index * Sizes<T>.Bytes, Size = Sizes<T>.Bytes }));

        public static byte[] ToArray(this Abi.Bytes bytes) => new ByteBuffer().Load(bytes).ToArray();

        public static string Text(this Abi.Bytes bytes) => Encoding.UTF8.GetString(bytes.ToArray());

        private static class Sizes<T> where T : struct
        {
            public static readonly int Bytes = MemoryMarshal.AsBytes(new Span<T>(new T[1])).Length;
        }
    }

    /// <summary>Keeps arguments in place for a call that takes their addresses.</summary>
    internal sealed class Pins : IDisposable
    {
        private readonly List<GCHandle> pins = new List<GCHandle>();

        public IntPtr Of(byte[]? bytes)
        {
            if (bytes == null) return IntPtr.Zero;
            pins.Add(GCHandle.Alloc(bytes, GCHandleType.Pinned));
            return pins[pins.Count - 1].AddrOfPinnedObject();
        }

        public IntPtr Of(string? text, string name)
        {
            if (text != null && text.IndexOf('\0') >= 0) throw new ArgumentException($"{name} must not contain a NUL.");
            return Of(text == null ? null : Encoding.UTF8.GetBytes(text + "\0"));
        }

        public void Dispose() => pins.ForEach(pin => pin.Free());
    }
}
