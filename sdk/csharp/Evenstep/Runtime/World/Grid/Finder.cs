#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>A* over jump points, with the costs and the tie rules of docs/grid.md. It keeps its memory between searches.</summary>
    internal sealed class Finder
    {
        private const long Straight = 13860, Diagonal = 19601;

        /// <summary>A cell just past an obstacle, where a shortest path may have to turn.</summary>
        private struct Node
        {
            public int X, Y, Parent;
            /// <summary>The straight step by which it was reached.</summary>
            public int Dx, Dy;
            public long Cost;
            public bool Settled;
        }

        private readonly Lines rows, columns;
        private readonly List<Node> nodes = new List<Node>();
        private readonly Dictionary<int, int> nodeOfCell = new Dictionary<int, int>();
        private readonly Frontier frontier = new Frontier();
        private readonly List<(int X, int Y)> path = new List<(int, int)>();
        private int goalX, goalY;
        // How far the goal's row and column are open around it.
        private int left, right, top, bottom;

        public Finder(Lines rows, Lines columns) => (this.rows, this.columns) = (rows, columns);

        /// <summary>The ends and turns of a shortest path between two open cells, goal first and valid until the next search, or null.</summary>
        public List<(int X, int Y)>? Path(int x, int y, int toX, int toY)
        {
            Aim(toX, toY);
            nodes.Add(new Node { X = x, Y = y, Parent = -1 });
            if (SeesGoal(x, y)) return Trace(0);
            for (int step = 1; step >= -1; step -= 2)
            {
                Scan(0, x, y, step, 0, 0);
                Scan(0, x, y, 0, step, 0);
                ScanDiagonal(0, step, 1);
                ScanDiagonal(0, step, -1);
            }
            while (frontier.Count > 0)
            {
                int at = nodeOfCell[frontier.Pop()];
                Node node = nodes[at];
                if (node.Settled) continue;
                node.Settled = true;
                nodes[at] = node;
                if (SeesGoal(node.X, node.Y)) return Trace(at);
                ScanOnward(at);
            }
            return null;
        }

        private void Aim(int x, int y)
        {
            nodes.Clear();
            nodeOfCell.Clear();
            frontier.Clear();
            (goalX, goalY) = (x, y);
            right = rows.Next(y, x, false) - 1;
            bottom = columns.Next(x, y, false) - 1;
            for (left = x; rows.IsOpen(y, left - 1);) left--;
            for (top = y; columns.IsOpen(x, top - 1);) top--;
        }

        /// <summary>Looks ahead, and round any obstacle that has just been passed.</summary>
        private void ScanOnward(int from)
        {
            Node node = nodes[from];
            Scan(from, node.X, node.Y, node.Dx, node.Dy, node.Cost);
            for (int side = 1; side >= -1; side -= 2)
            {
                int sideX = node.Dx == 0 ? side : 0, sideY = side - sideX;
                if (rows.IsOpen(node.Y + sideY - node.Dy, node.X + sideX - node.Dx) || !rows.IsOpen(node.Y + sideY, node.X + sideX)) continue;
                Scan(from, node.X, node.Y, sideX, sideY, node.Cost);
                ScanDiagonal(from, node.Dx + sideX, node.Dy + sideY);
            }
        }

        private void ScanDiagonal(int from, int dx, int dy)
        {
            for (Node at = nodes[from]; CanStep(at.X, at.Y, dx, dy);)
            {
                at.X += dx;
                at.Y += dy;
                at.Cost += Diagonal;
                Scan(from, at.X, at.Y, dx, 0, at.Cost);
                Scan(from, at.X, at.Y, 0, dy, at.Cost);
            }
        }

        private void Scan(int from, int x, int y, int dx, int dy, long cost)
        {
            int steps = dx != 0 ? rows.Jump(y, x, dx) : columns.Jump(x, y, dy);
            if (steps == 0) return;
            var node = new Node { X = x + steps * dx, Y = y + steps * dy, Parent = from, Dx = dx, Dy = dy, Cost = cost + steps * Straight };
            int cell = node.Y * rows.Length + node.X;
            if (!nodeOfCell.TryGetValue(cell, out int known))
            {
                nodeOfCell[cell] = nodes.Count;
                nodes.Add(node);
            }
            else if (nodes[known].Cost <= node.Cost || nodes[known].Settled) return;
            else nodes[known] = node;
            int across = Math.Abs(goalX - node.X), down = Math.Abs(goalY - node.Y);
            frontier.Push(node.Cost + Math.Max(across, down) * Straight + Math.Min(across, down) * (Diagonal - Straight), cell);
        }

        /// <summary>Whether going diagonally and then straight reaches the goal.</summary>
        private bool SeesGoal(int x, int y)
        {
            int steps = Math.Min(Math.Abs(goalX - x), Math.Abs(goalY - y)), dx = goalX < x ? -1 : 1, dy = goalY < y ? -1 : 1;
            if (x + steps * dx < left || x + steps * dx > right || y + steps * dy < top || y + steps * dy > bottom) return false;
            for (; steps > 0; steps--, x += dx, y += dy)
            {
                if (!CanStep(x, y, dx, dy)) return false;
            }
            return true;
        }

        private bool CanStep(int x, int y, int dx, int dy) => rows.IsOpen(y, x + dx) && rows.IsOpen(y + dy, x) && rows.IsOpen(y + dy, x + dx);

        private List<(int X, int Y)> Trace(int end)
        {
            int x = goalX, y = goalY, goingX = 0, goingY = 0;
            void GoTo(int toX, int toY)
            {
                int dx = Math.Sign(toX - x), dy = Math.Sign(toY - y);
                if (dx == 0 && dy == 0) return;
                if (dx == goingX && dy == goingY) path.RemoveAt(path.Count - 1);
                path.Add((toX, toY));
                (x, y, goingX, goingY) = (toX, toY, dx, dy);
            }
            path.Clear();
            path.Add((x, y));
            for (int at = end; at >= 0; at = nodes[at].Parent)
            {
                // The way on from a node is diagonal first, and then straight.
                Node node = nodes[at];
                int steps = Math.Min(Math.Abs(x - node.X), Math.Abs(y - node.Y));
                GoTo(node.X + steps * Math.Sign(x - node.X), node.Y + steps * Math.Sign(y - node.Y));
                GoTo(node.X, node.Y);
            }
            return path;
        }
    }
}
