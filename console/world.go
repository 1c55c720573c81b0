package console

import (
	"context"
	"encoding/hex"
	"math"
	"net/url"
	"strconv"

	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/sim/grid"
)

type worldQuery struct {
	Room string `json:"room"`
	// Terrain is the hash of the one that the asker has.
	Terrain string `json:"terrain"`
}

type worldMap struct {
	origin
	Kind     string     `json:"kind"`
	Terrain  terrain    `json:"terrain"`
	Blocked  [][2]int32 `json:"blocked"`
	Opened   [][2]int32 `json:"opened"`
	Entities []entity   `json:"entities"`
	Total    int        `json:"total"`
}

// A terrain is zero for a world with a navigator.
type terrain struct {
	Hash   string `json:"hash"`
	Width  int32  `json:"width"`
	Height int32  `json:"height"`
	// Open has a bit for each cell, row by row, the lowest bit first.
	Open []byte `json:"open,omitempty"`
}

type entity struct {
	ID   string  `json:"id"` // too wide for JavaScript's numbers
	X    float64 `json:"x"`
	Y    float64 `json:"y"`
	User string  `json:"user,omitempty"`
	Away bool    `json:"away,omitempty"`
	Busy bool    `json:"busy,omitempty"`
}

var askWorld = question[worldQuery, *worldMap]{"world", func(c *Console, ctx context.Context, q worldQuery) (*worldMap, error) {
	room, kind := c.operator.Room(q.Room)
	if room == nil || !c.isWorld(kind) {
		return nil, nil
	}
	// Only the copying happens on the world's loop.
	sketched := make(chan inside.WorldSketch, 1)
	room.Post(func(state any) { sketched <- c.board.Worlds[kind](state) })
	select {
	case s := <-sketched:
		m := draw(&s, q.Terrain)
		m.origin, m.Kind = c.here(), kind
		return m, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}}

func draw(s *inside.WorldSketch, known string) *worldMap {
	m := &worldMap{Blocked: pairs(s.Blocked), Opened: pairs(s.Opened), Entities: make([]entity, len(s.Entities)), Total: s.Total}
	round := func(x float64) float64 { return math.Round(x*100) / 100 }
	for i, e := range s.Entities {
		m.Entities[i] = entity{strconv.FormatUint(e.ID, 10), round(e.X), round(e.Y), e.User, e.Away, e.Busy}
	}
	if s.Map == nil {
		return m
	}
	t := &m.Terrain
	t.Hash = hex.EncodeToString(s.MapHash)
	if t.Width, t.Height = s.Map.Size(); t.Hash == known {
		return m
	}
	t.Open = make([]byte, (t.Width*t.Height+7)/8)
	for i := range t.Width * t.Height {
		if s.Map.Open(grid.Cell{X: i % t.Width, Y: i / t.Width}) {
			t.Open[i/8] |= 1 << (i % 8)
		}
	}
	return m
}

func pairs(cells []grid.Cell) [][2]int32 {
	out := make([][2]int32, len(cells))
	for i, c := range cells {
		out[i] = [2]int32{c.X, c.Y}
	}
	return out
}

func (c *Console) viewWorld(ctx context.Context, v url.Values) (any, error) {
	nodes, err := c.chosen(v)
	if err != nil {
		return nil, err
	}
	maps, missing := askWorld.gather(ctx, c, nodes, worldQuery{v.Get("room"), v.Get("terrain")})
	for _, m := range maps {
		if m != nil {
			return m, nil
		}
	}
	return nil, notFoundUnless(missing, "no open world has that id")
}
