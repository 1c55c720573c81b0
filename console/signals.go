package console

import (
	"context"
	"net/url"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
)

type signal struct {
	origin
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Count    int       `json:"count"`
	Kind     string    `json:"kind"`
	Room     string    `json:"room"`
	User     string    `json:"user"`
	Reason   string    `json:"reason"`
	Detail   string    `json:"detail"`
	Distance float64   `json:"distance_cells"`
	World    bool      `json:"world"`
	Recorded bool      `json:"recorded"`
}

func (s signal) key() string { return newestFirst(s.Last.UnixNano(), s.Reason+"/"+s.Room+"/"+s.User) }

func signals(name string, read func(*inside.Board) []inside.Signal) question[query, page[signal]] {
	return question[query, page[signal]]{name, func(c *Console, _ context.Context, q query) (page[signal], error) {
		var rows []signal
		for _, s := range read(c.board) {
			rows = append(rows, signal{
				First: s.First.UTC(), Last: s.Last.UTC(), Count: s.Count, origin: c.here(), Kind: s.Kind, Room: s.Room, User: s.User,
				Reason: s.Reason, Detail: s.Detail, Distance: s.Distance, World: c.isWorld(s.Kind), Recorded: c.records(s.Kind),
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
