#nullable enable
using System;
using System.Threading.Tasks;
using Evenstep.Native;

namespace Evenstep.Battles
{
    /// <summary>A game's rules in the native library: those built into it, or a WebAssembly module's.</summary>
    public sealed class Simulation : IDisposable
    {
        private ulong handle;

        private Simulation(ulong program)
        {
            handle = Library.Hold(program, Abi.evenstep_program_release);
            var info = new Abi.ProgramInfo { Size = Interop.SizeOf<Abi.ProgramInfo>() };
            Abi.evenstep_program_get_info(program, ref info).Check();
            (Name, Version, Layout) = (info.Name.Text(), info.Version.Text(), info.Layout);
        }

        public string Name { get; }
        public string Version { get; }
        /// <summary>A hash of the types of its state, input and events.</summary>
        public ulong Layout { get; }

        internal ulong Handle => handle != 0 ? handle : throw new ObjectDisposedException(nameof(Simulation));

        public static Simulation BuiltIn()
        {
            Library.Require();
            Abi.evenstep_program_builtin(out ulong program).Check();
            return new Simulation(program);
        }

        /// <summary>
        /// Loads a module of <c>evenstep build</c>, or throws <see cref="FormatException"/>. Compiling it takes seconds.
        /// <paramref name="interpret"/> makes no machine code, which is always so on iOS.
        /// </summary>
        public static Simulation Load(ReadOnlySpan<byte> module, bool interpret = false)
        {
            Library.Require();
            if (Abi.evenstep_program_load(ref module.First(), module.Length, interpret ? Abi.Interpret : 0, out ulong program) == Abi.Status.Ok)
                return new Simulation(program);
            throw new FormatException("The module does not load: " + Faults.Last().Message.Text());
        }

        /// <summary>The same on another thread.</summary>
        public static Task<Simulation> LoadAsync(byte[] module, bool interpret = false) => Task.Run(() => Load(module, interpret));

        /// <summary>Starts a match without a server, in place 0. The other players stay neutral.</summary>
        public Match<TState, TInput> Offline<TState, TInput>(Readers<TState, TInput> readers, Setup setup, int tickRate = 30) where TState : class
        {
            Require(readers.Layout);
            ReadOnlySpan<byte> data = setup.Data;
            Abi.evenstep_battle_offline(Handle, setup.Seed, (uint)setup.Players, ref data.First(), data.Length, (uint)tickRate, out ulong battle).Check();
            var info = new Abi.BattleInfo { Size = Interop.SizeOf<Abi.BattleInfo>() };
            Abi.evenstep_battle_get_info(Library.Hold(battle, Abi.evenstep_battle_release), ref info).Check();
            return new Match<TState, TInput>(battle, info, readers, null);
        }

        /// <summary>Sessions and matches that run it keep it, but no new one can.</summary>
        public void Dispose()
        {
            Library.Release(handle);
            handle = 0;
        }

        internal void Require(ulong layout)
        {
            if (layout == Layout) return;
            throw new ArgumentException(
                $"The readers have the layout {layout:x16}, and \"{Name}\" {Version} has {Layout:x16}. Make both with one `evenstep build --cs-out`. " +
                "An editor keeps the library that it loaded first, so restart it, or load the simulation as a module.");
        }
    }

    /// <summary>What a match starts from.</summary>
    public readonly struct Setup
    {
        private readonly byte[]? data;

        public Setup(ulong seed, int players, byte[]? data = null) => (Seed, Players, this.data) = (seed, players, data);

        public ulong Seed { get; }
        public int Players { get; }
        /// <summary>The game's own.</summary>
        public byte[] Data => data ?? Array.Empty<byte>();
    }

    public delegate void StateDecoder<TState>(ReadOnlySpan<byte> data, TState into);

    public delegate void InputEncoder<TInput>(TInput input, Span<byte> into);

    /// <summary>The members of the class <c>Game</c> that <c>evenstep build --cs-out</c> writes.</summary>
    public sealed class Readers<TState, TInput> where TState : class
    {
        public Readers(ulong layout, Func<TState> newState, StateDecoder<TState> decodeState, int inputSize, InputEncoder<TInput> encodeInput) =>
            (Layout, NewState, DecodeState, InputSize, EncodeInput) = (layout, newState, decodeState, inputSize, encodeInput);

        internal ulong Layout { get; }
        internal Func<TState> NewState { get; }
        internal StateDecoder<TState> DecodeState { get; }
        internal int InputSize { get; }
        internal InputEncoder<TInput> EncodeInput { get; }
    }
}
