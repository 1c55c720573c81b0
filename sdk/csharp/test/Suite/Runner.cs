using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;

namespace Evenstep.Tests
{
    /// <summary>Runs the public static methods of every class whose name ends in Tests.</summary>
    internal static class Runner
    {
        private static readonly Stack<Action> cleanups = new Stack<Action>();

        /// <summary>Runs when the present test ends.</summary>
        public static void Defer(Action cleanup) => cleanups.Push(cleanup);

        private static int Main(string[] args)
        {
            int passed = 0, failed = 0;
            var tests = typeof(Runner).Assembly.GetTypes().Where(type => type.Name.EndsWith("Tests"))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static));
            foreach (MethodInfo test in tests)
            {
                string name = $"{test.DeclaringType!.Name}.{test.Name}";
                if (args.Length > 0 && !name.Contains(args[0])) continue;
                var watch = Stopwatch.StartNew();
                var errors = new List<Exception>();
                Defer(() => test.Invoke(null, null));
                while (cleanups.Count > 0)
                {
                    try { cleanups.Pop()(); }
                    catch (Exception error) { errors.Add((error as TargetInvocationException)?.InnerException ?? error); }
                }
                Console.WriteLine($"{(errors.Count == 0 ? "ok  " : "FAIL")} {name} ({watch.ElapsedMilliseconds} ms)");
                errors.ForEach(Console.WriteLine);
                _ = errors.Count == 0 ? passed++ : failed++;
            }
            Console.WriteLine($"{passed} passed, {failed} failed");
            return failed == 0 && passed > 0 ? 0 : 1;
        }
    }

    internal static class Check
    {
        public static void True(bool condition, string what)
        {
            if (!condition) throw new Exception("Not so: " + what);
        }

        public static void Equal<T>(T want, T got, string what = "")
        {
            if (!EqualityComparer<T>.Default.Equals(want, got)) throw new Exception($"{what}\n want {want}\n  got {got}");
        }

        public static T Throws<T>(Action action) where T : Exception
        {
            try { action(); }
            catch (T error) { return error; }
            throw new Exception($"No {typeof(T).Name} was thrown.");
        }

        public static EvenstepException Fails(ErrorCode code, Action action)
        {
            var error = Throws<EvenstepException>(action);
            return error.Is(code) ? error : throw new Exception($"Want {code}", error);
        }

        public static string Hex(ReadOnlySpan<byte> bytes) => BitConverter.ToString(bytes.ToArray()).Replace("-", "").ToLowerInvariant();

        public static byte[] Unhex(string text) => Enumerable.Range(0, text.Length / 2).Select(i => Convert.ToByte(text.Substring(2 * i, 2), 16)).ToArray();
    }
}
