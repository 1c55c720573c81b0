using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Evenstep.Worlds;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class WorldTerrainTests
    {
        /// <summary>Open ground, where every route goes by the origin.</summary>
        private sealed class Detour : INavigator
        {
            public bool Clear(WorldPoint a, WorldPoint b) => true;

            public bool Route(WorldPoint from, WorldPoint to, List<WorldPoint> route)
            {
                route.AddRange(new[] { from, default, to });
                return to.X < 0;
            }
        }

        public static void AWorldWithoutAGridUsesTheGamesNavigator()
        {
            var lacking = new Puppet();
            lacking.Welcome(null);
            True(lacking.Failures.Single().Message.Contains("Navigator"), "the error names the option");

            var server = new Puppet(new WorldOptions { Navigator = _ => new Detour() });
            server.Welcome(null);
            server.Spawn();
            True(server.World.Map == null && !server.World.WalkTo(new WorldPoint(3, 3)) && server.World.WalkTo(new WorldPoint(-3, 3)), "the navigator decides");
            var route = new List<WorldPoint>();
            server.World.GetRoute(route);
            Equal("(6.5, 6.5, 0) (0, 0, 0) (-3, 3, 0)", string.Join(" ", route));
        }

        public static void AMapComesInPiecesThroughRefusalsAndKeepsEarlyDoors()
        {
            var server = new Puppet(new WorldOptions());
            server.Welcome(Puppet.Meadow);
            server.Push(new Sys.WorldCells { Blocked = { 2 * 4096 + 10 } });
            Answer(server, Puppet.Meadow.Take(10));
            server.Frame();
            server.Events.CallFailed(server.MapCalls.Last().Call, Errors.RateLimited.New());
            server.Frame();
            server.Frame(199);
            Equal((2, 0L), (server.MapCalls.Count, server.Inputs));
            Answer(server, Puppet.Meadow.Skip(10));
            server.Spawn();
            Equal("0 10 10", string.Join(" ", server.MapCalls.Select(call => call.Offset)));
            True(!server.World.Map!.IsOpen(10, 2), "the door is closed");

            // The map is remembered, and the door is not.
            server.Arrive();
            True(server.World.Map.IsOpen(10, 2), "the door is open");
            Equal((3, 0), (server.MapCalls.Count, server.Failures.Count));
        }

        public static void AMapThatDoesNotMatchItsHashIsRefused()
        {
            var server = new Puppet(new WorldOptions());
            server.Welcome(Puppet.Meadow);
            Answer(server, Puppet.Meadow.AsEnumerable().Reverse());
            server.Spawn();
            True(server.Failures.Single().Message.Contains("hash") && server.World.Seat == null, "the error names the hash, and no view begins");
        }

        public static void AMapFolderSavesADownloadAndSurvivesADamagedFile()
        {
            string folder = Path.Combine(Path.GetTempPath(), Path.GetRandomFileName());
            int Downloads()
            {
                var server = new Puppet(new WorldOptions { MapCache = new MapFolder(folder) });
                server.Welcome(Puppet.Meadow);
                server.Frame();
                if (server.MapCalls.Count > 0) Answer(server, Puppet.Meadow);
                Equal((20, 0), (server.Spawn().World.Map!.Width, server.Failures.Count));
                return server.MapCalls.Count;
            }
            try
            {
                Equal((1, 0), (Downloads(), Downloads()));
                File.WriteAllText(Directory.GetFiles(folder).Single(), "damaged");
                Equal((1, 0), (Downloads(), Downloads()));
            }
            finally { Directory.Delete(folder, true); }
        }

        private static void Answer(Puppet server, IEnumerable<byte> piece)
        {
            server.Frame();
            server.Events.Response(server.MapCalls.Last().Call, new Sys.WorldMapRsp { Piece = piece.ToArray() }.ToByteArray());
        }
    }
}
