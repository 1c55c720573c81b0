#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>Open and blocked cells, with the same lines of sight and routes as the server's. Use it on the game's thread.</summary>
    public sealed class GridMap : INavigator
    {
        private const int MaxSide = 4096;
        /// <summary>Bounds a packed map: the largest checkerboard.</summary>
        internal const int MaxPackedBytes = MaxSide * MaxSide + 16;
        /// <summary>The server's positions have 32 bits of fraction.</summary>
        private const long One = 1L << 32, Fraction = One - 1;

        private readonly Lines rows, columns;
        private readonly Regions regions;
        private readonly Finder finder;

        private GridMap(int width, int height, GridMap? copy)
        {
            rows = new Lines(height, width, copy?.rows);
            columns = new Lines(width, height, copy?.columns);
            regions = new Regions(rows);
            finder = new Finder(rows, columns);
        }

        public int Width => rows.Length;

        public int Height => rows.Count;

        /// <summary>Whether the cell that holds this place is on the map and free of obstacles.</summary>
        public bool IsOpen(double x, double y) => x >= 0 && x < Width && y >= 0 && y < Height && rows.IsOpen((int)y, (int)x);

        /// <summary>Whether one can walk straight from a to b. A line exactly through a corner needs all four cells open.</summary>
        public bool Clear(WorldPoint a, WorldPoint b)
        {
            if (!IsOpen(a.X, a.Y) || !IsOpen(b.X, b.Y)) return false;
            long ax = (long)(a.X * One), ay = (long)(a.Y * One);
            long dx = Math.Abs((long)(b.X * One) - ax), dy = Math.Abs((long)(b.Y * One) - ay);
            int x = (int)a.X, y = (int)a.Y, endX = (int)b.X, endY = (int)b.Y;
            int stepX = endX > x ? 1 : -1, stepY = endY > y ? 1 : -1;

            // The line leaves a cell sideways first if gapX × dy < gapY × dx. A step changes a gap by a
            // whole cell, so the products' lowest 32 bits never change and matter only for a tie.
            long across = Multiply(stepX > 0 ? One - (ax & Fraction) : ax & Fraction, dy, out ulong acrossLow);
            long down = Multiply(stepY > 0 ? One - (ay & Fraction) : ay & Fraction, dx, out ulong downLow);
            long difference = across - down - (acrossLow < downLow ? 1 : 0);
            while (x != endX || y != endY)
            {
                bool sideways = y == endY || x != endX && difference < 0;
                bool diagonal = x != endX && y != endY && difference == 0 && acrossLow == downLow;
                if (diagonal && !(rows.IsOpen(y, x + stepX) && rows.IsOpen(y + stepY, x))) return false;
                if (sideways || diagonal) (x, difference) = (x + stepX, difference + dy);
                if (!sideways) (y, difference) = (y + stepY, difference - dx);
                if (!rows.IsOpen(y, x)) return false;
            }
            return true;
        }

        /// <summary>Adds the two ends if the line between them is clear, or else a shortest grid path, smoothed.</summary>
        public bool Route(WorldPoint from, WorldPoint to, List<WorldPoint> route)
        {
            if (!IsOpen(from.X, from.Y) || !IsOpen(to.X, to.Y)) return false;
            if (Clear(from, to))
            {
                route.Add(from);
                route.Add(to);
                return true;
            }
            int x = (int)from.X, y = (int)from.Y, toX = (int)to.X, toY = (int)to.Y, first = route.Count;
            var cells = regions.Of(x, y) == regions.Of(toX, toY) ? finder.Path(x, y, toX, toY) : null;
            if (cells == null) return false;
            route.Add(from);
            for (int i = cells.Count - 1; i >= -1; i--)
            {
                WorldPoint next = i < 0 ? to : new WorldPoint(cells[i].X + 0.5, cells[i].Y + 0.5, from.Z);
                while (route.Count - first >= 2 && Clear(route[route.Count - 2], next)) route.RemoveAt(route.Count - 1);
                route.Add(next);
            }
            return true;
        }

        /// <summary>Reads the size and then runs of cells, open and blocked in turn, or throws <see cref="FormatException"/>.</summary>
        internal static GridMap Unpack(ReadOnlySpan<byte> packed)
        {
            var reader = new ProtoReader(packed);
            int width = (int)reader.UpTo(MaxSide), height = (int)reader.UpTo(MaxSide), at = 0;
            if (width == 0 || height == 0) throw new FormatException("The map has no cells.");
            var map = new GridMap(width, height, null);
            for (bool open = true; reader.More; open = !open)
            {
                int end = at + (int)reader.UpTo(width * height - at);
                for (; open && at < end; at++) map.Set(at % width, at / width, true);
                at = end;
            }
            return at == width * height ? map : throw new FormatException("The map's runs do not add up to its size.");
        }

        internal GridMap Clone() => new GridMap(Width, Height, this);

        /// <summary>Blocks or opens cells, each given as y × 4096 + x.</summary>
        internal void Change(List<uint> cells, bool open)
        {
            foreach (uint cell in cells)
            {
                int x = (int)(cell % MaxSide), y = (int)(cell / MaxSide);
                if (x < Width && y < Height) Set(x, y, open);
                regions.Forget();
            }
        }

        /// <summary>The product of a gap of up to one cell and a length, but for its lowest 32 bits.</summary>
        private static long Multiply(long gap, long length, out ulong low)
        {
            ulong part = (ulong)gap * (ulong)(length & Fraction);
            low = part & Fraction;
            return gap * (length >> 32) + (long)(part >> 32);
        }

        private void Set(int x, int y, bool open)
        {
            rows.Set(y, x, open);
            columns.Set(x, y, open);
        }
    }
}
