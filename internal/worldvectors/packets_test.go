package worldvectors

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
)

type figure struct {
	Time   int64          `json:"time"`
	Spots  [][3]int32     `json:"spots"`
	Facing *motion.Facing `json:"facing,omitempty"`
	Stream bool           `json:"stream"`
	Moving bool           `json:"moving"`
}

type inputCase struct {
	Generation uint8    `json:"generation"`
	Applied    uint64   `json:"applied"`
	Missing    uint32   `json:"missing"`
	Epoch      uint64   `json:"epoch"`
	First      uint64   `json:"first"`
	Moves      []figure `json:"moves"`
	Packed     blob     `json:"packed"`
}

func (c *inputCase) answer() {
	in := worldpack.Input{Generation: c.Generation, Applied: c.Applied, Missing: c.Missing, Epoch: c.Epoch, First: c.First}
	for _, f := range c.Moves {
		move := motion.Move{Time: f.Time, Claim: f.Stream, Rests: f.Stream && !f.Moving, Faces: f.Facing != nil}
		if move.Faces {
			move.Facing = *f.Facing
		}
		for _, s := range f.Spots {
			move.Spots = append(move.Spots, motion.Spot{X: s[0], Y: s[1], Z: s[2]})
		}
		in.Moves = append(in.Moves, move)
	}
	c.Packed = in.Append(nil)
}

func newInputCases(random *rand.Rand) []inputCase {
	const most, far = 1<<53 - 1, motion.MaxCoord
	path := func(time int64, count int, height int32) figure {
		f := figure{Time: time}
		for range count {
			f.Spots = append(f.Spots, [3]int32{random.Int32N(2*far) - far, random.Int32N(500), random.Int32N(height + 1)})
		}
		return f
	}
	claim := func(time int64, z int32, moving bool) figure {
		return figure{time, [][3]int32{{640, 700, z}}, new(motion.Facing(200)), true, moving}
	}
	cases := []inputCase{
		{Generation: 1, Missing: math.MaxUint32, Moves: []figure{}},
		{Generation: 255, Applied: most, Epoch: most, First: most, Moves: []figure{{Time: motion.MaxTime, Spots: [][3]int32{{far, -far, far}, {-far, far, -far}}}}},
	}
	for _, moves := range [][]figure{
		{path(1000, 1, 0)},
		{path(1000, 15, 0), path(1100, 16, 9)},
		{claim(1000, 0, true), claim(1040, 30, true), claim(1080, 30, true), claim(1120, 0, false)},
		{path(1000, 64, 256), path(1100, 64, 256), path(1200, 64, 256), claim(1300, 0, true)}, // more than fit
	} {
		cases = append(cases, inputCase{Generation: 2, Applied: 300, Missing: 5, Epoch: 3, First: 128, Moves: moves})
	}
	return cases
}

type updateCase struct {
	Packed blob    `json:"packed"`
	Update *parsed `json:"update,omitempty"` // none if it is malformed
}

type parsed struct {
	Generation uint8    `json:"generation"`
	Number     uint64   `json:"number"`
	Time       int64    `json:"time"`
	Heard      uint64   `json:"heard"`
	Own        *own     `json:"own,omitempty"`
	Changes    []change `json:"changes"`
}

type own struct {
	Epoch uint64       `json:"epoch"`
	Cause motion.Cause `json:"cause"`
	Floor int64        `json:"floor"`
	Pace  [][3]float64 `json:"pace"`  // time, speed, reading
	Track [][5]float64 `json:"track"` // x, y, z, facing, reading
}

type change struct {
	ID    uint64          `json:"id"`
	Flags worldpack.Flags `json:"flags"`
	Leg   *leg            `json:"leg,omitempty"`
	State blob            `json:"state,omitempty"`
}

type leg struct {
	Speed  int32  `json:"speed"`
	Figure figure `json:"figure"`
}

func (c *updateCase) answer() {
	var u worldpack.Update
	if c.Update = nil; !u.Parse(c.Packed) {
		return
	}
	c.Update = &parsed{Generation: u.Generation, Number: u.Number, Time: u.Time, Heard: u.Heard, Changes: []change{}}
	if u.Own != nil {
		o := &own{Epoch: u.Own.Epoch, Cause: u.Own.Cause, Floor: u.Own.Floor}
		for _, s := range u.Own.Pace {
			o.Pace = append(o.Pace, [3]float64{float64(s.Time), float64(s.Speed), s.Reading})
		}
		for _, k := range u.Own.Track {
			o.Track = append(o.Track, [5]float64{float64(k.X), float64(k.Y), float64(k.Z), float64(k.Facing), k.Reading})
		}
		c.Update.Own = o
	}
	for _, one := range u.Changes {
		out := change{ID: one.ID, Flags: one.Flags, State: one.State}
		if l := one.Leg; l.Spots != nil {
			out.Leg = &leg{l.Speed, figure{Time: l.Time, Stream: l.Sample, Moving: l.Moving}}
			if l.Faces {
				out.Leg.Figure.Facing = &l.Facing
			}
			for _, s := range l.Spots {
				out.Leg.Figure.Spots = append(out.Leg.Figure.Spots, [3]int32{s.X, s.Y, s.Z})
			}
		}
		c.Update.Changes = append(c.Update.Changes, out)
	}
}

// newUpdateCases takes some of the sessions' updates, as they are and damaged.
func newUpdateCases(random *rand.Rand, sessions []session) (cases []updateCase) {
	for _, s := range sessions {
		for _, one := range s.Steps {
			if one.Do != "update" || random.IntN(300) >= len(one.Packed) {
				continue
			}
			damaged := slices.Clone(one.Packed)
			damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
			cases = append(cases, updateCase{Packed: one.Packed}, updateCase{Packed: damaged}, updateCase{Packed: one.Packed[:random.IntN(len(damaged))]})
		}
	}
	return cases
}
