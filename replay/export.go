package replay

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strconv"

	"github.com/evenstep/evenstep/internal/layout"
	"github.com/evenstep/evenstep/sim"
)

// Export writes a replay as JSON Lines, in the schema of docs/replays.md. With
// a program, which may be nil, it re-simulates to add the events.
func Export(ctx context.Context, out io.Writer, r *Replay, program sim.Program) error {
	var player *Playback
	if program != nil {
		var err error
		if player, err = NewPlayback(r, program); err != nil {
			return err
		}
		defer player.Close()
	}
	x := exporter{out: bufio.NewWriter(out), replay: r, match: layout.AppendString(nil, r.Header.Match)}
	defer x.out.Flush()
	x.header()
	for tick := r.Header.FirstTick; tick < r.played() && x.err == nil; tick++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		x.inputs(r.track.At(tick))
		if player == nil {
			continue
		}
		events, err := player.Step()
		if err != nil {
			return fmt.Errorf("tick %d: %w", tick, err)
		}
		for _, e := range events {
			x.row("event", tick).event(e.Kind, e.Data).flag("final", e.Final).end()
		}
	}
	for _, h := range r.Hashes {
		x.row("hash", h.Tick).text("hash", fmt.Sprintf("%016x", h.Hash)).end()
	}
	x.ending()
	return x.out.Flush()
}

type exporter struct {
	out    *bufio.Writer
	replay *Replay
	match  []byte
	line   []byte
	err    error
}

func (x *exporter) header() {
	r, h := x.replay, &x.replay.Header
	id := h.Description.Identity
	x.row("match", h.FirstTick).number("schema", 1).text("battle", h.Kind).text("game", id.Name).text("version", id.Version).number("kit", int64(id.Kit))
	if h.Module != [32]byte{} {
		x.text("module", fmt.Sprintf("%x", h.Module))
	}
	if !h.Start.IsZero() {
		x.text("start", h.Start.Format("2006-01-02T15:04:05.000Z"))
	}
	x.number("tick_rate", int64(h.TickRate)).text("seed", strconv.FormatUint(h.Seed, 10)).number("players", int64(h.Players))
	x.text("data", base64.StdEncoding.EncodeToString(h.Data)).text("recorded_by", h.RecordedBy)
	x.number("ticks", int64(r.played())).flag("whole", r.flaw == nil).end()
	for p, user := range h.Roster {
		x.row("place", 0).number("player", int64(p)).text("user", user).end()
	}
	for _, p := range r.Places {
		x.row("place", p.Tick).number("player", int64(p.Player)).text("user", p.UserID).end()
	}
}

func (x *exporter) inputs(in sim.Inputs) {
	d := x.replay.Header.Description
	for p, flags := range in.Presence {
		x.row("input", in.Number).number("player", int64(p))
		x.flag("away", flags&sim.Away != 0).flag("vacant", flags&sim.Vacant != 0).flag("joined", flags&sim.Joined != 0).flag("left", flags&sim.Left != 0)
		if v, err := layout.Read(&d.Input, in.Held[p*d.InputSize:][:d.InputSize]); err == nil {
			x.line = layout.AppendColumns(x.line, "held", v)
		}
		x.end()
	}
	for _, c := range in.Commands {
		x.row("command", in.Number).number("player", int64(c.Player)).number("slot", int64(c.Slot)).number("command", int64(c.Kind))
		for i, arg := range c.Args {
			x.text("arg"+strconv.Itoa(i), strconv.FormatInt(arg, 10))
		}
		x.end()
	}
}

func (x *exporter) ending() {
	e := x.replay.End
	if e == nil {
		return
	}
	x.row("end", max(e.Ticks, 1)-1).text("abort", e.Abort).text("established", e.Established)
	if e.Hash != 0 {
		x.text("hash", fmt.Sprintf("%016x", e.Hash))
	}
	if e.Result != nil {
		x.event(e.Result.Kind, e.Result.Data)
	}
	x.end()
}

func (x *exporter) row(kind string, tick uint64) *exporter {
	x.line = append(append(append(append(x.line[:0], `{"type":"`...), kind...), `","match":`...), x.match...)
	return x.number("tick", int64(tick))
}

func (x *exporter) key(name string) []byte {
	return append(append(append(x.line, `,"`...), name...), `":`...)
}

func (x *exporter) text(name, v string) *exporter {
	x.line = layout.AppendString(x.key(name), v)
	return x
}

func (x *exporter) number(name string, v int64) *exporter {
	x.line = strconv.AppendInt(x.key(name), v, 10)
	return x
}

func (x *exporter) flag(name string, v bool) *exporter {
	x.line = strconv.AppendBool(x.key(name), v)
	return x
}

// event names its columns after its type, so that a column has one JSON type.
func (x *exporter) event(kind uint16, data []byte) *exporter {
	if name, v, ok := x.replay.event(kind, data); ok {
		x.line = layout.AppendColumns(x.text("event", name).line, "event_"+name, v)
	}
	return x
}

func (x *exporter) end() {
	x.line = append(x.line, "}\n"...)
	_, x.err = x.out.Write(x.line)
}
