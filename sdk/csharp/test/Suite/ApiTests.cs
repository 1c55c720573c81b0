using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class ApiTests
    {
        public static void IsAsRecorded()
        {
            var start = new ProcessStartInfo(Path.Combine(Environment.GetEnvironmentVariable("EVENSTEP_PROGRAMS")!, "apicheck"), "csharp")
            {
                WorkingDirectory = Environment.GetEnvironmentVariable("EVENSTEP_ROOT")!,
                UseShellExecute = false,
                RedirectStandardInput = true,
            };
            using Process check = Process.Start(start)!;
            foreach (string fact in typeof(Client).Assembly.GetExportedTypes().SelectMany(Surface.Of)) check.StandardInput.WriteLine(fact);
            check.StandardInput.Close();
            check.WaitForExit();
            Equal(0, check.ExitCode, "the status of apicheck, whose report is above");
        }

        public static void OnlyABreakLosesAFact()
        {
            string[] Facts(Type release) => release.GetNestedTypes().SelectMany(Surface.Of).Select(fact => fact.Replace(release.FullName + "+", "")).ToArray();
            string Lost(Type release) => string.Join("\n", Facts(typeof(First)).Except(Facts(release)).OrderBy(fact => fact, StringComparer.Ordinal));
            Equal("", Lost(typeof(Grown)));
            Equal(string.Join("\n",
                "Box<T> is a class",
                "IStore is derived from with [Load/0]",
                "Room .ctor()",
                "Room Join(Int32 seat): Void",
                "Room Leave(): Void",
                "Room Size can be set",
                "Room get_Id(): Int32",
                "Room is derived from with []",
                "State static Open: State = 1"), Lost(typeof(Broken)));
        }

        public static class First
        {
            public enum State { Idle, Open }
            public interface IStore { void Load(); }
            public sealed class Box<T> { }
            public class Room { public int Size = 1; public int Id => 0; public void Join(int seat) { } public void Leave(bool now = false) { } }
        }

        public static class Grown
        {
            public enum State { Idle, Open, Closed }
            public interface IStore { void Load(); }
            public class Box<T> { }
            public class Room { public int Size = 1; public int Id { get; set; } public void Join(int seat, int wait = 0) { } public void Leave(bool now = false) { } public void Lock() { } }
        }

        public static class Broken
        {
            public enum State { Idle, Closed, Open }
            public interface IStore { void Load(); void Save(); }
            public sealed class Box<T> where T : class { }
            public sealed class Room { public Room(int size) => Size = size; public readonly int Size; public long Id => 0; public void Join(int place) { } public void Leave(bool now) { } }
        }
    }
}
