#nullable enable
using System;
using System.Diagnostics;
using System.Globalization;

namespace Evenstep
{
    /// <summary>Callbacks that may be added, removed or throw while others run.</summary>
    internal sealed class Listeners<T> where T : class
    {
        private readonly Action<Exception> report;

        public Listeners(Action<Exception> report) => this.report = report;

        /// <summary>A snapshot: changes make a new array.</summary>
        public T[] All { get; private set; } = Array.Empty<T>();

        public void Add(T? listener)
        {
            if (listener == null) return;
            var more = new T[All.Length + 1];
            All.CopyTo(more, 0);
            more[All.Length] = listener;
            All = more;
        }

        public void Remove(T? listener)
        {
            int at = Array.LastIndexOf(All, listener);
            if (at < 0) return;
            var fewer = new T[All.Length - 1];
            Array.Copy(All, fewer, at);
            Array.Copy(All, at + 1, fewer, at, fewer.Length - at);
            All = fewer;
        }

        public void Raise(Action<T> call)
        {
            foreach (T listener in All)
            {
                try { call(listener); }
                catch (Exception error) { report(error); }
            }
        }
    }

    internal sealed class Subscription : IDisposable
    {
        private Action? end;

        public Subscription(Action end) => this.end = end;

        public void Dispose()
        {
            end?.Invoke();
            end = null;
        }
    }

    internal static class SteadyClock
    {
        private static readonly Stopwatch watch = Stopwatch.StartNew();

        /// <summary>Never 0, and never backwards.</summary>
        public static long Micros() => watch.Elapsed.Ticks / 10 + 1;
    }

    internal static class Backoff
    {
        /// <summary>The pause in microseconds after so many retries. Most cuts heal at once; jitter spreads out the rest.</summary>
        public static long Micros(int retries, Random random) =>
            retries == 0 ? 0 : (long)(Math.Min(5e6, 1e5 * Math.Pow(2, retries)) * (1 + random.NextDouble()) / 2);

        /// <summary>The pause in microseconds that a refusal asks for, up to a minute, with up to a quarter more as jitter; or 0.</summary>
        public static long Asked(EvenstepException reason, Random random) =>
            reason.Args.TryGetValue("retry_ms", out var text) && ulong.TryParse(text, NumberStyles.None, CultureInfo.InvariantCulture, out ulong ms)
                ? (long)(Math.Min(ms, 60_000) * 1000.0 * (1 + random.NextDouble() / 4))
                : 0;
    }
}
