package console

import (
	"context"
	"net/url"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
)

type room struct {
	origin
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Label    string `json:"label"`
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
		world := c.isWorld(r.Kind)
		if q.Only == "worlds" && !world || !q.finds(r.ID, r.Kind, r.Label) {
			return
		}
		p.offer(&q, r.ID, func() room {
			return room{
				ID: r.ID, Kind: r.Kind, Label: r.Label, origin: c.here(), Number: r.Number, Members: r.Members, Capacity: r.Capacity,
				World: world, Private: r.InviteCode != "", Locked: r.Locked, Closing: r.Closing,
			}
		})
	})
	return p, nil
}}

func (c *Console) viewRooms(ctx context.Context, v url.Values) (any, error) {
	if err := checkChoice(v, "only", "worlds"); err != nil {
		return nil, err
	}
	return list(ctx, c, askRooms, v)
}

type match struct {
	origin
	ID          string    `json:"id"`
	Kind        string    `json:"kind"`
	Version     string    `json:"version"`
	Started     time.Time `json:"started"`
	Length      float64   `json:"length_seconds"`
	Peers       bool      `json:"peers"`
	Ending      string    `json:"ending"`
	Provisional bool      `json:"provisional"`
	Players     []string  `json:"players"`
	Desynced    []string  `json:"desynced"`
	Recorded    bool      `json:"recorded"`
}

func (m match) key() string { return newestFirst(m.Started.UnixNano(), m.ID) }

var askBattles = question[query, page[match]]{"battles", func(c *Console, _ context.Context, q query) (p page[match], _ error) {
	if !c.defined() {
		return p, nil
	}
	all := c.board.Ended() // first, so that one that ends meanwhile is not listed twice
	for _, kind := range c.board.Battles {
		all = append(all, kind.Running()...)
	}
	for _, m := range all {
		if q.Only == "running" && m.Ending != "" || !q.finds(m.ID, m.Kind, m.Ending) && !q.finds(m.Players...) {
			continue
		}
		p.offer(&q, newestFirst(m.Started.UnixNano(), m.ID), func() match {
			return match{
				ID: m.ID, Kind: m.Kind, Version: m.Version, origin: c.here(), Started: m.Started.UTC(), Length: m.Length.Round(time.Second).Seconds(),
				Ending: m.Ending, Players: append([]string{}, m.Players...), Desynced: append([]string{}, m.Desynced...), Recorded: c.records(m.Kind),
				Peers: m.Peers, Provisional: m.Provisional,
			}
		})
	}
	return p, nil
}}

// defined reports whether the game has stopped adding kinds to the board's maps.
func (c *Console) defined() bool { return c.operator.Unready() != "starting" }

func (c *Console) isWorld(kind string) bool { return c.defined() && c.board.Worlds[kind] != nil }
func (c *Console) records(kind string) bool {
	return c.defined() && c.board.Battles[kind].Replay != nil
}

func (c *Console) viewBattles(ctx context.Context, v url.Values) (any, error) {
	if err := checkChoice(v, "only", "running"); err != nil {
		return nil, err
	}
	return list(ctx, c, askBattles, v)
}
