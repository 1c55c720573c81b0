// The generated C# readers, on the state that zoo.c has left in a file.
#nullable enable
using System;
using ZooSim;

static class Program
{
    static void Check(bool holds, [System.Runtime.CompilerServices.CallerLineNumber] int line = 0)
    {
        if (!holds) throw new Exception("the check on line " + line + " failed");
    }

    static void Throws<T>(Action act) where T : Exception
    {
        try { act(); } catch (T) { return; }
        throw new Exception("no " + typeof(T));
    }

    static void Main(string[] args)
    {
        byte[] data = System.IO.File.ReadAllBytes(args[0]), held = new byte[Game.InputSize], result = { 3 };
        var (z, input, events) = (Game.NewState(), Game.NewInput(), new Events());
        void Frame()
        {
            Game.DecodeState(data, z);
            Check(z.Name.ToString() == "hé" && z.HP == -300 && z.Hp == 7 && z.Gold.Value == -1.5 && z.Facing.Radians == -Math.PI / 2);
            Check(z.Extremes.I8 == sbyte.MinValue && z.Extremes.I64 == long.MinValue && z.Extremes.U64 == ulong.MaxValue);
            Check(z.Rows[0].Count == 0 && z.Rows[1][1] == -2 && z.Own.Class == 3 && z.Cooldown == 5 && z.Ground.Width == 9);
            Check(z.Darts.Count == 1 && z.Darts[0].Slot == z.Last.Slot && z.Darts[0].Value.Y.Value == -0.25);
            Check(z.Scores.Count == 2 && z.Scores[1].Value == 2 && z.Scores[1].Key.Bytes[0] == 'a');
            foreach (var entry in z.World.Bodies) Check(entry.Body.Position.X.Value == 2);
            z.Held[0].Speed = Num.From(-2.5);
            Game.EncodeInput(z.Held[0], held);
            Game.DecodeInput(held, input);
            Check(input.Stick[0] == -3 && input.Fire && input.Bet.Amount == 70000 && input.Speed.Value == -2.5);
            Check(events.Decode(1, result) == EventKind.Map && events.Map.Class == 3);
        }
        Frame();
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < 100; i++) Frame();
        Check(GC.GetAllocatedBytesForCurrentThread() == before);

        for (int size = 0; size < data.Length; size++) Throws<FormatException>(() => Game.DecodeState(data.AsSpan(0, size), z));
        Throws<InvalidOperationException>(() => events.Decode(99, result));
        data[1]++;
        Throws<InvalidOperationException>(() => Game.DecodeState(data, z));
        Check(FightSim.Game.NewState().Fighters.Count == 0 && FightSim.Game.Name == "fight");
        Console.WriteLine("ok the C# readers");
    }
}
