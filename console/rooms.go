package console

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
)

type room struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Label    string `json:"label"`
	Node     string `json:"node"`
	Number   int    `json:"number"`
	Members  int    `json:"members"`
	Capacity int    `json:"capacity"`
	World    bool   `json:"world"`
	Private  bool   `json:"private"`
	Locked   bool   `json:"locked"`
	Closing  bool   `json:"closing"`
}

func (r room) key() string { return r.ID }

var askRooms = question[query, page[room]]{"rooms", func(c *Console, _ context.Context, q query) (p page[room], _ error) {
	c.operator.EachRoom(func(r *inside.RoomInfo) {
		world := c.board.Worlds[r.Kind] != nil
		if q.By == "worlds" && !world || !q.finds(r.ID, r.Kind, r.Label) {
			return
		}
		p.offer(&q, r.ID, func() room {
			return room{
				ID: r.ID, Kind: r.Kind, Label: r.Label, Node: c.self().Name, Number: r.Number, Members: r.Members, Capacity: r.Capacity,
				World: world, Private: r.InviteCode != "", Locked: r.Locked, Closing: r.Closing,
			}
		})
	})
	return p, nil
}}

func (c *Console) viewRooms(ctx context.Context, v url.Values) (any, error) {
	return list(ctx, c, askRooms, v)
}

type match struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Version  string    `json:"version"`
	Node     string    `json:"node"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Ending   string    `json:"ending"`
	Players  []string  `json:"players"`
	Desynced []string  `json:"desynced"`
	Recorded bool      `json:"recorded"`
}

func (m match) key() string { return newestFirst(m.Started.UnixNano(), m.ID) }

var askBattles = question[query, page[match]]{"battles", func(c *Console, _ context.Context, q query) (p page[match], _ error) {
	if c.operator.Unready() == "starting" { // the game may still be adding kinds
		return p, nil
	}
	all := c.board.Ended() // first, so that one that ends meanwhile is not listed twice
	for _, kind := range c.board.Battles {
		all = append(all, kind.Running()...)
	}
	for _, m := range all {
		if q.By == "running" && m.Ending != "" || !q.finds(m.ID, m.Kind, m.Ending) && !q.finds(m.Players...) {
			continue
		}
		p.offer(&q, newestFirst(m.Started.UnixNano(), m.ID), func() match {
			return match{
				ID: m.ID, Kind: m.Kind, Version: m.Version, Node: c.self().Name, Started: m.Started.UTC(), Seconds: m.Length.Round(time.Second).Seconds(),
				Ending: m.Ending, Players: append([]string{}, m.Players...), Desynced: append([]string{}, m.Desynced...), Recorded: c.records(m.Kind),
			}
		})
	}
	return p, nil
}}

func (c *Console) records(kind string) bool { return c.board.Battles[kind].Replay != nil }

func (c *Console) viewBattles(ctx context.Context, v url.Values) (any, error) {
	return list(ctx, c, askBattles, v)
}

type signal struct {
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Count    int       `json:"count"`
	Node     string    `json:"node"`
	Kind     string    `json:"kind"`
	Room     string    `json:"room"`
	User     string    `json:"user"`
	Reason   string    `json:"reason"`
	Detail   string    `json:"detail"`
	Distance float64   `json:"distance"`
	World    bool      `json:"world"`
	Recorded bool      `json:"recorded"`
}

func (s signal) key() string { return newestFirst(s.Last.UnixNano(), s.Reason+"/"+s.User) }

func signals(name string, read func(*inside.Board) []inside.Signal) question[query, page[signal]] {
	return question[query, page[signal]]{name, func(c *Console, _ context.Context, q query) (page[signal], error) {
		var rows []signal
		for _, s := range slices.Backward(read(c.board)) {
			rows = append(rows, signal{
				First: s.First.UTC(), Last: s.Last.UTC(), Count: s.Count, Node: c.self().Name, Kind: s.Kind, Room: s.Room, User: s.User,
				Reason: s.Reason, Detail: s.Detail, Distance: s.Distance, World: c.board.Worlds[s.Kind] != nil, Recorded: c.records(s.Kind),
			})
		}
		return pageOf(&q, rows, func(s signal) bool { return q.finds(s.User, s.Room, s.Kind, s.Reason) }), nil
	}}
}

var askCheats, askDesyncs = signals("cheats", (*inside.Board).Cheats), signals("desyncs", (*inside.Board).Desyncs)

func (c *Console) viewCheats(ctx context.Context, v url.Values) (any, error) {
	return list(ctx, c, askCheats, v)
}

func (c *Console) viewDesyncs(ctx context.Context, v url.Values) (any, error) {
	return list(ctx, c, askDesyncs, v)
}
