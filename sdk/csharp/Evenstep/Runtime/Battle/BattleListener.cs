#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using Evenstep.Native;

namespace Evenstep.Battles
{
    /// <summary>Counts are ticks, and 0 is the default.</summary>
    public struct BattleOptions
    {
        /// <summary>Takes only this kind of battle. Otherwise those are taken whose simulation or kind has the game's name.</summary>
        public string? Kind { get; set; }

        /// <summary>The unconfirmed ticks on display before it freezes, up to 64: a third of a second, and at least 8.</summary>
        public int MaxPrediction { get; set; }

        /// <summary>The new ticks that one frame simulates: 32.</summary>
        public int MaxSteps { get; set; }

        /// <summary>The least input delay: 1, or none if negative.</summary>
        public int MinDelay { get; set; }

        /// <summary>The most input delay, up to 60: a fifth of a second.</summary>
        public int MaxDelay { get; set; }

        /// <summary>Plays other versions of the game that have the same layout, by fetching the match's module from the server.</summary>
        public bool HotUpdate { get; set; }

        /// <summary>Makes no machine code of such a module, which is always so on iOS.</summary>
        public bool Interpret { get; set; }

        /// <summary>Keeps the replay of a match that went out of step from the server.</summary>
        public bool NoUpload { get; set; }

        /// <summary>Sends inputs straight to the other players when the server offers that. Other matches come as ever.</summary>
        public bool Peers { get; set; }

        /// <summary>With <see cref="Peers"/>, keeps this player's addresses from the others: all goes through TURN or the server.</summary>
        public bool RelayOnly { get; set; }

        /// <summary>With <see cref="Peers"/>, looks for them on this machine and nowhere else, for development.</summary>
        public bool Loopback { get; set; }

        internal uint Flags => (HotUpdate ? Abi.HotUpdate : 0) | (Interpret ? Abi.Interpret : 0) | (NoUpload ? Abi.NoUpload : 0) |
            (Peers ? Abi.Peers : 0) | (RelayOnly ? Abi.RelayOnly : 0) | (Loopback ? Abi.Loopback : 0);

        /// <summary>The room of a match among peers has a kind of its own.</summary>
        internal bool Takes(Seat seat) => string.IsNullOrEmpty(Kind) || seat.Kind == Kind || Peers && seat.Kind == Kind + ".p2p";
    }

    public static class BattleListening
    {
        /// <summary>
        /// Plays the matches of a game that the server seats a native client in. Call it once for each game, before
        /// <see cref="Client.Connect"/>, so that a restarted app finds its match again.
        /// </summary>
        public static BattleListener<TState, TInput> ListenForBattles<TState, TInput>(
            this Client client, Simulation simulation, Readers<TState, TInput> readers, BattleOptions options = default) where TState : class
        {
            NativeBackend backend = NativeClient.BackendOf(client);
            if (backend.IsOpen) throw new InvalidOperationException("Call ListenForBattles before Connect.");
            if (!options.Peers && (options.RelayOnly || options.Loopback)) throw new ArgumentException("RelayOnly and Loopback need Peers.", nameof(options));
            var listener = new BattleListener<TState, TInput>(client, simulation, readers, options);
            backend.Battles.Add(listener);
            return listener;
        }
    }

    /// <summary>Hands over the matches of one game, inside <see cref="Client.Poll"/>.</summary>
    public sealed class BattleListener<TState, TInput> : IBattleSink where TState : class
    {
        private readonly Client client;
        private readonly Readers<TState, TInput> readers;
        private readonly BattleOptions options;
        private readonly Listeners<Action<Match<TState, TInput>>> seated;
        private readonly Listeners<Action<EvenstepException>> failed;
        private readonly List<Match<TState, TInput>> matches = new List<Match<TState, TInput>>();
        private Simulation simulation = null!;

        internal BattleListener(Client client, Simulation simulation, Readers<TState, TInput> readers, BattleOptions options)
        {
            (this.client, this.readers, this.options) = (client, readers, options);
            (seated, failed) = (new(client.Report), new(client.Report));
            Simulation = simulation;
        }

        /// <summary>The player or spectator is in a match, which is the game's to dispose. Unheard, it is given up.</summary>
        public event Action<Match<TState, TInput>> Seated { add => seated.Add(value); remove => seated.Remove(value); }

        /// <summary>
        /// A match cannot be played, and its seat is given up; for another build that is <see cref="Errors.WrongBuild"/>.
        /// Unheard, it goes to <see cref="Client.Failed"/>.
        /// </summary>
        public event Action<EvenstepException> Failed { add => failed.Add(value); remove => failed.Remove(value); }

        /// <summary>What plays the matches. Another takes over at the next <see cref="Client.Connect"/> of a closed client.</summary>
        public Simulation Simulation
        {
            get => simulation;
            set
            {
                value.Require(readers.Layout);
                simulation = value;
            }
        }

        void IBattleSink.Listen(ulong session)
        {
            using var pins = new Pins();
            var given = new Abi.BattleOptions
            {
                Size = Interop.SizeOf<Abi.BattleOptions>(), Kind = pins.Of(options.Kind, "Kind"), Flags = options.Flags,
                MaxPrediction = options.MaxPrediction, MaxSteps = options.MaxSteps, MinDelay = options.MinDelay, MaxDelay = options.MaxDelay,
            };
            Abi.evenstep_battle_listen(session, simulation.Handle, ref given).Check();
        }

        bool IBattleSink.Offer(ulong battle, in Abi.BattleInfo info, ulong number)
        {
            Seat? seat = client.Seats.FirstOrDefault(held => held.Number == number);
            if (seat == null || info.Layout != readers.Layout || !options.Takes(seat)) return false;
            if (seated.All.Length == 0) return false;
            var match = new Match<TState, TInput>(battle, info, readers, seat);
            matches.RemoveAll(old => old.IsReleased);
            matches.Add(match);
            seated.Raise(listener => listener(match));
            return true;
        }

        void IBattleSink.Fail(EvenstepException error)
        {
            if (failed.All.Length == 0) client.Report(error);
            else failed.Raise(listener => listener(error));
        }

        void IBattleSink.Orphan(EvenstepException reason)
        {
            foreach (var match in matches) match.Orphan(reason);
            matches.Clear();
        }
    }
}
