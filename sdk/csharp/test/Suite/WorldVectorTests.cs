using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using Evenstep.Proto;
using Evenstep.Worlds;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    /// <summary>The world's arithmetic against the answers of the Go client.</summary>
    internal static class WorldVectorTests
    {
        private static readonly Json vectors = Json.Parse(File.ReadAllText(Environment.GetEnvironmentVariable("WORLD_VECTORS") ??
            Path.Combine(Environment.GetEnvironmentVariable("EVENSTEP_ROOT")!, "testdata/world-vectors.json")));

        public static void MapsHaveTheSameLinesAndRoutes()
        {
            foreach (Json vector in Section("maps"))
            {
                GridMap map = GridMap.Unpack(vector["packed"].Bytes);
                Equal(vector["hash"].Text, Atlas.HashOf(vector["packed"].Bytes));
                foreach (Json line in vector["lines"].Items)
                {
                    var (a, b) = Ends(line);
                    Equal((line["clear"].Bool, line["clear"].Bool), (map.Clear(a, b), map.Clear(b, a)), $"{vector["name"].Text} {a} {b}");
                }
                foreach (Json way in vector["routes"].Items)
                {
                    var (a, b) = Ends(way);
                    var route = new List<WorldPoint>();
                    Equal(way["points"].Items.Count > 0, map.Route(a, b, route));
                    Same(way["points"], route.SelectMany(point => new[] { point.X, point.Y }), $"{vector["name"].Text} {a} {b}");
                }
            }
            foreach (Json bad in Section("badMaps")) Throws<FormatException>(() => GridMap.Unpack(bad.Bytes));
        }

        public static void InputsPack()
        {
            foreach (Json input in Section("inputs"))
            {
                var output = new ByteBuffer();
                Input.Write(output, (byte)input["generation"].Number, (long)input["applied"].Number, (uint)input["missing"].Number,
                    (long)input["epoch"].Number, (long)input["first"].Number, input["moves"].Items.Select(ToFigure).ToList());
                Equal(input["packed"].Text, Hex(output.Span));
            }
        }

        public static void UpdatesAreReadOrRefused()
        {
            var update = new Update();
            foreach (Json vector in Section("updates"))
            {
                byte[] packed = vector["packed"].Bytes;
                Json want = vector["update"], own = want["own"];
                if (want["generation"].Text == "")
                {
                    Throws<FormatException>(() => update.Parse(packed));
                    continue;
                }
                update.Parse(packed);
                Equal(Members(want, "generation number time heard"), $"{update.Generation} {update.Number} {update.Time} {update.Heard}");
                Equal((own["epoch"].Text != "", want["changes"].Items.Count), (update.HasOwn, update.Count));
                for (int i = 0; i < update.Count; i++) SameChange(want["changes"].Items[i], update[i], packed);
                if (!update.HasOwn) continue;
                Equal(Members(own, "epoch cause floor"), $"{update.Epoch} {(int)update.Cause} {update.Body.Floor}");
                Same(own["pace"], update.Body.Pace.SelectMany(s => new[] { s.Time, s.Speed, s.Reading }), "pace");
                Same(own["track"], update.Body.Track.SelectMany(c => new[] { c.Spot.X, c.Spot.Y, c.Spot.Z, c.Facing, c.Reading }), "track");
            }
        }

        public static void SessionsGoTheSameWay()
        {
            foreach (Json session in Section("sessions")) Play(session);
        }

        private static void Play(Json session)
        {
            Json given = session["terms"], step = session;
            var terms = new Sys.WorldWelcome
            {
                Generation = (uint)given["generation"].Number, Entity = given["entity"].Number, TickMs = (uint)given["tickMs"].Number,
                IntervalMs = (uint)given["intervalMs"].Number, BodyLength = (uint)given["bodyLength"].Number,
            };
            terms.TierMs.AddRange(given["tierMs"].Items.Select(ms => (uint)ms.Number));
            var clock = new WorldClock();
            double Now(double atLeast = 0) => clock.Read(Real(step["at"]), Real(step["at"]) + Real(step["skew"]), atLeast);
            GridMap map = GridMap.Unpack(session["map"].Bytes);
            var view = new WorldView(terms, map, Now);
            var sent = new ByteBuffer();
            foreach (Json next in session["steps"].Items)
            {
                step = next;
                Json want = step["want"];
                string what = step["do"].Text, where = $"{session["name"].Text}: {what} at {step["at"].Text}";
                double[] with = Flatten(step["with"]).ToArray();
                Equal(string.Join("|", want["events"].Items.Select(e => e.Text)), what == "update" ? Receive(view, step["packed"].Bytes) : "", where);
                Equal(want["refused"].Bool, !Order(view.Walker, map, what, with, Now()), where);
                if (what == "look") Same(want["poses"], Look(view, terms.Entity, Now() + with.FirstOrDefault()), where);
                double due = view.Flush(sent, Now());
                Equal(want["sent"].Text, Hex(sent.Span), where);
                Same(want["next"], new[] { due }.Where(t => t != Walker.Never), where);
                Same(want["stalls"], view.Stalls, where);
                Same(want["pullBacks"], view.PullBacks, where);
                view.Stalls.Clear();
                view.PullBacks.Clear();
            }
        }

        private static string Receive(WorldView view, byte[] packed)
        {
            view.Receive(packed);
            var events = view.News.Select(news => news.Kind == NewsKind.Left ? $"leave {news.Replica.Id}" :
                $"{(news.Kind == NewsKind.Entered ? "enter" : "change")} {news.Replica.Id} {news.Replica.Busy} {news.Replica.Distant} {Hex(news.Replica.State.Span)}");
            return string.Join("|", view.Displaced is Cause cause ? events.Append($"displaced {(int)cause}") : events).ToLowerInvariant();
        }

        private static bool Order(Walker walker, GridMap map, string what, double[] with, double now)
        {
            WorldPoint Point(int i) => new WorldPoint(with[3 * i], with[3 * i + 1], with[3 * i + 2]);
            switch (what)
            {
                case "walkTo": return walker.WalkTo(Point(0), now);
                case "walk": return walker.Walk(Enumerable.Range(0, with.Length / 3).Select(Point).ToList(), now);
                case "face": return walker.Face(with[0], now);
                case "steer": walker.Steer(with[0], with[1], now); break;
                case "place": walker.Place(new WorldPose(Point(0), with[3], true), now); break;
                case "block" or "open":
                    map.Change(with.Select(cell => (uint)cell).ToList(), what == "open");
                    walker.Obstructed(now);
                    break;
            }
            return true;
        }

        private static IEnumerable<double> Look(WorldView view, ulong own, double t) => view.Replicas.Values.OrderBy(e => e.Id).SelectMany(e =>
        {
            var (pose, speed) = e.Id == own ? (view.Walker.Pose(t), view.Walker.Speed) : (e.Pose(t), e.Speed);
            return new[] { e.Id, pose.Point.X, pose.Point.Y, pose.Point.Z, pose.Facing, pose.Moving ? 1 : 0, speed, e.Sight(t) };
        });

        private static void SameChange(Json want, Change got, byte[] packed)
        {
            static string Describe(Figure f) => $"{f.Time} {f.Facing} {f.Stream} {f.Moving} {string.Join("", f.Spots.Select(spot => spot.Point))}";
            Equal(Members(want, "id flags state"), $"{got.Id} {got.Flags} {Hex(packed.AsSpan(got.StateAt, got.StateLength))}");
            if (got.HasLeg) Equal($"{want["leg"]["speed"].Text} {Describe(ToFigure(want["leg"]["figure"]))}", $"{got.Leg.Speed} {Describe(got.Leg)}");
        }

        private static Figure ToFigure(Json json)
        {
            var figure = new Figure(0) { Time = (long)Real(json["time"]), Stream = json["stream"].Bool, Moving = json["moving"].Bool };
            if (json["facing"].Text != "") figure.Facing = (byte)json["facing"].Number;
            figure.Spots.AddRange(json["spots"].Items.Select(spot => Flatten(spot).ToArray()).Select(n => new Spot((int)n[0], (int)n[1], (int)n[2])));
            return figure;
        }

        private static List<Json> Section(string name) => vectors[name].Items.Count > 0 ? vectors[name].Items : throw new Exception($"There are no {name}.");

        private static string Members(Json json, string names) => string.Join(" ", names.Split(' ').Select(name => json[name].Text));

        private static double Real(Json json) => json.Text == "" ? 0 : double.Parse(json.Text, CultureInfo.InvariantCulture);

        private static IEnumerable<double> Flatten(Json json) => json.Text is "" or "null" ? json.Items.SelectMany(Flatten) : new[] { Real(json) };

        private static (WorldPoint, WorldPoint) Ends(Json json)
        {
            double[] ends = Flatten(json["ends"]).ToArray();
            return (new WorldPoint(ends[0], ends[1]), new WorldPoint(ends[2], ends[3]));
        }

        /// <summary>Forgives the file's rounding.</summary>
        private static void Same(Json want, IEnumerable<double> got, string what)
        {
            double[] a = Flatten(want).ToArray(), b = got.ToArray();
            if (a.Length == b.Length && a.Zip(b, (x, y) => Math.Abs(x - y) <= 2e-5).All(near => near)) return;
            throw new Exception($"{what}\n want {string.Join(" ", a)}\n  got {string.Join(" ", b)}");
        }
    }
}
